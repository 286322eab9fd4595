"""The kinds of trigger: a signal, a time trigger, and a change trigger."""

import re
from dataclasses import dataclass
from functools import lru_cache

from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.units.durations import UNIT_PATTERN

_CHANGE = re.compile(r"(?i)when\s*\((.+)\)")
_AMOUNT = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_LENGTH = rf"(?:(?i:l?t(?:ime)?#))?(?:{_AMOUNT} ?{UNIT_PATTERN}[ _]?)+(?<! )"
_CONSTANT = r"[A-Z][A-Z0-9]*_[A-Z0-9_]+|\w+(?:_ms|_s|_secs?|_seconds|[a-z]Ms)"
_EXPIRES = r"(?:(?:has|have) )?(?:elapse[sd]|passe[sd]|expire[sd])"
_TIMER = r"(?:time ?out|timed out|timer|delay)"
_TIME_TRIGGERS = [
    rf"(?:{form})(?: in (?P<state>.*))?"
    for form in (
        # With a keyword, whatever follows is the duration, though it may not be a known one.
        r"(?P<keyword>(?i:after|every|timeout|tm)) ?\((?P<duration>.*?)\)",
        r"(?P<keyword>(?i:after|every|timeout|tm))"
        r"(?i: after| of)?(?: ?[:=] ?| |(?i:(?<=after|every))(?=[0-9.]+[a-z]))"
        rf"(?P<duration>{_AMOUNT}|{_LENGTH}|(?:{_AMOUNT} ?\* ?)?(?:{_CONSTANT})(?: {UNIT_PATTERN})?"
        rf"|[0-9][0-9.,~ *+/-]*{UNIT_PATTERN}\b.*?)(?i: {_EXPIRES})?",
        # In other words, it has to be a plain length of time.
        rf"(?i:(?:{_TIMER}(?: {_EXPIRES})?|wait)(?: after| of| for)?)(?: ?[:=] ?| ?(\()| )"
        rf"(?P<duration>{_LENGTH})(?(1)\))(?i: {_EXPIRES})?",
        rf"(?P<duration>{_LENGTH})"
        rf"(?i: {_TIMER}(?: {_EXPIRES})?| {_EXPIRES}| later| ?経過後?| ?後)",
        rf"(?P<duration>{_LENGTH})(?<![0-9 ][A-Zmd日])",  # Not `3D`, or `5 m`.
    )
]
_MAY_BE_TIME = re.compile(r"(?i)(?:after|every|time|tm|delay|wait|l?t#|[0-9.]).{1,200}")
"""It spares most diagrams the compiling of those patterns."""


@dataclass(frozen=True, slots=True)
class SignalTrigger:
    """An event that the environment or a machine sends."""

    text: str


@dataclass(frozen=True, slots=True)
class TimeTrigger:
    """A trigger that waits for a time: `after(d)`, or `every(d)` if it is periodic."""

    duration: str
    is_periodic: bool
    default_unit: str | None = None
    """The unit of a plain number. Rhapsody's `tm` counts milliseconds."""
    state: str | None = None
    """The words after a closing `in`, which tell the timers of several states apart."""


@dataclass(frozen=True, slots=True)
class ChangeTrigger:
    """A trigger that waits for a condition: `when(p)`."""

    condition: str


Trigger = SignalTrigger | TimeTrigger | ChangeTrigger


@lru_cache(maxsize=4096)
def parse_trigger(text: str) -> Trigger:
    """The trigger that a text is."""
    if change := _CHANGE.fullmatch(text):
        return ChangeTrigger(change[1])
    forms = _TIME_TRIGGERS if _MAY_BE_TIME.fullmatch(plain := fold_lookalikes(text)) else ()
    if time := next(filter(None, (re.fullmatch(form, plain) for form in forms)), None):
        keyword = time.groupdict().get("keyword", "").lower()
        unit = "ms" if keyword == "tm" else None
        return TimeTrigger(time["duration"].strip(), keyword == "every", unit, time["state"])
    return SignalTrigger(text)


def is_time_trigger(text: str) -> bool:
    return isinstance(parse_trigger(text), TimeTrigger)


def is_change_trigger(text: str) -> bool:
    return isinstance(parse_trigger(text), ChangeTrigger)
