"""Reads the lines inside a state: behaviours, internal transitions, and mere descriptions."""

import re
from collections.abc import Sequence

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Machine, Transition, Vertex
from casewright.sources.statecharts.readers import labels
from casewright.sources.statecharts.semantics.triggers import is_time_trigger

_NAME = r"[^\s\[\]/()|,]++(?:\s*\([^()]*\))?"
_KEYWORD = (
    r"(?:(?:up)?on[ _]?|(?!\w+ing\b))(entry|enter|exit|do|internal|include)"
    r"(?:ing|[ _]?actions?|\(\))?"
)
_BEHAVIOUR = re.compile(rf"(?is){_KEYWORD}\s*[/:]\s*(.*)")
_INTERNAL = re.compile(
    r"(?s)(?![\w.]+(?:\[[^\]]*\])* ?[-+*|&]?=(?!=))"
    rf"(?:{_NAME}(?:\s*[|,]\s*{_NAME})*+)?\s*+(?:\[.*\])?\s*/(?!=)\s*(.*)"
)
_EMPHASISED = re.compile(r'(?m)^(//|"")(?=\w)(.*?\S)\1')
"""The start of a line in italics, or in letters of a fixed width."""
_INTERNAL_IN_WORDS = re.compile(
    r"(?s)\w+(?: \w+){1,3} (?:\[.*\] ?)?/ (?:\^|\+\+|--|[\w.]+(?:\(|\+\+|--| ?[-+*/|&]?=(?!=))).*"
)
"""A trigger of several words, which is no prose since code follows it."""
_NEXT_BEHAVIOUR = re.compile(r"(?i)(?:;|(?<=[)0-9+]),) *(?=(?:entry|exit|do) */(?!=))")
_CONTROL = re.compile(
    r"[{}].*[{};]|[{}]|else(?: .*[{;)])?|(?:if|while|for|switch) ?\(.*[{;)]"
    r"|(?:return|break|[-+*|&?:]+ [\w.]+);"
)
"""A line of C that opens, leaves or closes a block, or that ends a calculation."""
_BEFORE_ACTION = re.compile(
    r"((?i:after|every|timeout)[^\[/]*+)(?:\[[^\]]*\]\s*)?(?:(?<=\s)/|/(?=\s|\w+\())"
)
_CODE = re.compile(r"\w\(|=|\+\+|--|\^|^defer$")


class StateBodyReader:
    """Adds what the lines inside its states say to a machine."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last: dict[Vertex, list[str] | Transition] = {}
        """For each state, the behaviour or internal transition that more code would continue."""

    def read(self, state: Vertex, text: str, place: Place) -> None:
        lines: list[str] = []
        text = _EMPHASISED.sub(r"\2", labels.without_markup(text))
        text = _NEXT_BEHAVIOUR.sub("\n", labels.uncommented(text))
        for line in text.split("\n"):
            if lines and _is_behaviour(lines[-1]) and not _is_behaviour(line.strip()):
                lines[-1] += f"\n{line}"
            else:
                lines.append(line.strip())
        for line in filter(None, lines):
            self._read_line(state, line, place)

    def read_title(self, state: Vertex, title: str, place: Place) -> None:
        """Reads the behaviours that stand in the lines below the name of a state."""
        for line in labels.without_markup(title).split("\n")[1:]:
            if _keyword(_BEHAVIOUR.fullmatch(line.strip())) in ("entry", "do", "exit"):
                self._read_line(state, line.strip(), place)

    def _read_line(self, state: Vertex, line: str, place: Place) -> None:
        word = _keyword(match := _BEHAVIOUR.fullmatch(line))
        if match and word == "include":
            state.submachine = labels.unescaped(match[2].strip())
        elif match and word != "internal":
            behaviour = self._last[state] = getattr(state, word)
            behaviour.extend(filter(None, [labels.unescaped(match[2].strip())]))
        elif not _is_behaviour(line):
            self._continue_or_describe(state, labels.unescaped(line))
        else:
            self._add_internal(state, match[2] if match else line, place)

    def _add_internal(self, state: Vertex, text: str, place: Place) -> None:
        rank, text = labels.split_rank(text)
        if (label := labels.parse_label(text, place)).action == "defer":
            state.defers += label.triggers
        elif label.action and (moments := _moments(label.triggers)):
            action = f"if ({label.guard}) {{ {label.action} }}" if label.guard else label.action
            for moment in moments:
                getattr(state, moment).append(action)
            self._last.pop(state, None)
        else:
            self._last[state] = internal = Transition(state, state, label, place, True, rank=rank)
            self._machine.transitions.append(internal)

    def _continue_or_describe(self, state: Vertex, line: str) -> None:
        is_code = (line.endswith(";") and _CODE.search(line)) or _CONTROL.fullmatch(line)
        match self._last.get(state) if is_code else None:
            case Transition(label=label) as transition:
                transition.label = label._replace(action=f"{label.action or ''}\n{line}".strip())
            case list() as behaviour:
                behaviour.append(line)
            case None:
                state.descriptions.append(line)


def _moments(triggers: Sequence[str]) -> list[str]:
    """Which of entry and exit the triggers are; or none, if one is an event."""
    words = [_keyword(re.fullmatch(f"(?i)_*{_KEYWORD}_*", trigger)) for trigger in triggers]
    return words if {*words} <= {"entry", "exit"} else []


def _keyword(match: re.Match[str] | None) -> str:
    return match[1].lower().replace("enter", "entry") if match else ""


def _is_behaviour(line: str) -> bool:
    if _BEHAVIOUR.fullmatch(line) or _INTERNAL_IN_WORDS.fullmatch(line):
        return True
    if (timed := _BEFORE_ACTION.match(line)) and is_time_trigger(labels.one_line(timed[1])):
        return True
    # `I/O wait` is a description.
    match = _INTERNAL.fullmatch(line)
    return bool(match and (re.search(r"\s/|/\s|\]", line) or _CODE.search(match[1])))
