"""The events that triggers and messages name, with their arguments and parameters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from casewright.core.types import ClosedScalar
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.readers.labels import split_top_level
from casewright.sources.statecharts.semantics.triggers import is_change_trigger

_CALL = re.compile(r"(?s)(?!(?i:after|at|timeout|every|tm)\b)([\w.]+)\s*\((.*)\)")
_CONSTANT = re.compile(
    r"""[-+]?[0-9][\w.]*|"[^"]*"|'[^']*'|true|false|(?:\w+(?:\.|::))*[A-Z][A-Z0-9_]+|[A-Z]\w*(?:\.|::)\w+"""
)
_QUALIFIED = re.compile(
    r"\w+ \((?!(?:int|bool|char|float|double|const|\w+_t)\b)(?:\w+(?: \w+)+|[A-Z][a-z]\w*)\)"
)
"""Words in brackets that tell events apart, as in `Exit (box present)` and `Door (Open)`."""


def event_name(text: str) -> str:
    """The name of a call: `start` for `start(n)`, but `after(…)` stays whole."""
    return match[1] if (match := _CALL.fullmatch(text)) else text


def arguments_of(text: str) -> list[str]:
    """The texts of the arguments, if `text` is a call."""
    return split_top_level(match[2], ",") if (match := _CALL.fullmatch(text)) else []


def _with_constants(text: str) -> str | None:
    """The call in one spelling, if it has arguments and all are constants."""
    arguments = arguments_of(text)
    is_constant = _QUALIFIED.fullmatch(text) or (
        arguments and all(map(_CONSTANT.fullmatch, arguments))
    )
    return f"{event_name(text)}({', '.join(arguments)})" if is_constant else None


def overwritten(message: str) -> str:
    """The reason why a second message with parameters stops a run, while the first still waits."""
    return f"two `{message}` can wait in one queue, and the arguments of only one are kept"


def triggers_of(transition: Transition) -> list[str]:
    """The triggers that are events. A transition from a pseudostate other than a join has none."""
    triggers = transition.label.triggers if transition.source.kind in ("state", "join") else ()
    return [trigger for trigger in triggers if not is_change_trigger(trigger)]


class EventNames:
    """Tells which calls are one event. `key(ENTER)` is one of its own beside `key(ESC)`."""

    def __init__(
        self, triggers: Collection[str], messages: Iterable[str], declarations: CtlDeclarations
    ) -> None:
        declared = declarations.events
        uses = Counter(name for event in declared.values() for name in event.parameters)
        uses.update(declarations.variables.keys())
        self.parameters: dict[str, dict[str, tuple[str, ClosedScalar]]] = {
            event: {
                name: (name if uses[name] == 1 else f"{event}.{name}", its_type)
                for name, its_type in declaration.parameters.items()
            }
            for event, declaration in declared.items()
            if declaration.parameters
        }
        """For each declared parameter of an event, the name and type of its variable."""
        forms = defaultdict[str, dict[str | None, None]](dict)
        for trigger in triggers:
            forms[event_name(trigger)][_with_constants(trigger)] = None
        for message in messages:
            name = event_name(message).rpartition(".")[2]
            if any(forms.get(name, ())) and (form := _with_constants(message)):
                forms[name][form[form.index(name) :]] = None
        self._variants: Mapping[str, Sequence[str]] = {
            name: [*filter(None, written)]
            for name, written in forms.items()
            if len(written) > 1 and name not in self.parameters
        }

    def awaited(self, trigger: str) -> list[str]:
        """The events that fire a trigger. One without constants takes any arguments."""
        name, variants = event_name(trigger), self._variants.get(event_name(trigger), ())
        return (
            [form] if (form := _with_constants(trigger)) in variants and form else [name, *variants]
        )

    def of_message(self, text: str) -> str:
        """The event that a message, or a step of a test, is."""
        return self.awaited(text)[0]

    def is_undetermined(self, text: str) -> bool:
        """Whether the event that a message is depends on the value of an argument."""
        return bool(arguments_of(text) and self.awaited(text)[1:])
