"""Finds scripts that cover vectors and statements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from casewright.coverage.items import CoverageItem
from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.symbolic.trace import Arrival, Evaluation, Event
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.runs import statement_item, vector_item
from casewright.sources.c.synthesis.solving.bounded_search import SearchForKeys
from casewright.sources.c.synthesis.solving.bounds import CONCOLIC
from casewright.sources.c.synthesis.solving.problem import Found, Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor


class CoverageSearch(SearchForKeys[CoverageItem]):
    fallback = CONCOLIC

    def solve(self, problem: Problem) -> Iterator[Found[CoverageItem]]:
        executor, _, is_test, stub_counts = problem.execute(ScriptExecutor)
        goals = _goals_for(problem.smt, executor.trace, self.open)
        if problem.script.bounds.is_concolic:  # The replay will show whether such a run ends well.
            return problem.scripts_for(goals, [*executor.preconditions, executor.defined], {})
        return problem.scripts_for(goals, is_test, stub_counts)


def scripts_reaching(
    unit: Unit,
    harness: Harness,
    shapes: Iterable[CScript],
    wanted: Iterable[CoverageItem],
    deadline: Deadline,
) -> list[CScript]:
    """Few scripts that cover wanted items, with no undefined behaviour."""
    (search := CoverageSearch(unit, harness, sorted(wanted), deadline)).explore(shapes)
    return search.scripts


def occurrences(
    smt: IntervalBuilder, trace: Sequence[Event], wanted: Iterable[CoverageItem]
) -> dict[CoverageItem, list[tuple[int, Term]]]:
    """For each item: the positions of the events that can cover it, each with its condition."""
    by_place = defaultdict[CoverageItem, list[CoverageItem]](list)
    for item in wanted:
        by_place[item._replace(what="")].append(item)
    found = defaultdict[CoverageItem, list[tuple[int, Term]]](list)
    for position, event in enumerate(trace):
        if isinstance(event, Arrival):
            item = statement_item(event.procedure.name, event.probe.kind, event.probe.number)
            if item in by_place:
                found[item].append((position, smt.all_(event.guard)))
        elif isinstance(event, Evaluation):
            for item in by_place.get(vector_item(event.procedure.name, event.decision, ""), ()):
                found[item].append((position, _gives(smt, event, item.what)))
    return found


def _goals_for(
    smt: IntervalBuilder, trace: Sequence[Event], wanted: Sequence[CoverageItem]
) -> dict[CoverageItem, Term]:
    """The condition under which each item is covered. Those that plainly are not are left out."""
    found = occurrences(smt, trace, wanted)
    goals = {item: smt.any_(term for _, term in found[item]) for item in wanted}
    return {item: goal for item, goal in goals.items() if goal is not False}


def _gives(smt: IntervalBuilder, evaluation: Evaluation, vector: str) -> Term:
    facts: list[Term] = []
    for position, letter in enumerate(vector):
        if letter in "TF":
            guard, truth = evaluation.conditions.get(position, ((), letter != "T"))
            facts += *guard, truth if letter == "T" else smt.not_(truth)
    return smt.all_(facts)
