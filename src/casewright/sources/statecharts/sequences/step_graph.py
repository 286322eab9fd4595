"""The graph of simulated steps, with configurations as its nodes. It grows on demand."""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Const, Expr, Var, names_in, substituted, walk
from casewright.core.machine.numbers import MachineFloat
from casewright.core.values import Value, is_number
from casewright.logic.edges import boundary_distance
from casewright.runtime.work import spend
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.sequences.coverage_items import Evaluated, Item
from casewright.sources.statecharts.sequences.simulator import (
    Simulator,
    StepCoverage,
    StepResult,
    Stimulus,
)
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps
from casewright.sources.statecharts.sequences.targets import Target, TargetMatcher
from casewright.sources.statecharts.verify.value_lists import Progression

_EDGE, _GAP = 30, 6
"""Microseconds of work."""


@dataclass(frozen=True, slots=True, eq=False)
class StepEdge:
    origin: Configuration | None
    stimulus: Stimulus
    end: StepResult
    covers: frozenset[Item]
    meets: frozenset[Target]
    certain: bool
    """Whether it is the only outcome of its step, but for the order of the outputs."""


Walk = list[StepEdge]


def end_of(walk: Walk) -> Configuration | None:
    return walk[-1].end.after if walk else None


class StepGraph:
    def __init__(self, steps: SymbolicSteps, simulator: Simulator, matcher: TargetMatcher) -> None:
        self._symbolic, self._simulator, self._matcher = steps, simulator, matcher
        self._known: dict[tuple[Configuration | None, Stimulus], list[StepEdge]] = {}
        self._numbers = {transition: number for number, transition in enumerate(simulator.guards)}
        self._orders: dict[Hashable, list[Value]] = {}

    def of(self, now: Configuration | None, stimulus: Stimulus) -> list[StepEdge]:
        """The edges that a stimulus gives from a configuration, or from None for the start."""
        if (now, stimulus) not in self._known:
            spend(_EDGE)
            alike: dict[StepResult, tuple[StepResult, StepCoverage]] = {}
            for end, coverage in self._simulator.simulate(now, stimulus).items():
                key = StepResult(end.after, (*sorted(end.outputs),))
                first, earlier = alike.get(key, (end, coverage))
                alike[key] = first, earlier | coverage
            shown = partial(self._simulator.test_model.timing.shown_after, stimulus.wait)
            self._known[now, stimulus] = [
                StepEdge(now, stimulus, end, covers, self._matcher.met(covers), len(alike) == 1)
                for end, coverage in alike.values()
                for covers in [shown(coverage.sure)]
            ]
        return self._known[now, stimulus]

    def among(
        self, now: Configuration | None, starts: StateSet, landing: StateSet
    ) -> Sequence[StepEdge]:
        """The edges of one of `starts`, with numbers on the boundaries of the guards it reads."""
        symbolic, starts = self._symbolic, self._symbolic.plainest(starts)
        stimulus = symbolic.stimulus(now, starts, landing)
        for name in (name for name, value in stimulus.inputs if is_number(value)):
            for value in self._nearest(now, stimulus, name, starts):
                if (fewer := starts & symbolic.encoding.states_with({name: value})).satisfiable():
                    starts, stimulus = fewer, symbolic.stimulus(now, fewer, landing)
                    break
        return self.of(now, stimulus)

    def _nearest(
        self, now: Configuration | None, stimulus: Stimulus, name: str, starts: StateSet
    ) -> Iterator[Value]:
        """Values of an input, by their distance from a boundary of a guard that the step reads."""
        spend(_EDGE)
        outcomes = self._simulator.simulate(now, stimulus).values()
        reads = (i for cover in outcomes for i in cover.possible if isinstance(i, Evaluated))
        transitions = sorted({read.transition for read in reads}, key=self._numbers.__getitem__)
        guards = map(self._simulator.guards.__getitem__, transitions)
        numeric = (c for guard in guards for c in guard.clauses if guard.is_numeric(c))
        if gaps := [boundary_distance(clause) for clause in numeric if name in names_in(clause)]:
            known = self._simulator.system.variables.all
            values = {n: variable.initial for n, variable in known.items()} | dict(stimulus.inputs)
            values |= now.variables if now else ()
            read = (*((n, values[n]) for n in names_in(*gaps) if n != name and n in values),)
            if isinstance(options := self._symbolic.encoding.values[name], Progression):
                others = {other: Const(value) for other, value in read}
                closing = self._closing([substituted(gap, others) for gap in gaps], name, starts)
                yield from _by_distance(closing, name, gaps, read)
            else:
                if (key := (name, frozenset(gaps), read)) not in self._orders:
                    self._orders[key] = _by_distance(options, name, gaps, read)
                yield from self._orders[key]

    def _closing(self, gaps: Iterable[Expr], name: str, starts: StateSet) -> Iterator[Value]:
        """The values of a wide input that make a gap least; for one of floats, its extremes."""
        encoding = self._symbolic.encoding
        for gap in gaps:
            own = Var(name)
            for size in (own, Apply("negate", (own,))) if _has_floats(gap) else (gap,):
                number = encoding.number(size)
                for _, nearest in itertools.islice(number.cases(starts), 1) if number else ():
                    yield encoding.least(nearest, [name])[name]


def _by_distance(
    options: Iterable[Value], name: str, gaps: Sequence[Expr], others: Iterable[tuple[str, Value]]
) -> list[Value]:
    """Values of a variable, by the least of some gaps, while the `others` keep their values."""
    values = dict(others)

    def distance(value: Value) -> float:
        spend(_GAP * len(gaps))
        sizes = (try_evaluate(gap, values | {name: value}) for gap in gaps)
        numbers = (float(size) for size in sizes if is_number(size) or type(size) is float)
        return min(numbers, default=math.inf)

    return sorted(options, key=distance)


def _has_floats(expr: Expr) -> bool:
    conversions = (n.detail for n in walk(expr) if isinstance(n, Apply) and n.name == "convert")
    return any(isinstance(conversion.type, MachineFloat) for conversion in conversions)
