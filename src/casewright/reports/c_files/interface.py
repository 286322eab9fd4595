"""What the C tests and their adapter share: names, types and the unit of time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from casewright.core.diagnostics import refusal
from casewright.core.values import Inputs, Numeric
from casewright.formats.c_text import Namespace, snake_case
from casewright.model.result import Result
from casewright.model.statecharts.semantics import Design, Output, StateVariable, flattened
from casewright.model.suites import Case
from casewright.model.test_steps import Observation, SequenceStep
from casewright.reports.c_files.members import StructMember

_FIXED_NAMES = """
    cw_adapter_h cw_no_event cw_no_main cw_no_output cw_no_part cw_no_state cw_no_stdio
    cw_number_of_parts cw_number_of_states cw_ticks_per_second
"""
_UNITS = {10**3: "ms", 10**6: "us", 10**9: "ns"}


class TimeUnit(NamedTuple):
    """A unit in which each wait is a whole number."""

    name: str
    per_second: int
    c_type: str

    @classmethod
    def holding(cls, waits: Sequence[Numeric]) -> "TimeUnit":
        needed = math.lcm(*(Fraction(wait).denominator for wait in waits))
        per_second = next((size for size in _UNITS if size % needed == 0), needed)
        bits = 32 if max(waits) * per_second < 2**32 else 64
        return cls(_UNITS.get(per_second, "ticks"), per_second, f"uint{bits}_t")


class Interface:
    """The C name of each thing in a design, by its own name.

    It has those that no step uses too, so that an adapter still builds with other sequences.
    """

    def __init__(self, design: Design, cases: Sequence[Case]) -> None:
        steps = [step for case in cases for step in case.steps]
        ignored = {output for case in cases for output in case.ignored_outputs}
        outcomes = [outcome for step in steps for outcome in step.outcomes]
        names, states = Namespace(_FIXED_NAMES.split()), _states(design, outcomes)
        self.events = names.constants("event", _events(design, steps))
        self.outputs = names.constants("output", sorted(_outputs(design, outcomes) | ignored))
        self.machines = names.constants("machine", states)
        self.states = {
            machine: names.constants("state" + f"_{snake_case(machine)}" * (len(states) > 1), own)
            for machine, own in states.items()
        }
        variables = [variable for variable in design.quantities if variable.role == "variable"]
        inputs = [variable for variable in design.quantities if variable.role != "variable"]
        self.variable_parts = names.constants("variable", (variable.name for variable in variables))
        members = Namespace().names("", (variable.name for variable in design.quantities))

        def typed(
            variables: Iterable[StateVariable], values: Sequence[Inputs]
        ) -> Iterator[StructMember]:
            for variable in variables:
                used = dict.fromkeys(own[variable.name] for own in values if variable.name in own)
                yield StructMember.of(variable, members[variable.name], used, names)

        self.inputs = [*typed(inputs, [step.inputs for step in steps])]
        self.variables = [*typed(variables, [outcome.variables for outcome in outcomes])]
        waits = [step.wait for step in steps if step.wait or step.timeouts]
        self.time = TimeUnit.holding(waits) if waits else None

    @classmethod
    def of(cls, result: Result) -> "Interface":
        """The interface for the sequences of a result. Raises `InputError` if it has none."""
        cases = [case for suite in result.suites for case in suite.cases if case.steps]
        if not (result.design and cases):
            hint = "the status of each obligation says why"
            raise refusal("empty", "there is no sequence to write as C", hint=hint)
        return cls(result.design, cases)


def _states(design: Design, outcomes: Iterable[Observation]) -> dict[str, list[str]]:
    """For each machine, the states that can be innermost."""
    states = defaultdict[str, list[str]](list)
    for machine in design.machines:
        parents = {vertex.parent for vertex in machine.vertices}
        drawn = (v for v in machine.vertices if v.kind in ("state", "final") and v not in parents)
        states[machine.name] += (vertex.name for vertex in drawn if not vertex.submachine)
    for outcome in outcomes:
        for name, active in outcome.states.items():
            states[name] += active
    return states


def _events(design: Design, steps: Sequence[SequenceStep]) -> list[str]:
    """The events that an adapter may be sent. A step may name the machine before its event."""
    known = {
        label.removeprefix(f"{machine}.")
        for step in steps
        for label in filter(None, (step.sent, *step.timeouts))
        for machine in step.expected.states
    }
    sent = (step.sent for step in steps if step.sent)
    return sorted({*sent, *(event for event in design.outside if event not in known)})


def _outputs(design: Design, outcomes: Iterable[Observation]) -> set[str]:
    actions = flattened(a for meaning in design.readings.values() for a in meaning.actions)
    drawn = (action.text for action in actions if isinstance(action, Output))
    return {*drawn, *(output for outcome in outcomes for output in outcome.outputs)}
