"""Finds the reads of volatile objects that an item needs, if no test can give them.

A test can give a volatile object only one value, until the code stores another.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, cast

from casewright.coverage.items import CoverageItem
from casewright.model.c_scripts import CScript
from casewright.model.c_types import IntegerType
from casewright.runtime.deadline import Deadline
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.inputs import Solution
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic.state import Guard, State
from casewright.sources.c.symbolic.trace import Evaluation, Site
from casewright.sources.c.symbolic.values import Pointer, Value
from casewright.sources.c.syntax.tree import Span
from casewright.sources.c.synthesis.harness.call_graph import expressions_in
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounded_search import SearchForKeys
from casewright.sources.c.synthesis.solving.coverage_search import occurrences
from casewright.sources.c.synthesis.solving.problem import Found, Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor

_MOST_LISTED = 12
_QUERY_SHARE = 0.2
_LEAST_HEXADECIMAL = 16


class VolatileRead(NamedTuple):
    function: str
    span: Span
    value: int


class _Read(NamedTuple):
    site: Site
    guard: Guard
    value: Term
    is_unchanged: Term
    """That it gives what the test or the code has last stored."""
    events_before: int


class _ChangingExecutor(ScriptExecutor):
    """Each read of a volatile integer is an input."""

    @cached_property
    def reads(self) -> list[_Read]:
        return []

    @cached_property
    def _ends(self) -> dict[Evaluation, int]:
        """The number of reads up to the last condition of each evaluation."""
        return {}

    def read_volatile(self, place: ir.Load, pointer: Pointer, state: State) -> Value:
        held, smt = super().read_volatile(place, pointer, state), cast(InputBuilder, self.smt)
        if not isinstance(place.type, IntegerType):
            return held
        machine = place.type.machine
        value = smt.input(replace(machine, bits=place.bits.width) if place.bits else machine, 0)
        is_unchanged = smt.implies(smt.all_(state.guard), smt.equal(value, cast(Term, held)))
        site = self.site(place.span)
        self.reads.append(_Read(site, state.guard, value, is_unchanged, len(self.trace)))
        return value

    def execute(self, instruction: ir.Instruction, state: State) -> State | None:
        after = super().execute(instruction, state)
        if after and isinstance(instruction, ir.ConditionProbe):
            self._ends[self.frames[-1].evaluations[instruction.decision]] = len(self.reads)
        return after

    def reads_before(self, position: int, solution: Solution) -> list[VolatileRead]:
        """Those that a solution makes until an event of the trace is over."""
        if isinstance(event := self.trace[position], Evaluation):
            earlier = self.reads[: self._ends[event]]
        else:
            earlier = [each for each in self.reads if each.events_before <= position]
        return [
            VolatileRead(each.site.procedure.name, each.site.span, solution[each.value])
            for each in earlier
            if all(map(solution.holds, each.guard))
        ]


class _ReadSearch(SearchForKeys[CoverageItem]):
    @cached_property
    def reads(self) -> dict[CoverageItem, list[VolatileRead]]:
        return {}

    def solve(self, problem: Problem) -> Iterator[Found[CoverageItem]]:
        executor, _, is_test, stub_counts = problem.execute(_ChangingExecutor)
        smt, unchanged = problem.smt, [each.is_unchanged for each in executor.reads]
        for item, ways in occurrences(smt, executor.trace, self.open if unchanged else ()).items():
            facts = [*is_test, smt.any_(term for _, term in ways)]
            work = problem.deadline.work_left * _QUERY_SHARE
            if solution := problem.solution(facts, _QUERY_SHARE):
                solution = problem.tidied(facts, solution)
                if problem.solver.solve([*facts, *unchanged], work) is NoValues.IMPOSSIBLE:
                    position = next(at for at, term in ways if solution.holds(term))
                    self.reads[item] = executor.reads_before(position, solution)
                yield Found(problem.script.solved(solution, stub_counts), [item])


def changing_reads(
    unit: Unit,
    harness: Harness,
    shapes: Iterable[CScript],
    wanted: Iterable[CoverageItem],
    deadline: Deadline,
) -> dict[CoverageItem, list[VolatileRead]]:
    """The reads, in order, for each item that is reached only while volatile objects change."""
    search = _ReadSearch(unit, harness, sorted(wanted), deadline)
    search.explore(each for each in shapes if _reads_volatile(harness, each))
    return {item: reads for item, reads in search.reads.items() if reads}


def _reads_volatile(harness: Harness, script: CScript) -> bool:
    interface = harness.interface
    entries = (interface.program.procedures[call.function] for call in script.calls)
    return any(
        isinstance(each, ir.Load) and each.type.volatile
        for entry in entries
        for procedure in interface.calls.reached_from(entry)
        for each in expressions_in(procedure.body or ())
    )


def described(reads: Sequence[VolatileRead], quote: Callable[[str, Span], tuple[str, int]]) -> str:
    """Such as "`status` gives 0 on line 12 (3 times), then `status` gives 0x80 on line 12".

    `quote` gives the text and the line of a span of a function.
    """
    phrases = []
    for read, repeats in groupby(reads):
        (text, line), times = quote(read.function, read.span), len([*repeats])
        value = f"0x{read.value:X}" if read.value >= _LEAST_HEXADECIMAL else read.value
        phrases.append(f"`{text}` gives {value} on line {line}" + f" ({times} times)" * (times > 1))
    if len(phrases) > _MOST_LISTED:
        phrases[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = ["others"]
    return ", then ".join(phrases)
