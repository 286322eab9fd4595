"""The terms that say that a symbolic run covers an item."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from casewright.coverage.items import CoverageItem
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.trace import Arrival, Evaluation, Event
from casewright.sources.c.synthesis.runs import statement_item, vector_item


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


def goals_for(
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
