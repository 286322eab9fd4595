"""Single steps that the interpreter has played, as edges between configurations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casewright.core.evaluate import attempt
from casewright.core.expressions import names_in
from casewright.core.values import Value, is_number
from casewright.logic.boundaries import gap
from casewright.solve.bdd import Set
from casewright.sources.statecharts.interpreter import Configuration
from casewright.sources.statecharts.sequences.aims import Aim, Matcher
from casewright.sources.statecharts.sequences.facts import Read
from casewright.sources.statecharts.sequences.player import End, Evidence, Player, Stimulus
from casewright.sources.statecharts.sequences.runs import Runs


@dataclass(frozen=True, slots=True, eq=False)
class Hop:
    origin: Configuration | None
    stimulus: Stimulus
    end: End
    meets: frozenset[Aim]
    certain: bool
    """Whether it is the only outcome of its step, but for the order of the outputs."""


Walk = list[Hop]


class Hops:
    def __init__(self, runs: Runs, player: Player, matcher: Matcher) -> None:
        self._runs, self._player, self._matcher = runs, player, matcher
        self._known: dict[tuple[Configuration | None, Stimulus], list[Hop]] = {}

    def of(self, now: Configuration | None, stimulus: Stimulus) -> list[Hop]:
        if (now, stimulus) not in self._known:
            alike: dict[End, tuple[End, Evidence]] = {}
            for end, evidence in self._player.play(now, stimulus).items():
                first, earlier = alike.get(
                    key := End(end.now, (*sorted(end.outputs),)), (end, evidence)
                )
                alike[key] = first, earlier | evidence
            self._known[now, stimulus] = [
                Hop(now, stimulus, end, self._matcher.met(evidence.sure), len(alike) == 1)
                for end, evidence in alike.values()
            ]
        return self._known[now, stimulus]

    def among(self, now: Configuration | None, starts: Set) -> Sequence[Hop]:
        """Of one of `starts`, with its numbers on the boundaries of the guards that it reads."""
        runs, stimulus = self._runs, self._runs.stimulus(starts)
        starts &= runs.sending(stimulus)
        for name in (name for name, value in stimulus.inputs if is_number(value)):
            for value in self._nearest(now, stimulus, name):
                if (fewer := starts & runs.encoding.having({name: value})).satisfiable():
                    starts, stimulus = fewer, runs.stimulus(fewer)
                    break
        return self.of(now, stimulus)

    def _nearest(self, now: Configuration | None, stimulus: Stimulus, name: str) -> Iterator[Value]:
        facts = (e for own in self._player.play(now, stimulus).values() for e in own.possible)
        guards = {self._player.guards[fact.transition] for fact in facts if isinstance(fact, Read)}
        numeric = (clause for own in guards for clause in own.clauses if own.is_numeric(clause))
        if gaps := [gap(each) for each in numeric if name in names_in(each)]:
            known = self._player.system.quantities.all
            values = {n: own.initial for n, own in known.items()} | dict(stimulus.inputs)
            values |= now.variables if now else ()

            def distance(value: Value) -> float:
                own = (attempt(gap, values | {name: value}) for gap in gaps)
                return min((float(each) for each in own if is_number(each)), default=float("inf"))

            yield from sorted(self._runs.encoding.values[name], key=distance)
