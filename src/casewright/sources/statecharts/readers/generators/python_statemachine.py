"""Reads the Mermaid that the Python package `python-statemachine` exports."""

import re
from collections.abc import Sequence

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Label, Machine, Transition
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.generators import implied
from casewright.sources.statecharts.readers.labels import split_top_level
from casewright.sources.statecharts.readers.lines import Line

_STATE = re.compile(r'state "(.*)" as (\w+)(?: \{)?')
_OTHER = re.compile(
    r"(?:\[\*\]|\w+) --> (?:\[\*\]|\w+)(?: : [^/]+)?|\w+ : .+ / .+|state \w+ \{|\}|--"
    r"|classDef active .*|\w+:::active"
)


def _key(name: str) -> str:
    """A spelling that is the same for an id such as `speed_up` and its shown name, `Speed up`."""
    return re.sub(r"[\s_.]+", " ", name).casefold()


def is_python_statemachine(lines: Sequence[Line]) -> bool:
    """Whether a text has the exporter's layout throughout, and a state named after its id.

    The export has no mark, so anything else in the text shows that a person has written it.
    """
    if not lines or not lines[0][1].startswith("direction "):
        return False
    margin = lines[0][0].column or 1
    states = [match for _, text in lines if (match := _STATE.fullmatch(text))]
    top = [text for place, text in lines[1:] if place.column == margin]
    start = next((index for index, text in enumerate(top) if text.startswith("[*]")), 0)
    return (
        all(_STATE.fullmatch(text) or _OTHER.fullmatch(text) for _, text in lines[1:])
        and all(((place.column or 1) - margin) % 4 == 0 for place, _ in lines)
        and not any("-->" in text for text in top[:start])
        and not any(text.startswith("state ") for text in top[start:])
        and any(state[2].islower() and state[1] == _key(state[2]).capitalize() for state in states)
    )


class PythonStatemachineBuilder(MachineBuilder):
    """Builds a machine whose arrows show the names of events, and whose states show their ids."""

    def __init__(self, name: str, place: Place) -> None:
        super().__init__(name, place, adopts=True)

    def finish(self) -> Machine:
        machine = super().finish()
        implied.make_marked_states_final(machine)
        implied.take_at_once(machine)
        arrows_last = sorted(machine.transitions, key=lambda transition: not transition.internal)
        shown = {_key(name): name for t in arrows_last for name in t.label.triggers}
        for transition in machine.transitions:
            transition.label = _label(transition, shown)
        implied.rank_as_written(machine, _share_a_scope)
        implied.start_lone_states(machine)
        return machine


def _label(transition: Transition, shown: dict[str, str]) -> Label:
    """The label with one spelling for each event, and with all of its conditions as one guard."""
    triggers, guard, action = transition.label
    if len(conditions := split_top_level(guard or "", ",")) > 1:
        guard = " && ".join(f"({text})" if " " in text else text for text in conditions)
    if [*map(_key, triggers)] == [_key(f"done state {transition.source.id}")]:
        return Label((), guard or "true", action)
    events = list[str]()
    for trigger in triggers:
        parts = re.split(" " if transition.internal else " (?=[A-Z])", trigger)
        are_events = transition.internal or any(_key(part) in shown for part in parts)
        events += (shown.get(_key(part), part) for part in (parts if are_events else [trigger]))
    return Label((*events,), guard, action)


def _share_a_scope(rivals: list[Transition]) -> bool:
    """Whether the arrows are written inside one state, where the exporter keeps their order."""
    return len({(rival.place.column, rival.internal) for rival in rivals}) == 1
