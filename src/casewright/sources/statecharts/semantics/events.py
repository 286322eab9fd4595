"""The events that triggers and messages name, and how their arguments tell them apart."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations

from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.action_language.names import words_in
from casewright.sources.statecharts.readers.labels import split_top_level
from casewright.sources.statecharts.semantics.triggers import is_change_trigger, is_time_trigger

_CALL = re.compile(r"(?s)(?!(?i:at)\b)([\w.]+)\s*\((.*)\)")
_CONSTANT = re.compile(
    r"""[-+]?[0-9][\w.]*|"[^"]*"|'[^']*'|true|false"""
    r"|(?:\w+(?:\.|::))*[A-Z][A-Z0-9_]+|[A-Z]\w*(?:\.|::)\w+"
)
_QUALIFIED = re.compile(
    r"\w+ \((?!(?:int|bool|char|float|double|const|\w+_t)\b)(?:\w+(?: \w+)+|[A-Z][a-z]\w*)\)"
)
"""Words in brackets that tell events apart, as in `Exit (box present)` and `Door (Open)`."""
_Pattern = frozenset[tuple[int, str]]
"""The arguments of a call that are constants, each with its position."""


def _call(text: str) -> re.Match[str] | None:
    match = _CALL.fullmatch(text)
    return None if match and is_time_trigger(text) else match


def event_name(text: str) -> str:
    """The name of a call: `start` for `start(n)`, but `after(…)` stays whole."""
    return match[1] if (match := _call(text)) else text


def arguments_of(text: str) -> list[str]:
    """The texts of the arguments, if `text` is a call."""
    return split_top_level(match[2], ",") if (match := _call(text)) else []


def overwritten(message: str) -> str:
    """The reason why a second message with parameters stops a run, while the first still waits."""
    return f"two `{message}` can wait in one queue, and the arguments of only one are kept"


def triggers_of(transition: Transition) -> list[str]:
    """The triggers that are events. A transition from a pseudostate other than a join has none."""
    triggers = transition.label.triggers if transition.source.kind in ("state", "join") else ()
    return [trigger for trigger in triggers if not is_change_trigger(trigger)]


def contrasted_words(transitions: Iterable[Transition]) -> Iterator[str]:
    """The arguments that must be constants, as in `key(up)` and `key(down)` from one state.

    They are words that alone tell two triggers apart, and that their labels do not read.
    """
    calls = defaultdict[object, set[tuple[str, ...]]](set)
    for transition in transitions:
        _, guard, action = transition.label
        for trigger in filter(_CALL.fullmatch, triggers_of(transition)):
            read = words_in(f"{guard or ''} {action or ''}")
            words = (a if a.isidentifier() and a not in read else "" for a in arguments_of(trigger))
            calls[transition.source, event_name(trigger)].add((*words,))
    for first, second in (pair for rivals in calls.values() for pair in combinations(rivals, 2)):
        for words_at_position in zip(first, second, strict=False):
            if len({*words_at_position} - {""}) == 2:
                yield from words_at_position


class EventNames:
    """Tells which calls are one event. `key(ENTER)` is one of its own beside `key(ESC)`."""

    def __init__(
        self,
        triggers: Iterable[str],
        messages: Iterable[str],
        *,
        constants: Collection[str],
        with_parameters: Collection[str],
    ) -> None:
        """An event `with_parameters` is one event, whatever its arguments are."""
        self._constants = constants
        self._awaited = defaultdict[str, set[_Pattern]](set)
        spellings = defaultdict[str, dict[_Pattern, str]](dict)

        def add(name: str, call: str) -> None:
            pattern, spelt = self._pattern(call), f"{name}({', '.join(arguments_of(call))})"
            spellings[name].setdefault(pattern, spelt if pattern else name)

        for trigger in triggers:
            if (name := event_name(trigger)) not in with_parameters:
                self._awaited[name].add(self._pattern(trigger))
                add(name, trigger)
        for message in messages:
            name = event_name(message).rpartition(".")[2]
            awaited, pattern = self._awaited.get(name, set()), self._pattern(message)
            matched = _Pattern().union(*filter(pattern.issuperset, awaited))
            if any(awaited) and pattern and not (matched and matched in awaited):
                add(name, message)
        self._variants = {name: spelt for name, spelt in spellings.items() if len(spelt) > 1}

    def _pattern(self, call: str) -> _Pattern:
        is_qualified = _QUALIFIED.fullmatch(call)
        return frozenset(
            (position, text)
            for position, text in enumerate(arguments_of(call))
            if is_qualified or text in self._constants or _CONSTANT.fullmatch(text)
        )

    def awaited(self, trigger: str) -> list[str]:
        """The events that fire a trigger. An argument that is no constant takes any value."""
        own = self.of_message(trigger)
        variants, pattern = self._variants.get(event_name(trigger), {}), self._pattern(trigger)
        return [own, *(event for other, event in variants.items() if pattern < other)]

    def of_message(self, text: str) -> str:
        """The event that a message, or a step of a test, is."""
        if not (variants := self._variants.get(name := event_name(text))):
            return name
        fitting = filter(self._pattern(text).issuperset, variants)
        return variants.get(max(fitting, key=len, default=_Pattern()), name)

    def is_undetermined(self, text: str) -> bool:
        """Whether a trigger has a constant where a message has an argument that varies."""
        known, count = dict(self._pattern(text)), len(arguments_of(text))
        return any(
            all(known.get(position, value) == value for position, value in pattern)
            and any(position < count and position not in known for position, _ in pattern)
            for pattern in self._awaited.get(event_name(text), ())
        )
