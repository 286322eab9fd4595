"""The kinds of trigger: a signal, a time trigger, and a change trigger."""

import re
from dataclasses import dataclass
from functools import lru_cache

_CHANGE = re.compile(r"(?i)when\s*\((.+)\)")
_TIME = re.compile(
    r"(?i:(after|every|timeout|tm))(?:\s*\((?P<argument>.*)\)"
    r"|(?i:\s+after|\s+of)?(?:\s*[:=]\s*|\s+|(?i:(?<=after|every))(?=[0-9.]+[a-z]))"
    r"(?P<bare>(?:[Tt]#)?\.?[0-9].*?|[A-Z][A-Z0-9]*_[A-Z0-9_]+(?: \w+)??))"
    r"(?: in .+)?"
)


@dataclass(frozen=True, slots=True)
class SignalTrigger:
    """An event that the environment or a machine sends."""

    text: str


@dataclass(frozen=True, slots=True)
class TimeTrigger:
    """`after(d)`, or `every(d)` if it is periodic."""

    duration: str
    is_periodic: bool
    default_unit: str | None = None
    """The unit of a plain number. Rhapsody's `tm` counts milliseconds."""


@dataclass(frozen=True, slots=True)
class ChangeTrigger:
    """A trigger that waits for a condition: `when(p)`."""

    condition: str


Trigger = SignalTrigger | TimeTrigger | ChangeTrigger


@lru_cache(maxsize=4096)
def parse_trigger(text: str) -> Trigger:
    """The trigger that a text is. A time trigger may end with its state, as in `in Idle`."""
    if change := _CHANGE.fullmatch(text):
        return ChangeTrigger(change[1])
    if time := _TIME.fullmatch(text):
        keyword, duration = time[1].lower(), time["bare"] or time["argument"]
        return TimeTrigger(duration.strip(), keyword == "every", "ms" if keyword == "tm" else None)
    return SignalTrigger(text)


def is_time_trigger(text: str) -> bool:
    return isinstance(parse_trigger(text), TimeTrigger)


def is_change_trigger(text: str) -> bool:
    return isinstance(parse_trigger(text), ChangeTrigger)
