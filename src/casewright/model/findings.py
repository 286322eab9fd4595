"""Findings: the mistakes that casewright finds in a source or in its tests."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from casewright.core.diagnostics import NOWHERE, Place

if TYPE_CHECKING:
    from casewright.core.values import Value
    from casewright.model.c_sources import CTest
    from casewright.model.call_scripts import Script
    from casewright.model.statecharts.verdicts import Trace

FINDINGS = {
    "constant": "A requirement or decision is always true, or never.",
    "constant-condition": "A condition in C has only one value where it is evaluated.",
    "dead": "A condition makes no difference, or a rule, scenario or guard never does.",
    "gap": "No rule of a group, scenario of a process, or branch of a choice covers some inputs.",
    "overlap": "Rules with different actions, scenarios, or transitions cover the same inputs.",
    "duplicate": "A rule says nothing that another does not.",
    "mergeable": "Two rules with the same outputs differ in one input, and could be one.",
    "undefined": "An operator that decides the result of a process is used outside its domain.",
    "undefined-behaviour": "Some inputs make a predicate overflow, divide by zero or the like.",
    "infeasible": "A scenario applies, but no result satisfies it.",
    "invariant": "A scenario or a run of the machines can break an invariant.",
    "wrong-outcome": "A test expects an outcome that its source does not give.",
    "failed": "The code does not do what its process specifies.",
    "crash": "A function raises an exception that it neither raises on purpose nor documents.",
    "unreachable": "A statement can never run, or no transition leads to a state.",
    "initial": "A region has no initial state or several, or its initial transition is malformed.",
    "final": "A transition leaves a final state.",
    "junction": "A transition from a junction has a trigger.",
    "unreceived": "A message is sent that no machine has as a trigger.",
    "misspelling": "A name is one slip away from another.",
    "notation": "A drawing tool shows less than is written.",
    "deadlock": "No transition can ever fire again, and some machine is not final.",
    "stuck": "One machine can never step again, while others go on.",
    "livelock": "The machines can come to step for ever, and never be stable again.",
    "overflow": "A step or an action can take a variable outside its range.",
    "race": "Two timers can be due at one instant, and their order changes the outcome.",
    "discarded": "A message can reach a machine in a state that discards it.",
    "full": "A sender can have to wait for a full queue.",
    "impossible": "No run sends a message of a sequence diagram.",
    "order": "The machines cannot perform the messages of a sequence diagram in its order.",
    "forbidden": "The machines can do what a `neg` fragment of a sequence diagram forbids.",
    "undecided": "A question was not settled, or a case was not judged.",
}
"""The code of each kind of finding, and what it means."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A mistake in a source or its tests. It is an error if it is proved to be one."""

    code: str
    severity: Literal["error", "warning"]
    subject: str
    message: str
    witness: Mapping[str, Value] | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each value of the witness that has one."""
    simpler: str | None = None
    """For a dead condition: the predicate without it."""
    fix: str | None = None
    """For a diagram: text to paste, or what to do."""
    place: Place = NOWHERE
    trace: Trace | None = None
    """For a fault of some machines: a run that leads to it."""
    rules: tuple[str, ...] = ()
    """In a group: the rules that it is about."""
    literals: tuple[tuple[str, bool], ...] = ()
    """For a gap in a group: conditions with their values, under which no rule applies."""
    script: Script | CTest | None = None
    """For a crash: the call that leads to it."""
