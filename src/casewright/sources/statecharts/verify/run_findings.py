"""Runs the built-in checks, on each independent part and on the variant that has all the runs."""

from collections.abc import Iterator

from casewright.model.findings import Finding
from casewright.model.statecharts.verdicts import Trace
from casewright.solve import bdd
from casewright.sources.statecharts.verify import unbounded_numbers
from casewright.sources.statecharts.verify.builtin_checks import (
    BuiltinChecks,
    undecided,
)
from casewright.sources.statecharts.verify.replay import ReplayError
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.verifier import Verifier
from casewright.sources.statecharts.verify.witnesses import WitnessBuilder

_DEADLOCK_SHARE = 0.25
"""The part of the time limit that the search for deadlocks gets beside properties."""


def run_findings(verifier: Verifier) -> Iterator[Finding]:
    """The findings of the built-in checks; beside properties, only the gravest.

    Those are deadlocks and overflows, either of which can make a property hold, and invariants.
    """
    if not verifier.parts:
        yield from _findings(_with_all_runs(verifier), others_go_on=False)
    for part in map(verifier.of_part, verifier.parts):
        yield from _findings(_with_all_runs(part), others_go_on=not verifier.can_halt)


def _findings(verifier: Verifier, *, others_go_on: bool) -> Iterator[Finding]:
    try:
        model = verifier.model()

        def trace(states: bdd.StateSet) -> Trace:
            return verifier.replay(model, WitnessBuilder(model).reach(states, model.reachable))

        faults = BuiltinChecks(
            model,
            verifier.system,
            verifier.reduced,
            trace,
            verifier.clock,
            others_go_on=others_go_on,
        )
        for chart, state, invariant in verifier.invariants:
            yield from faults.broken_invariant(chart, state, invariant)
        if verifier.has_properties:
            yield from faults.overflows()
            yield from _deadlock_beside_properties(verifier, model, faults)
        else:
            yield from faults.all()
    except (*bdd.RESOURCE_ERRORS, ReplayError) as error:
        yield undecided(bdd.exhaustion_reason(error), verifier.system)


def _deadlock_beside_properties(
    verifier: Verifier, model: SymbolicModel, faults: BuiltinChecks
) -> Iterator[Finding]:
    """It gets a short time after the properties. If that fails, their exit status stands."""
    model.space.deadline = verifier.clock.restart(_DEADLOCK_SHARE)
    try:
        verifier.require_ranges(model)
        yield from filter(None, [faults.deadlock()])
        yield from faults.livelocks(model.timelocked)
    except (*bdd.RESOURCE_ERRORS, ReplayError) as error:
        hint = bdd.exhaustion_reason(error)
        verifier.log.warn("skipped", "deadlocks are not looked for", hint=hint)


def _with_all_runs(verifier: Verifier) -> "Verifier":
    """The verifier of the variant that has all the runs, or as many as one can have."""
    wide = verifier.wider or verifier
    try:
        if not verifier.has_properties:
            wide.require_ranges(wide.model())
    except bdd.RESOURCE_ERRORS:
        if simpler := unbounded_numbers.without_guessed_ranges(wide.system, verifier.named):
            return verifier.of_variant(simpler)
    return wide
