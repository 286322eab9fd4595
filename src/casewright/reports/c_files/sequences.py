"""The C file of the sequences: a table for each, and the code that runs the tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from casewright.core.values import Inputs
from casewright.formats.c_text import Namespace, aligned, comment
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case
from casewright.model.test_steps import Observation, SequenceStep
from casewright.reports import header_beside
from casewright.reports.c_files.interface import Interface
from casewright.reports.c_files.members import StructMember
from casewright.reports.c_files.templating import filled
from casewright.reports.sequence_tables import distinct


class _CTable(NamedTuple):
    id: str
    name: str
    lines: list[str]
    parts: list[str]
    """The constants of what its steps compare."""
    ignored: str
    """The initializer of the outputs that it passes over."""


def render(result: Result, options: ReportOptions) -> bytes:
    assert options.output
    interface, cases = Interface.of(result), [case for _, case in distinct(result.suites)]
    outcomes = [outcome for case in cases for step in case.steps for outcome in step.outcomes]
    most = {
        "states": max(1, *(len(_states(interface, outcome)) for outcome in outcomes)),
        "outputs": max(1, *(len(outcome.outputs) for outcome in outcomes)),
        "undefined": max(map(_most_undefined, cases)),
        "ignored": max(len(case.ignored_outputs) for case in cases),
        "rejoins": any(step.rejoins for case in cases for step in case.steps),
    }
    names = Namespace().names("rows_of_", (case.id for case in cases))
    tables = [_table(interface, c, names[c.id], most) for c in cases]
    machines = (f"state of {name}" for name in interface.machines)
    return filled(
        "sequences.c",
        interface,
        criterion=result.settings["criterion"],
        header=header_beside(options.output).name,
        most=most,
        tables=tables,
        part_names=["outputs", *machines, *interface.variable_parts],
    )


def _table(interface: Interface, case: Case, name: str, most: Mapping[str, int]) -> _CTable:
    undefined = most["undefined"] > 0
    variables, time = _variables(case), interface.time
    headings = ["step", *([f"wait/{time.name}", "timeout"] if time else []), "event"]
    headings += [_heading(interface.inputs, "inputs"), "states"]
    headings += [_heading(interface.variables, "variables"), "outputs"]
    headings += ["undefined"] * undefined + ["rejoins"] * most["rejoins"]
    rows = []
    for number, step in enumerate(case.steps):
        action = [str(number)]
        if time:
            action += [str(step.wait * time.per_second), "true" if step.timeouts else "false"]
        action += [interface.events[step.sent] if step.sent else "CW_NO_EVENT"]
        action += [_struct(interface.inputs, step.inputs)]
        for outcome, note in zip(step.outcomes, _notes(step), strict=True):
            missing = (interface.variable_parts[v] for v in variables if v not in outcome.variables)
            cells = [
                *action,
                _array(_states(interface, outcome), "CW_NO_STATE"),
                _struct(interface.variables, outcome.variables),
                _array(map(interface.outputs.__getitem__, outcome.outputs), "CW_NO_OUTPUT"),
                *[_array(missing, "CW_NO_PART")] * undefined,
                *["true" if step.rejoins else "false"] * most["rejoins"],
            ]
            cells[0], cells[-1] = "  {" + cells[0], cells[-1] + "}"
            rows.append([*(f"{cell}," for cell in cells), note])
    heading, *lines = aligned([[f"   {headings[0]}", *headings[1:], ""], *rows])
    parts = [interface.machines[machine] for machine in case.steps[0].expected.states]
    parts += [*(interface.variable_parts[variable] for variable in variables), "CW_OUTPUTS"]
    ignored = _array(map(interface.outputs.__getitem__, case.ignored_outputs), "CW_NO_OUTPUT")
    return _CTable(case.id, name, [f"/* {heading.strip()} */", *lines], parts, ignored)


def _notes(step: SequenceStep) -> Iterator[str]:
    """The comment at the end of each row of a step."""
    words = [" and ".join(step.timeouts), " ".join(step.covers)]
    yield comment(": ".join(filter(None, words))) if any(words) else ""
    yield from [comment("also allowed")] * len(step.alternatives)


def _variables(case: Case) -> list[str]:
    """The variables that have a value at some step."""
    outcomes = (outcome for step in case.steps for outcome in step.outcomes)
    return [*dict.fromkeys(name for outcome in outcomes for name in outcome.variables)]


def _most_undefined(case: Case) -> int:
    fewest = min(len(outcome.variables) for step in case.steps for outcome in step.outcomes)
    return len(_variables(case)) - fewest


def _states(interface: Interface, outcome: Observation) -> list[str]:
    return [interface.states[name][s] for name, states in outcome.states.items() for s in states]


def _heading(members: Sequence[StructMember], otherwise: str) -> str:
    return "{" + ", ".join(member.name for member in members) + "}" if members else otherwise


def _struct(members: Sequence[StructMember], values: Inputs) -> str:
    """An initializer. A member of another group of machines has its first value."""
    return _array(
        (m.literal(values.get(m.variable.name, m.variable.initial)) for m in members), "0"
    )


def _array(items: Iterable[str], nothing: str) -> str:
    return "{" + (", ".join(items) or nothing) + "}"
