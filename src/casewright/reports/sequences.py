"""Sequences as the reports share them: each once, as a table, and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from casewright.core.values import Inputs, Value, show_value
from casewright.formats.cells import quote_if_needed
from casewright.model.suites import Case, Suite
from casewright.model.test_steps import START, Observation, SequenceStep

_OWN = ("subject id", "case id", "step number", "event")


def distinct(suites: Sequence[Suite], *, additions: bool = False) -> list[tuple[str, Case]]:
    """A sequence that serves several machines comes once, with the first and all that it covers."""
    found: dict[str, tuple[str, Case]] = {}
    for suite in suites:
        for case in suite.additions if additions else suite.cases:
            subject, first = found.setdefault(case.id, (suite.subject, case))
            if first is not case:
                pairs = zip(first.steps, case.steps, strict=True)
                steps = (replace(one, covers=one.covers + two.covers) for one, two in pairs)
                found[case.id] = subject, replace(first, steps=(*steps,))
    return [*found.values()]


def table(
    suites: Sequence[Suite], *, additions: bool
) -> tuple[list[str], list[list[Value | None]]]:
    """The headings, and a row for each step."""
    cases = distinct(suites, additions=additions)
    starts = [case.steps[0] for _, case in cases if case.steps]
    inputs = [
        *dict.fromkeys(name for _, case in cases for step in case.steps for name in step.inputs)
    ]
    machines = [*dict.fromkeys(name for each in starts for name in each.expected.states)]
    variables = [*dict.fromkeys(name for each in starts for name in each.expected.variables)]
    headings = [*_OWN, *(f"input {each}" for each in inputs)]
    headings += [f"expected state of {machine}" for machine in machines]
    headings += [f"expected {variable}" for variable in variables]
    rows: list[list[Value | None]] = [
        [
            *(subject, case.id, at, step.event if at else START),
            *(_cell(step.inputs.get(each)) for each in inputs),
            *(", ".join(step.expected.states.get(machine, ())) for machine in machines),
            *(_cell(step.expected.variables.get(variable)) for variable in variables),
            "; ".join(step.expected.outputs),
            "\n".join(alternatives(step)),
            " ".join(step.covers),
        ]
        for subject, case in cases
        for at, step in enumerate(case.steps)
    ]
    return [*headings, "expected outputs", "also allowed", "obligations covered"], rows


def _cell(value: Value | None) -> Value | None:
    return None if value is None else quote_if_needed(value)


def _assigned(new: Inputs, old: Inputs | None) -> list[str]:
    changed = ((name, value) for name, value in new.items() if not old or old.get(name) != value)
    return [f"{name} = {show_value(quote_if_needed(value))}" for name, value in changed]


def _states(seen: Observation) -> list[str]:
    is_shared = len(seen.states) > 1
    return [(f"{n} = " if is_shared else "") + ", ".join(own) for n, own in seen.states.items()]


def alternatives(step: SequenceStep) -> Iterator[str]:
    for each in step.alternatives:
        variables = _assigned(each.variables, step.expected.variables)
        yield "; ".join([*_states(each), *variables, *each.outputs])


def rows(case: Case) -> Iterator[tuple[str, str, str, str, str]]:
    """For each step: its number, what to do, the states after it, its effects, and what it covers.

    After the start, only the inputs and variables that change are told.
    """
    last = None
    for at, step in enumerate(case.steps):
        inputs = _assigned(step.inputs, last.inputs if last else None)
        action = [step.event] if step.event else [] if last else ["start"]
        action += [f"[{', '.join(inputs)}]"] if inputs else []
        variables = _assigned(step.expected.variables, last.expected.variables if last else None)
        effects = "; ".join([*variables, *step.expected.outputs])
        states = "; ".join(_states(step.expected))
        yield str(at), " ".join(action) or "no event", states, effects, " ".join(step.covers)
        last = step
