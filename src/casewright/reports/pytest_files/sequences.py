"""Sequences as a pytest file that drives an adapter, and needs nothing else."""

from collections.abc import Container, Iterable, Mapping
from importlib import resources
from string import Template

from casewright.core.values import Inputs
from casewright.core.version import VERSION
from casewright.model.result import Result
from casewright.model.test_steps import Observation, SequenceStep
from casewright.reports.json.results import as_json
from casewright.reports.pytest_files.singles import single_names, widened
from casewright.reports.python_printer import Bracketed, Code, between, laid_out, literal
from casewright.reports.sequence_tables import distinct


def render_sequences(result: Result, against: str) -> bytes:
    module, _, maker = against.partition(":")
    singles = {name for suite in result.suites for name in single_names(suite.decision)}
    cases = (
        between(
            f"{literal(case.id)}: ", Bracketed("[", [_step(s, singles) for s in case.steps], "]")
        )
        for _, case in distinct(result.suites)
    )
    ignored = {
        c.id: _list(c.ignored_outputs) for _, c in distinct(result.suites) if c.ignored_outputs
    }
    parts = {
        "IGNORED": "\n".join(laid_out(between("IGNORED = ", _dictionary(ignored)))),
        "ABOUT": f"that meet {result.settings['criterion']}, written by casewright {VERSION}",
        "MODULE": module,
        "NAMES": "\n".join(laid_out(between("NAMES = ", _names(result)))),
        "ADAPTER": f"implementation.{maker}()" if maker else "implementation",
    }
    text = resources.files(__package__).joinpath("sequences.py.txt").read_text()
    data = "\n".join(laid_out(Bracketed("SEQUENCES = {", [*cases], "}")))
    return Template(text).substitute(parts, SEQUENCES=data).encode(errors="backslashreplace")


def _names(result: Result) -> Code:
    """The machines and variables that an adapter may report: those expected, and any design's."""
    outcomes = [step.expected for _, case in distinct(result.suites) for step in case.steps]
    machines = {name for outcome in outcomes for name in outcome.states}
    variables = dict.fromkeys(name for outcome in outcomes for name in outcome.variables)
    if design := result.design:
        machines.update(machine.name for machine in design.machines)
        variables = dict.fromkeys(variable.name for variable in design.quantities)
    return _dictionary({"states": _list(sorted(machines)), "variables": _list(variables)})


def _dictionary(items: Mapping[str, Code]) -> Code:
    return Bracketed("{", [between(f"{literal(key)}: ", code) for key, code in items.items()], "}")


def _list(texts: Iterable[str]) -> Code:
    return Bracketed("[", [*map(literal, texts)], "]")


def _values(values: Inputs) -> Code:
    return _dictionary({name: literal(as_json(value)) for name, value in values.items()})


def _observation(seen: Observation) -> Code:
    states = _dictionary({name: _list(active) for name, active in seen.states.items()})
    parts = {"states": states, "variables": _values(seen.variables), "outputs": _list(seen.outputs)}
    return _dictionary(parts)


def _step(step: SequenceStep, singles: Container[str]) -> Code:
    inputs = {name: widened(v) if name in singles else v for name, v in step.inputs.items()}
    outcomes = map(_observation, step.outcomes)
    return Bracketed("(", [_action(step), _values(inputs), *outcomes], ")")


def _action(step: SequenceStep) -> Code:
    arguments: list[Code] = [f"wait={literal(as_json(step.wait))}"] if step.wait else []
    arguments += [f"event={literal(step.sent)}"] if step.sent else []
    arguments += [between("timeouts=", _list(step.timeouts))] if step.timeouts else []
    arguments += ["rejoins=True"] * step.rejoins
    return Bracketed("Do(", arguments, ")")
