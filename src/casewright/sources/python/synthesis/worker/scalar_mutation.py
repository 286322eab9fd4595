"""Small changes to numbers and text: towards what the code compares, and towards plainness."""

import math
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from casewright.sources.python.synthesis.worker.random_values import Dice

Sliced = TypeVar("Sliced", str, tuple[Any, ...])
_LONGEST_TEXT = 300
_LARGEST = 10**18
_SCALES = (1, 1, 1, 1, 2, 3, 10, 0.5, 0.3, 0.1, 0.01)
"""An input seldom moves a comparison one for one."""


def mutated(value: Any, dice: Dice) -> Any:
    if isinstance(value, bytes):
        return _text(value.decode("latin-1"), dice).encode("latin-1", "replace")
    return _text(value, dice)[:_LONGEST_TEXT] if isinstance(value, str) else _number(value, dice)


def _number(value: Any, dice: Dice) -> Any:
    kind, way = type(value), dice.choice(10)
    if way < 2 or not abs(value) < _LARGEST:
        return dice.scalar(kind)
    if way < 4 or not (gap := dice.gap()):
        return kind(
            dice.pick((value + 1, value - 1, value + 1, value - 1, value * 2, value // 2, -value))
        )
    moved = value + gap * dice.pick((1, -1)) * dice.pick(_SCALES)
    return kind(round(moved) if kind is int else round(moved, 9)) + dice.pick((0, 0, 0, 1, -1))


def _text(text: str, dice: Dice) -> str:
    start = dice.choice(len(text) + 1)
    end = min(len(text), start + dice.pick((1, 1, 2, 4)))
    match dice.choice(12):
        case 0:
            return str(dice.scalar(str))
        case 1:
            return text[:start] + text[end:]
        case 2:
            return text[:start] + text[start:end] * 2 + text[end:]
        case 3:
            step = dice.step()
            return (
                text + (text[-1:] or "a") * min(abs(step), _LONGEST_TEXT)
                if dice.choice(2)
                else text[: abs(step)]
            )
        case 4 if numbers := list(re.finditer("[0-9]{1,18}", text)):
            old = dice.pick(numbers)
            new = str(abs(_number(int(old[0]), dice))).zfill(dice.pick((0, len(old[0]))))
            return text[: old.start()] + new + text[old.end() :]
        case 5 | 6 if (swapped := _swapped(text, dice)) is not None:
            return swapped
        case 7:
            return dice.word() + text if dice.choice(2) else text + dice.word()
        case 8:
            word = dice.word()
            start = dice.pick((0, start, max(0, len(text) - len(word))))
            return text[:start] + word + text[start + len(word) :]
        case 9:
            return text[:start] + dice.word() + text[end:]
    return text[:start] + dice.word() + text[start:]


def _swapped(text: str, dice: Dice) -> str | None:
    """With something that the code compared replaced by what it was compared with."""
    _, old, new = dice.pick(dice.compared) if dice.compared else (0, None, None)
    if type(new) in (tuple, list, set, frozenset, dict) and new:
        new = dice.pick([*new])
    old, new = (side.decode("latin-1") if type(side) is bytes else side for side in (old, new))
    if type(old) is not str or type(new) is not str:
        return None
    old, new = (old, new) if old in text else (new, old)
    places = [match.start() for match in re.finditer(re.escape(old), text)]
    at = dice.pick(places or [len(text)])
    return text[:at] + new + text[at + len(old) :]


def simpler(value: Any, origin: Any) -> Iterator[Any]:
    """Plainer values, the plainest first. Taking them again and again always comes to an end."""
    if repr(value) == repr(origin):
        return
    yield origin
    if isinstance(value, bytes):
        yield from (text.encode("latin-1") for text in simpler(value.decode("latin-1"), ""))
    elif isinstance(value, str):
        yield from shorter(value)
        for at, old in enumerate(value):
            news = "a1A0 ".partition(old)[0]
            yield from (value[:at] + new + value[at + 1 :] for new in news)
    elif not math.isfinite(value):
        yield from (1.0, -1.0, 1e3, -1e3, 1e9)
    elif value != int(value):
        for places in range(min(7, len(repr(value).partition(".")[2]))):
            yield from (round(value + nudge * 10**-places, places) for nudge in (0, 1, -1))
    else:
        yield from map(type(value), _nearer(int(value), int(origin), exact=isinstance(value, int)))


def _nearer(value: int, origin: int, *, exact: bool) -> Iterator[int]:
    distance = value - origin
    small = (origin + offset for offset in (1, 2, 3, -1))
    yield from (number for number in small if abs(number - origin) < abs(distance))
    yield from [origin - distance] * (distance < 0)
    steps = (abs(distance) >> shift for shift in range(1, abs(distance).bit_length()))
    for step in steps:
        nearer = value - step if distance > 0 else value + step
        yield from [nearer] * (exact or float(nearer) != value)


def shorter(whole: Sliced) -> Iterator[Sliced]:
    size = len(whole)
    while size:
        yield from (whole[:at] + whole[at + size :] for at in range(0, len(whole), size))
        size //= 2
