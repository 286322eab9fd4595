"""Gives the words of a recording their meaning for some machines."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import partial

from casewright.core.diagnostics import Source, refusal, suggestion
from casewright.core.syntax.tokens import normal_name
from casewright.core.values import Inputs, Value, show_value
from casewright.formats.cells import parse_value
from casewright.formats.tables import heading_key
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.test_steps import Observation
from casewright.sources.statecharts.charts import RESTING, TIMER
from casewright.sources.statecharts.interpreter import Configuration
from casewright.sources.statecharts.sequences.following import Cue
from casewright.sources.statecharts.sequences.player import Stimulus
from casewright.sources.statecharts.sequences.recordings import Recording, WrittenStep
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.system import System, event_name


def cues_of(recording: Recording, rig: Rig) -> Iterator[tuple[WrittenStep, Cue]]:
    """The first is the start, which a recording may leave out. Raises `InputError`."""
    inputs: dict[str, Value] = {}
    entries = recording.entries
    if entries and entries[0].event and not entries[0].is_start:
        entries = [WrittenStep(entries[0].place), *entries]
    for at, entry in enumerate(entries):
        inputs |= _values(entry.inputs, rig, rig.inputs)
        given = (*inputs.items(),)
        if at and entry.is_start:
            message = f"{recording.id} starts a second time"
            raise refusal("duplicate", message, entry.place, "give each sequence its own id")
        sent = (
            _receivers(entry.event, entry.receiver, rig) if at and entry.event else [(None, None)]
        )
        states = [each for name, own in entry.states.items() for each in _states(name, own, rig)]
        variables = _values(entry.variables, rig, rig.variables, any_size=True)
        label = sent[0][1] if sent[1:] else rig.label(*sent[0])
        objection = partial(_objection, states, variables, entry.outputs)
        yield entry, Cue(label, [Stimulus(given, *each) for each in sent], objection)


def machines_of(recording: Recording, system: System) -> set[str]:
    """Those that a recording names, or whose events it sends if it has no subject."""
    named = {name for entry in recording.entries for name in entry.states if name}
    named |= {recording.subject.text} if recording.subject else set()
    named |= {entry.receiver.text for entry in recording.entries if entry.receiver}
    events = {event_name(entry.event.text) for entry in recording.entries if entry.event}
    hearing = {name for event in events for name in system.listeners.get(event, ())}
    return named.intersection(system.charts) or hearing


def _spelt(source: Source, known: Iterable[str], what: str, *others: str) -> str:
    """The known name that the text is, or that one of `others` is."""
    names = [*known]
    for text in (source.text, *others):
        alike = [name for name in names if heading_key(name) == heading_key(text)]
        if text in names or len(alike) == 1:
            return text if text in names else alike[0]
    message = f"'{source.text}' is no {what}"
    raise refusal("unknown-name", message, source.place, suggestion(source.text, names))


def _receivers(
    event: Source, receiver: Source | None, rig: Rig
) -> Sequence[tuple[str | None, str | None]]:
    ways = {f"{m}.{name}": [(m, name)] for name, own in rig.receivers.items() for m in own}
    plain = {name: [(m, name) for m in own] for name, own in rig.receivers.items()}
    if receiver:
        machine = _spelt(receiver, rig.charts, "machine")
        plain = {name: [(machine, name)] for name, own in rig.receivers.items() if machine in own}
    if (text := event.text) in (every := ways | plain):
        return every[text]
    known = plain | ways if "." in text else plain
    bare = [] if TIMER.match(text) or ")" in text[:-1] else [event_name(text)]
    return every[_spelt(event, known, "event that comes from outside", *bare)]


def _values(
    cells: Mapping[str, Source], rig: Rig, known: Iterable[str], *, any_size: bool = False
) -> dict[str, Value]:
    found = {}
    for written, source in cells.items():
        what = "variable of these machines" if any_size else "input of these machines"
        own = rig.whole.quantities.all[_spelt(Source(written, source.place), known, what)]
        found[own.name] = value = parse_value(source, own.type)
        if not (any_size or value in own.type):
            message = f"{source.text} is outside {own.name}: {own.type}"
            raise refusal("value", message, source.place, f"declare {own.name} in the .ctl file")
    return found


def _states(machine: str | None, cell: Source, rig: Rig) -> Iterator[tuple[str, Set[Vertex]]]:
    """For each name in the cell, the states that it can mean."""
    own = [_spelt(Source(machine, cell.place), rig.charts, "machine")] if machine else rig.charts
    known: dict[str, set[Vertex]] = {}
    for name in own:
        for state in (vertex for vertex in rig.charts[name].vertices if vertex.kind in RESTING):
            path = ".".join(each.name for each in reversed(state.lineage))
            for alias in {
                state.name,
                path,
                f"{name}.{path}",
                *(["final"] if state.kind == "final" else []),
            }:
                known.setdefault(" ".join(alias.split()), set()).add(state)
    parts = [each.strip() for each in re.split(r"[,;]", " ".join(cell.text.split()))]
    while parts:  # A name may have commas of its own.
        joined = ((n, ", ".join(parts[:n])) for n in range(len(parts), 0, -1))
        size, text = next((each for each in joined if each[1] in known), (1, parts[0]))
        del parts[:size]
        if text:
            yield text, known[_spelt(Source(text, cell.place), known, "state")]


def _objection(
    states: Sequence[tuple[str, Set[Vertex]]],
    variables: Inputs,
    outputs: str | None,
    seen: Observation,
    now: Configuration,
) -> str | None:
    for name in (name for name, meant in states if now.active.isdisjoint(meant)):
        actual = "; ".join(f"{each} = {', '.join(own)}" for each, own in seen.states.items())
        return f"it has the state `{name}`, but the model has `{actual}`"
    for name in (name for name, value in variables.items() if seen.variables[name] != value):
        said, actual = show_value(variables[name]), show_value(seen.variables[name])
        return f"it has `{name} = {said}`, but the model has {actual}"
    if outputs is not None and _plain(outputs) != _plain(actual := "; ".join(seen.outputs)):
        return f"it has {_listed(outputs)}, but the model has {_listed(actual)}"
    return None


def _plain(outputs: str) -> list[str]:
    """People leave out spaces and empty brackets, and separate in several ways."""
    parts = (
        "".join(each.split()).removesuffix("()")
        for each in re.split(r"[;,\n]", normal_name(outputs))
    )
    return [*filter(None, parts)]


def _listed(outputs: str) -> str:
    return f"the outputs `{outputs}`" if outputs else "no output"
