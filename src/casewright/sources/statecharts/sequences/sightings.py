"""Where in the runs of some machines each fact comes about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, assert_never

from casewright.core.definedness import has_value
from casewright.core.expressions import TRUE, Expr, substituted
from casewright.core.formulas import Formula, fold
from casewright.logic.structure import Structure
from casewright.model.statecharts.diagrams import Transition
from casewright.solve.bdd import Set
from casewright.sources.statecharts.sequences.facts import Followed, Ignored, Plain, Took, Visited
from casewright.sources.statecharts.sequences.runs import Runs, Spots
from casewright.sources.statecharts.verify.rules import Block, Rule


class _Look(NamedTuple):
    """Where a guard is read. These sets still depend on the coins."""

    spots: Spots
    fires: Set
    values: Mapping[str, Expr]
    """Those that the step has changed by then."""


class Readings:
    """The places where a guard is read and that counts, each with where its atoms are true."""

    def __init__(self, runs: Runs, places: list[tuple[Spots, list[Set]]]) -> None:
        self._runs, self._places = runs, places
        self._known: list[dict[Formula, Set]] = [{} for _ in places]

    def where(self, formula: Formula) -> Spots:
        found = self._runs.nowhere
        for (spots, atoms), known in zip(self._places, self._known, strict=True):
            found = found.joined(spots.within(fold(formula, self._connect(atoms), known)))
        return Spots(*map(self._runs.encoding.tossed, found))

    def _connect(self, atoms: list[Set]) -> Callable[[Formula, list[Set]], Set]:
        def step(node: Formula, operands: list[Set]) -> Set:
            match node.operation:
                case "atom":
                    return atoms[node.index]
                case "not":
                    return ~operands[0]
                case "xor":
                    return operands[0] ^ operands[1]
                case "and":
                    return self._runs.space.all(operands)

        return step


class Sightings:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._space, self._truth = runs, runs.space, runs.encoding.truth
        self._rules = [runs.rules.start, *(e for e in runs.rules.all if e in runs.model.relations)]
        self._happens = cache(lambda rule: self._truth(rule.guard))
        self._takes: defaultdict[Transition, dict[Rule, Set]] = defaultdict(dict)
        self._by_event: defaultdict[tuple[str | None, str | None], list[Rule]] = defaultdict(list)
        for rule in self._rules:
            self._by_event[rule.machine, rule.event].append(rule)
            for transition, when in rule.takes:
                earlier = self._takes[transition].get(rule, self._space.false)
                self._takes[transition][rule] = earlier | self._truth(when) & self._happens(rule)
        self._steps: dict[tuple[str, str | None], Spots] = {}

    def _of(self, places: Iterable[tuple[Rule, Set]]) -> Spots:
        found = self._runs.nowhere
        for rule, states in places:
            found = found.joined(self._runs.at(rule, self._runs.encoding.tossed(states)))
        return found

    def of(self, fact: Plain) -> Spots:
        runs = self._runs
        match fact:
            case Took(transition, event):
                return self._of(
                    e for e in self._takes[transition].items() if event in (None, e[0].event)
                )
            case Visited(state):
                return runs.nowhere._replace(passed=self._truth(runs.reduced.active(state)))
            case Followed(first, second) if second.source.kind == "state":
                came = runs.encoding.having(
                    {runs.rig.came[second.source]: runs.rig.number_of(first)}
                )
                return self._of(self._takes[second].items()).within(came)
            case Followed(first, second):
                both = self._takes[first]
                return self._of(
                    (r, s & both[r]) for r, s in self._takes[second].items() if r in both
                )
            case Ignored(state, event):
                rules = self._by_event[runs.rig.owners[state].name, event]
                idle = (
                    rule for rule in rules if rule.outside and not rule.takes and not rule.updates
                )
                active = self._truth(runs.reduced.active(state))
                return self._of((each, self._happens(each) & active) for each in idle)
            case _:
                assert_never(fact)

    @cached_property
    def _looks(self) -> Mapping[Transition, Sequence[Callable[[], Iterator[_Look]]]]:
        """They are worked out only when asked for."""
        found = defaultdict(list)
        for rule in self._rules:
            for what, when, values in rule.happenings:
                if isinstance(what, Transition):
                    found[what].append(partial(self._on_the_way, what, rule, when, values))
        for name, machine in self._runs.reduced.machines.items():
            for move in machine.moves:
                rivals = [each.guard for each in machine.beaten_by.get(move, ())]
                for transition, when in move.looks:
                    found[transition].append(
                        partial(self._at_rest, transition, name, move.event, when, rivals)
                    )
        return found

    def _on_the_way(
        self, transition: Transition, rule: Rule, when: Expr, values: Mapping[str, Expr]
    ) -> Iterator[_Look]:
        spots = self._runs.at(rule, self._truth(when) & self._happens(rule))
        yield _Look(spots, self._takes[transition].get(rule, self._space.false), values)

    def _at_rest(
        self,
        transition: Transition,
        machine: str,
        event: str | None,
        when: Expr,
        rivals: list[Expr],
    ) -> Iterator[_Look]:
        """A machine reads the guards that need no event before each step, and while it waits."""
        runs, space = self._runs, self._space
        ready = self._truth(when) & ~space.any(map(self._truth, rivals))
        for rule, fires in self._takes[transition].items():
            if rule.machine == machine and rule.event == event:
                yield _Look(runs.at(rule, ready & fires), fires, {})
        yield _Look(self._stepping(machine, event).within(ready), space.false, {})

    def _stepping(self, machine: str, event: str | None) -> Spots:
        if (machine, event) not in self._steps:
            rules = self._by_event[machine, event] if event else self._rules
            found = self._of(
                (rule, self._happens(rule)) for rule in rules if rule.machine == machine
            )
            if not event:
                moves = self._runs.reduced.machines[machine].moves
                eager = self._space.any(self._truth(move.guard) for move in moves if not move.event)
                found = found._replace(last=~eager)
            self._steps[machine, event] = found
        return self._steps[machine, event]

    def _looks_at(self, transition: Transition) -> Iterator[_Look]:
        return (each for looks in self._looks.get(transition, ()) for each in looks())

    def _plain(self, expr: Expr) -> Expr:
        """With its tests of states written out."""
        tests, active = self._runs.rig.finite.tests, self._runs.reduced.active
        return substituted(expr, {name: active(state) for name, state in tests.items()})

    def tried(self, transition: Transition, *, open: bool = False) -> Spots:
        """Where its guard is read; with `open`, only where that is true."""
        found, guard = (
            self._runs.nowhere,
            self._runs.rig.finite.guards[transition] if open else TRUE,
        )
        for spots, _, values in self._looks_at(transition):
            found = found.joined(spots.within(self._truth(substituted(self._plain(guard), values))))
        return found

    def readings(
        self, transition: Transition, guard: Structure, more: Iterable[Expr] = ()
    ) -> Readings:
        """`more` are numbered on from the atoms of the guard."""
        runs, places = self._runs, []
        predicate = guard.decision.predicate
        exprs = [*map(self._plain, (predicate, has_value(predicate), *guard.atoms, *more))]
        for spots, fires, values in self._looks_at(transition):
            true, defined, *atoms = (self._truth(substituted(expr, values)) for expr in exprs)
            places.append((spots.within(defined & (fires | ~true)), atoms))
        return Readings(runs, places)

    def blocked(self, chosen: Callable[[Block], bool]) -> Spots:
        """Where a step is held up like that."""
        runs, found = self._runs, self._runs.nowhere
        for rule in (runs.rules.start, *runs.rules.all):
            if held := [when for block, when in rule.blocks if chosen(block)]:
                own = runs.at(rule, self._space.any(map(runs.encoding.possible, held)))
                found = found.joined(own._replace(passed=own.own))
        return found

    def ties(self) -> Spots:
        """Where a machine can take an arrow, or as well not take it."""
        tossed, space, places = self._runs.encoding.tossed, self._space, []
        for rules in self._by_event.values():
            for own in ([rule for rule in rules if rule.outside == side] for side in (False, True)):
                once = twice = space.false
                for rule in own:
                    happens = self._happens(rule)
                    once, twice = once | tossed(happens), twice | once & tossed(happens)
                    for transition, _ in rule.takes:
                        takes = self._takes[transition][rule]
                        twice |= tossed(takes) & tossed(happens & ~takes)
                places += [(each, twice) for each in own[:1]]
        return self._of(places)

    def races(self) -> Spots:
        """Where several machines can step."""
        once = twice = self._space.false
        for duty in self._runs.model.own:
            once, twice = once | duty.able, twice | once & duty.able
        return self._runs.nowhere._replace(own=twice)
