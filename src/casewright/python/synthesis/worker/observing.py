"""Replays scripts, and writes down what can be seen after each."""

import dataclasses
import datetime as dt
import enum
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from types import FrameType
from typing import Any

from casewright.core.scripts import (
    RESULT,
    Attribute,
    Call,
    Display,
    Imported,
    Literal,
    Raises,
    Recipe,
    Script,
    Variable,
    builtin,
    parts,
)
from casewright.python.synthesis.jobs import REPLAY_ROUNDS, Observation, Replay
from casewright.python.synthesis.worker.guard import Stopped
from casewright.python.synthesis.worker.loading import Loaded
from casewright.python.synthesis.worker.running import Outcome, Scene, is_deliberate, resolve, run

REPLAY_SECONDS = 3.0
_LONGEST_TEXT = 400
_MOST_PARTS = 150
_MOST_ATTRIBUTES = 8
_CHANGING = {
    "now",
    "utcnow",
    "today",
    "time",
    "time_ns",
    "monotonic",
    "perf_counter",
    "localtime",
    "gmtime",
    "urandom",
    "getpid",
}
_CHANGING_HOMES = {"time", "datetime", "posix", "nt"}


def imported(kind: type) -> Imported:
    """Its name, or that of its nearest base that can be imported."""
    for each in kind.__mro__:
        module = (
            each.__module__.partition("._")[0]
            if each.__module__.partition(".")[0] in sys.stdlib_module_names
            else each.__module__
        )
        with suppress(Exception):
            if resolve(name := Imported(module, each.__qualname__)) is each:
                return name
    return Imported("builtins", "object")


def recipe_of(value: Any) -> Recipe | None:
    """One that gives an equal value, if there is a short one."""
    try:
        recipe = _recipe(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return recipe if sum(1 for _ in parts(recipe)) <= _MOST_PARTS else None


def _recipe(value: Any) -> Recipe:
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        if len(repr(value)) <= _LONGEST_TEXT:
            return Literal(value)
    elif kind in (list, tuple, set, frozenset, dict):
        if len(value) <= _MOST_PARTS:
            items = [
                _recipe(x) for each in (value.items() if kind is dict else zip(value)) for x in each
            ]
            if kind in (set, frozenset):
                return Display(set, tuple(sorted(items, key=repr)))
            return Display(kind, tuple(items))
    elif isinstance(value, type) and (name := imported(value)).path == value.__qualname__:
        return name
    elif (name := imported(kind)).path == kind.__qualname__:
        return _instance(value, name)
    raise TypeError


def _instance(value: Any, name: Imported) -> Recipe:
    kind, fields = type(value), None
    if isinstance(value, enum.Enum):
        if value.name in kind.__members__ and value.name.isidentifier():
            return Imported(name.module, f"{name.path}.{value.name}")
        return Call(name, (_recipe(value.value),))
    if (kind is Decimal and not value.is_nan()) or kind is Fraction:
        return Call(name, (Literal(str(value)),))
    if isinstance(value, PurePath):
        return Call(Imported("pathlib", "PurePath"), (Literal(value.as_posix()),))
    if kind is dt.timedelta:
        fields = [each for each in ("days", "seconds", "microseconds") if getattr(value, each)]
    elif kind in (dt.date, dt.time, dt.datetime) and not getattr(value, "tzinfo", None):
        numbers = repr(value).partition("(")[2].rstrip(")").split(", ")
        return Call(name, tuple(Literal(int(each)) for each in numbers))
    elif isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
    elif dataclasses.is_dataclass(value):
        fields = [each.name for each in dataclasses.fields(value) if each.init]
    if fields is None or any(each.startswith("_") for each in fields):
        raise TypeError
    if kind(**{each: getattr(value, each) for each in fields}) != value:
        raise ValueError
    return Call(name, (), tuple((each, _recipe(getattr(value, each))) for each in fields))


def _state(value: Any, name: Recipe) -> dict[Recipe, Recipe]:
    """The public attributes and properties of an object."""
    properties = (
        n for each in type(value).__mro__ for n, m in vars(each).items() if isinstance(m, property)
    )
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ()), *properties]
    found: dict[Recipe, Recipe] = {}
    for each in (n for n in names if n.isidentifier() and not n.startswith("_")):
        with suppress(Exception):
            found |= {Attribute(name, each): r} if (r := recipe_of(getattr(value, each))) else {}
    return found


def _inputs(scene: Scene) -> dict[Recipe, Recipe]:
    found: dict[Recipe, Recipe] = {}
    for name, value in scene.values.items():
        if type(value) in (list, dict, set):
            found |= {Variable(name): r} if (r := recipe_of(value)) else {}
        else:
            found |= _state(value, Variable(name))
    return found


def _result(value: Any) -> dict[Recipe, Recipe]:
    if recipe := recipe_of(value):
        return {RESULT: recipe}
    with suppress(Exception):
        text = repr(value)
        if " at 0x" not in text and len(text) <= _LONGEST_TEXT:
            return {builtin("repr", RESULT): Literal(text)}
    if type(value) in (str, bytes, list, tuple, dict, set):
        return {builtin("len", RESULT): Literal(len(value))}
    return dict(list(_state(value, RESULT).items())[:_MOST_ATTRIBUTES])


def replay(job: Replay, loaded: Loaded) -> Iterator[Observation]:
    for _ in range(REPLAY_ROUNDS):
        for number, script in job.scripts:
            loaded.guard.fresh_folder()
            outcome, erratic = _watched(script, loaded)
            observation = None
            with suppress(Exception, Stopped), loaded.guard.watching(REPLAY_SECONDS):
                observation = (
                    _observe(number, outcome, job.probed, erratic) if outcome.usable else None
                )
            yield from [observation] if observation and not loaded.guard.obstacle else ()


def _watched(script: Script, loaded: Loaded) -> tuple[Outcome, bool]:
    """Also says whether the call read the clock or drew on chance. Replays alone can miss that."""
    readings, before = [], random.getstate()

    def profile(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in _CHANGING:
            home = function.__module__ or getattr(function.__self__, "__module__", None)
            if home in _CHANGING_HOMES and not frame.f_globals.get("__name__", "").startswith(
                ("logging", "asyncio", "threading")
            ):
                readings.append(function)

    sys.setprofile(profile)
    try:
        outcome = run(script, loaded, REPLAY_SECONDS, checked=False, look=_inputs)
    finally:
        sys.setprofile(None)
    return outcome, bool(readings) or random.getstate() != before


def _observe(number: int, outcome: Outcome, probed: bool, erratic: bool) -> Observation:
    items = outcome.items if probed else None
    if (error := outcome.error) is not None:
        worded = (
            is_deliberate(error)
            and 0 < len(str(error)) <= _LONGEST_TEXT
            and not isinstance(error, AssertionError)
        )
        return Observation(
            number,
            items,
            Raises(imported(type(error)), str(error) if worded else None),
            erratic=erratic,
        )
    assert outcome.scene
    changed = {k: v for k, v in _inputs(outcome.scene).items() if outcome.before.get(k) != v}
    named = imported(type(outcome.result))
    kind = None if named.path == "object" else named
    return Observation(number, items, None, _result(outcome.result) | changed, kind, erratic)
