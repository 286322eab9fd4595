"""Resolves the names in a recorded sequence against the machines, giving the steps to replay."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial

from casewright.core.diagnostics import SourceText, refusal, suggestion
from casewright.core.syntax.tokens import normal_name
from casewright.core.values import Inputs, Value, show_value
from casewright.formats.tables import heading_key
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.test_steps import Observation
from casewright.sources.statecharts.semantics.charts import STATE_KINDS
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.semantics.event_arguments import given_arguments, value_given
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.triggers import is_time_trigger
from casewright.sources.statecharts.semantics.unprompted_outputs import outputs_of
from casewright.sources.statecharts.sequences.expected_steps import ExpectedStep
from casewright.sources.statecharts.sequences.recorded_sequences import RecordedTest, WrittenStep
from casewright.sources.statecharts.sequences.simulator import Stimulus
from casewright.sources.statecharts.sequences.test_model import TestModel


def steps_to_replay(
    recording: RecordedTest, model: TestModel
) -> Iterator[tuple[WrittenStep, ExpectedStep]]:
    """Each written step with what it expects, from the start, which a recording may leave out.

    Raises `InputError`.
    """
    inputs: dict[str, Value] = {}
    entries = recording.steps
    if entries and entries[0].event and not entries[0].is_start:
        entries = [WrittenStep(entries[0].place), *entries]
    for index, entry in enumerate(entries):
        inputs |= _values(entry.inputs, model, model.inputs) | _arguments(entry.event, model)
        given = (*inputs.items(),)
        if index and entry.is_start:
            message = f"{recording.id} starts a second time"
            raise refusal("duplicate", message, entry.place, "give each sequence its own id")
        sent = _receivers(entry.event if index else None, entry.receiver, model)
        states = [pair for column in entry.states.items() for pair in _states(*column, model)]
        variables = _values(entry.variables, model, model.observable, any_size=True)
        label = sent[0][1] if sent[1:] else model.label(*sent[0])
        mismatch = partial(_mismatch, states, variables, entry.outputs)
        begins = None if entry.outputs is None else partial(_begins, _normal_outputs(entry.outputs))
        step = ExpectedStep(label, [Stimulus(given)], mismatch, may_begin=begins)
        if timers := [key for key in model.system.clocks.events if key in sent]:
            label = entry.event.text if entry.event and sent[1:] else label
            yield entry, step._replace(event=label, wait=entry.wait, is_timeout=True, timers=timers)
        else:
            stimuli = [Stimulus(given, *pair) for pair in sent]
            yield entry, step._replace(stimuli=stimuli, wait=entry.wait or 0)


def machines_of(recording: RecordedTest, system: System) -> set[str]:
    """The machines that a recording names; or if it names none, those whose events it sends.

    With them are any others whose outputs it has.
    """
    named = {name for entry in recording.steps for name in entry.states if name}
    named |= {recording.subject.text} if recording.subject else set()
    named |= {entry.receiver.text for entry in recording.steps if entry.receiver}
    events = {
        system.event_names.of_message(entry.event.text) for entry in recording.steps if entry.event
    }
    listening = {name for event in events for name in system.listeners.get(event, ())}
    machines = named.intersection(system.charts) or listening

    def outputs(names: Collection[str]) -> set[str]:
        return {*_normal_outputs(";".join(outputs_of(system, names)))}

    seen = {output for entry in recording.steps for output in _normal_outputs(entry.outputs or "")}
    foreign = seen - outputs(machines) if machines else set()
    return machines | {name for name in system.charts if foreign and foreign & outputs([name])}


def _known_name(source: SourceText, known: Iterable[str], what: str, *others: str) -> str:
    """The known name that the text is, or that one of `others` is."""
    names = [*known]
    for text in (source.text, *others):
        alike = [name for name in names if heading_key(name) == heading_key(text)]
        if text in names or len(alike) == 1:
            return text if text in names else alike[0]
    message = f"'{source.text}' is no {what}"
    raise refusal("unknown-name", message, source.place, suggestion(source.text, names))


def _receivers(
    event: SourceText | None, receiver: SourceText | None, model: TestModel
) -> Sequence[tuple[str | None, str | None]]:
    if not event:
        return [(None, None)]
    takers = model.receivers
    qualified = {f"{m}.{name}": [(m, name)] for name in takers for m in takers[name]}
    plain = {name: [(m, name) for m in takers[name]] for name in takers}
    if timers := [*model.system.clocks.events]:
        plain.setdefault("timeout", timers)
    if receiver:
        machine = _known_name(receiver, model.charts, "machine")
        plain = {name: [(machine, name)] for name in takers if machine in takers[name]}
    if (text := event.text) in (every := qualified | plain):
        return every[text]
    known = plain | qualified if "." in text else plain
    bare = (
        []
        if is_time_trigger(text) or ")" in text[:-1]
        else [model.system.event_names.of_message(text)]
    )
    bare += filter(None, (model.system.matching_event(machine, text) for machine in model.charts))
    return every[_known_name(event, known, "event that comes from outside", *bare)]


def _arguments(event: SourceText | None, model: TestModel) -> dict[str, Value]:
    """The inputs that an event such as `set(70)` sets."""
    if not event:
        return {}
    given = given_arguments(event.text, model.system, model.charts)
    cells = {
        a.variable: SourceText(a.text, event.place) for a in given if a.variable in model.inputs
    }
    return _values(cells, model, model.inputs)


def _values(
    cells: Mapping[str, SourceText],
    model: TestModel,
    known: Iterable[str],
    *,
    any_size: bool = False,
) -> dict[str, Value]:
    values = {}
    for written, source in cells.items():
        what = "variable of these machines" if any_size else "input of these machines"
        name = _known_name(SourceText(written, source.place), known, what)
        declared = model.unbounded.variables.all[name].type
        values[name] = value_given(source, declared, model.system)
        if not (any_size or values[name] in declared):
            message = f"{source.text} is outside {name}: {declared}"
            raise refusal("value", message, source.place, f"declare {name} in the .ctl file")
    return values


def _states(
    owner: str | None, cell: SourceText, model: TestModel
) -> Iterator[tuple[str, Set[Vertex]]]:
    """For each name in the cell, the states that it can mean."""
    owner = owner and _known_name(SourceText(owner, cell.place), model.charts, "machine")
    known: dict[str, set[Vertex]] = {}
    for name in [owner] if owner else model.charts:
        vertices = model.charts[name].vertices
        for state in (vertex for vertex in vertices if vertex.kind in STATE_KINDS):
            path = ".".join(vertex.name for vertex in reversed(state.lineage))
            final = ["final"] if state.kind == "final" else []
            for alias in {state.name, path, f"{name}.{path}", *final}:
                known.setdefault(" ".join(alias.split()), set()).add(state)
    parts = [part.strip() for part in re.split(r"[,;]", " ".join(cell.text.split()))]
    while parts:  # A name may have commas of its own.
        joined = ((n, ", ".join(parts[:n])) for n in range(len(parts), 0, -1))
        size, text = next((pair for pair in joined if pair[1] in known), (1, parts[0]))
        del parts[:size]
        if text:
            yield text, known[_known_name(SourceText(text, cell.place), known, "state")]


def _mismatch(
    states: Sequence[tuple[str, Set[Vertex]]],
    variables: Inputs,
    outputs: str | None,
    seen: Observation,
    now: Configuration,
) -> str | None:
    for name in (name for name, meant in states if now.active.isdisjoint(meant)):
        actual = "; ".join(f"{m} = {', '.join(names)}" for m, names in seen.states.items())
        return f"it has the state `{name}`, but the model has `{actual}`"
    for name in (name for name, value in variables.items() if seen.variables.get(name) != value):
        written = show_value(variables[name])
        actual = show_value(seen.variables[name]) if name in seen.variables else "no value yet"
        return f"it has `{name} = {written}`, but the model has {actual}"
    actual = "; ".join(seen.outputs)
    if outputs is not None and _normal_outputs(outputs) != _normal_outputs(actual):
        return f"it has {_listed(outputs)}, but the model has {_listed(actual)}"
    return None


def _begins(recorded: list[str], outputs: Sequence[str]) -> bool:
    first = _normal_outputs("; ".join(outputs))
    return recorded[: len(first)] == first


def _normal_outputs(outputs: str) -> list[str]:
    """The outputs, without the spaces, empty brackets and separators in which people differ."""
    parts = re.split(r"[;,\n]", normal_name(outputs))
    return [*filter(None, ("".join(part.split()).removesuffix("()") for part in parts))]


def _listed(outputs: str) -> str:
    return f"the outputs `{outputs}`" if outputs else "no output"
