"""Finds scripts that bring about undefined behaviour."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.symbolic.trace import Requirement
from casewright.sources.c.syntax.tree import Span
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.solving.bounded_search import BoundedSearch
from casewright.sources.c.synthesis.solving.bounds import CONCOLIC
from casewright.sources.c.synthesis.solving.problem import Found, Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor


class UndefinedBehaviour(NamedTuple):
    function: str
    span: Span
    failure: str
    """Such as `overflows`."""


class _UndefinedSearch(BoundedSearch[UndefinedBehaviour]):
    fallback = CONCOLIC

    def is_done(self) -> bool:
        return False

    def solve(self, problem: Problem) -> Iterable[Found[UndefinedBehaviour]]:
        smt, executor = problem.smt, problem.execute(ScriptExecutor).executor
        ways = defaultdict[UndefinedBehaviour, list[Term]](list)
        was_defined: Term = True
        for event in (each for each in executor.trace if isinstance(each, Requirement)):
            fails = smt.and_(*event.guard, smt.not_(event.holds))
            key = UndefinedBehaviour(event.site.procedure.name, event.site.span, event.failure)
            ways[key].append(smt.and_(was_defined, fails))
            was_defined = smt.and_(was_defined, smt.not_(fails))
        goals = {key: smt.any_(terms) for key, terms in ways.items() if key not in self.met}
        return problem.scripts_for(goals, executor.preconditions, {})


def undefined_scripts(
    unit: Unit, harness: Harness, shapes: Iterable[CScript], deadline: Deadline
) -> dict[UndefinedBehaviour, CScript]:
    """A script for each place where undefined behaviour can start, within the preconditions."""
    (search := _UndefinedSearch(unit, harness, deadline)).explore(shapes)
    return search.met
