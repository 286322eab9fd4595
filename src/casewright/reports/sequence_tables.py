"""Test sequences as tables of steps, for the reports that share them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from casewright.core.units.durations import show_duration
from casewright.core.values import Value
from casewright.formats.cell_quoting import quote_if_needed
from casewright.model.suites import Case, Suite
from casewright.model.test_steps import START, SequenceStep
from casewright.reports.phrases import active_states, changed_assignments


def distinct(suites: Sequence[Suite], *, additions: bool = False) -> list[tuple[str, Case]]:
    """Each sequence once, with the first machine that it serves and all that it covers for any."""
    merged: dict[str, tuple[str, Case]] = {}
    for suite in suites:
        for case in suite.additions if additions else suite.cases:
            subject, first = merged.setdefault(case.id, (suite.subject, case))
            if first is not case:
                pairs = zip(first.steps, case.steps, strict=True)
                steps = (replace(old, covers=old.covers + new.covers) for old, new in pairs)
                merged[case.id] = subject, replace(first, steps=(*steps,))
    return [*merged.values()]


def table(
    suites: Sequence[Suite], *, additions: bool
) -> tuple[list[str], list[list[Value | None]]]:
    """The headings of a sheet of sequences, and a row for each step."""
    cases = distinct(suites, additions=additions)
    starts = [case.steps[0] for _, case in cases if case.steps]
    steps = [step for _, case in cases for step in case.steps]
    inputs = dict.fromkeys(name for step in steps for name in step.inputs)
    machines = dict.fromkeys(name for start in starts for name in start.expected.states)
    variables = dict.fromkeys(name for step in steps for name in step.expected.variables)
    is_timed = any(step.wait for step in steps)
    headings = ["subject id", "case id", "step number", *["wait [s]"] * is_timed, "event"]
    headings += [f"input {name}" for name in inputs]
    headings += [f"expected state of {machine}" for machine in machines]
    headings += [f"expected {variable}" for variable in variables]
    rows: list[list[Value | None]] = [
        [
            *(subject, case.id, number),
            *[step.wait or None] * is_timed,  # A blank, so that an untimed case keeps its key.
            step.event if number else START,
            *(_cell(step.inputs.get(name)) for name in inputs),
            *(", ".join(step.expected.states.get(machine, ())) for machine in machines),
            *(_cell(step.expected.variables.get(variable)) for variable in variables),
            "; ".join(step.expected.outputs),
            "\n".join(alternatives(step)),
            " ".join(step.covers),
        ]
        for subject, case in cases
        for number, step in enumerate(case.steps)
    ]
    return [*headings, "expected outputs", "also allowed", "obligations covered"], rows


def _cell(value: Value | None) -> Value | None:
    return None if value is None else quote_if_needed(value)


def alternatives(step: SequenceStep) -> Iterator[str]:
    """Each other outcome that the model allows for a step, in words."""
    for outcome in step.alternatives:
        variables = changed_assignments(outcome.variables, step.expected.variables)
        yield "; ".join([*active_states(outcome.states), *variables, *outcome.outputs])


def _action(step: SequenceStep, *, is_start: bool) -> str:
    """A step's wait and event in words, such as `wait 2 s, push` or `wait 1 ms: after(2s)`."""
    wait = f"wait {show_duration(step.wait)}" if step.wait else ""
    cause = ", ".join(filter(None, ("start" * is_start, wait, step.sent)))
    return ": ".join(filter(None, (cause, " and ".join(step.timeouts))))


def step_rows(case: Case) -> Iterator[tuple[str, str, str, str, str]]:
    """For each step: its number, what to do, the states after it, its effects, and what it covers.

    After the start, only the inputs and variables that change are told.
    """
    last: SequenceStep | None = None
    for number, step in enumerate(case.steps):
        inputs = changed_assignments(step.inputs, last.inputs if last else {})
        action = [*filter(None, [_action(step, is_start=not last)])]
        action += [f"[{', '.join(inputs)}]"] if inputs else []
        before = last.expected.variables if last else {}
        variables = changed_assignments(step.expected.variables, before)
        effects = "; ".join([*variables, *step.expected.outputs])
        states = "; ".join(active_states(step.expected.states))
        yield str(number), " ".join(action) or "no event", states, effects, " ".join(step.covers)
        last = step
