"""Keeps the greatest set of candidate invariants that is inductive.

It is Houdini (Flanagan and Leino, 2001), over the loops of a run and the static state at once.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from casewright.runtime.deadline import Deadline
from casewright.solve.smt.incremental import Core
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.solve.smt.z3_process import UNIT
from casewright.sources.c.proofs.abstract_run import EFFORT, AbstractRun, Found
from casewright.sources.c.proofs.events import InvariantPoint
from casewright.sources.c.proofs.invariants import Atom, Invariant, strongest
from casewright.sources.c.proofs.places import Place

Checks = Sequence[tuple[int, InvariantPoint]]


def settle_state(writers: Sequence[AbstractRun], deadline: Deadline) -> None:
    """Drop the shared candidates that an outside call of one of these functions can break."""
    count = None
    while writers and count != (count := len(writers[0].invariants[None])):
        for run in writers:
            _weaken(run, [(time, each) for time, each in run.points if each.is_check], deadline)
    for run in writers:
        run.are_loops_settled = True


def settle_loops(run: AbstractRun, deadline: Deadline) -> None:
    """Drop the candidates that a run's loops can break. The static state must be settled."""
    if not run.are_loops_settled:
        _weaken(
            run, [(t, each) for t, each in run.points if each.is_check and each.scope], deadline
        )
        run.are_loops_settled = True


def breaking(
    run: AbstractRun, time: int, point: InvariantPoint, invariants: Sequence[Invariant]
) -> Term:
    """That a check finds one of some invariants false."""
    holds = run.smt.all_(run.holds_at(time, point, each) for each in invariants)
    return run.at(time, run.reached(point.guard), run.smt.not_(holds))


def _weaken(run: AbstractRun, checks: Checks, deadline: Deadline) -> None:
    asked = [
        term for _, each in checks for term in (run.reached(each.guard), *each.values.values())
    ]
    may_guess = True  # A wrong guess costs a candidate, and never proves one.
    while True:
        current = {scope: strongest(each) for scope, each in run.invariants.items()}
        broken = (breaking(run, time, each, current[each.scope]) for time, each in checks)
        effort = deadline.affordable(2 * UNIT, EFFORT)  # Half of what is left.
        found = run.find(run.smt.any_(broken), asked, deadline, effort, may_guess=may_guess)
        if isinstance(found, Core):
            return
        if not found:
            _give_up(run, checks)
        elif not _drop_refuted(run, checks, found):  # The guess was wrong about some bits.
            may_guess = _drop(run, checks, _tests_bits)


def _drop_refuted(run: AbstractRun, checks: Checks, found: Found) -> bool:
    """Drop the candidates that a model breaks, and say whether there were any."""
    count = sum(map(len, run.invariants.values()))
    for time, point in checks:
        if time <= found.horizon and found.model(run.reached(point.guard)):
            values = {place: found.model(term) for place, term in point.values.items()}
            invariants = run.invariants[point.scope]
            invariants[:] = true_of(run.smt, invariants, values)
    return sum(map(len, run.invariants.values())) < count


def _give_up(run: AbstractRun, checks: Checks) -> None:
    """Drop the candidates that are hard to check, or if there are none, all that are checked."""
    if not _drop(
        run, checks, lambda each: bool(each[1:] or each[0].places[1:]) or _tests_bits(each)
    ):
        _drop(run, checks, lambda _: True)


def _tests_bits(invariant: Invariant) -> bool:
    return any(atom.operator in ("&", "%") for atom in invariant)


def _drop(run: AbstractRun, checks: Checks, is_dropped: Callable[[Invariant], bool]) -> bool:
    """Drop some of the candidates that are checked, and say whether there were any."""
    count = sum(map(len, run.invariants.values()))
    for _, point in checks:
        every = run.invariants[point.scope]
        every[:] = [i for i in every if not (i[0].place in point.values and is_dropped(i))]
    return sum(map(len, run.invariants.values())) < count


def true_of(
    smt: IntervalBuilder, invariants: Sequence[Invariant], values: Mapping[Place, Term]
) -> list[Invariant]:
    """The invariants that plainly hold of some values, or that speak of other places."""

    @cache
    def holds(atom: Atom) -> bool:
        is_known = all(place in values for place in atom.places)
        return not is_known or atom.term(smt, values.__getitem__) is True

    return [each for each in invariants if any(map(holds, each))]
