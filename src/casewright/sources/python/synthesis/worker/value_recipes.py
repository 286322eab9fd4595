"""Writes a value down as a recipe that gives an equal one."""

import dataclasses
import datetime as dt
import enum
import math
import sys
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from casewright.model import call_scripts
from casewright.model.call_scripts import Display, Imported, Literal, Recipe, ScriptCall
from casewright.sources.python.synthesis.worker.script_runner import resolve

LONGEST_TEXT = 400
_MOST_PARTS = 150


def name_of(kind: type) -> Imported:
    """The name by which a class can be imported, or else that of its nearest base that can."""
    for base in kind.__mro__:
        is_standard = base.__module__.partition(".")[0] in sys.stdlib_module_names
        module = base.__module__.partition("._")[0] if is_standard else base.__module__
        with suppress(Exception):
            if resolve(name := Imported(module, base.__qualname__)) is base:
                return name
    return Imported("builtins", "object")


def recipe_of(value: Any) -> Recipe | None:
    """A recipe that gives an equal value, if there is a short one."""
    try:
        recipe = _recipe(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return recipe if sum(1 for _ in call_scripts.subrecipes(recipe)) <= _MOST_PARTS else None


def _recipe(value: Any) -> Recipe:
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        if len(repr(value)) <= LONGEST_TEXT:
            return Literal(value)
    elif kind in (list, tuple, set, frozenset, dict):
        if len(value) <= _MOST_PARTS:
            members = chain.from_iterable(value.items()) if kind is dict else value
            items = [_recipe(member) for member in members]
            if kind in (set, frozenset):
                display = _exact(Display(set, tuple(sorted(items, key=repr))))
                return display if kind is set else call_scripts.builtin("frozenset", display)
            for key in items[::2] if kind is dict else ():
                _exact(key)
            return Display(kind, tuple(items))
    elif isinstance(value, type) and (name := name_of(value)).path == value.__qualname__:
        return name
    elif (name := name_of(kind)).path == kind.__qualname__:
        return _exact(_instance(value, name))
    raise TypeError


def _instance(value: Any, name: Imported) -> Recipe:
    kind, fields = type(value), None
    if isinstance(value, enum.Enum):
        if value.name in kind.__members__ and value.name.isidentifier():
            return Imported(name.module, f"{name.path}.{value.name}")
        return ScriptCall(name, (_recipe(value.value),))
    if (kind is Decimal and not value.is_nan()) or kind is Fraction:
        return ScriptCall(name, (Literal(str(value)),))
    if isinstance(value, PurePath):
        cls = Imported("pathlib", "Path" if isinstance(value, Path) else kind.__name__)
        return ScriptCall(cls, (Literal(value.as_posix()),))
    if kind is dt.timedelta:
        fields = [unit for unit in ("days", "seconds", "microseconds") if getattr(value, unit)]
    elif kind in (dt.date, dt.time, dt.datetime) and not getattr(value, "tzinfo", None):
        numbers = repr(value).partition("(")[2].rstrip(")").split(", ")
        return ScriptCall(name, tuple(Literal(int(number)) for number in numbers))
    elif isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
    elif dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.init]
    if fields is None or any(field.startswith("_") for field in fields):
        raise TypeError
    if kind(**{field: getattr(value, field) for field in fields}) != value:
        raise ValueError
    return ScriptCall(name, (), tuple((field, _recipe(getattr(value, field))) for field in fields))


def _exact(recipe: Recipe) -> Recipe:
    """The recipe, unless it holds NaN, which never compares equal without `pytest.approx`."""
    floats = (part.value for part in call_scripts.subrecipes(recipe) if isinstance(part, Literal))
    if any(isinstance(value, float) and math.isnan(value) for value in floats):
        raise ValueError
    return recipe
