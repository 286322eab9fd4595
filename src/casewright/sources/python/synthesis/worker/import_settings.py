"""The names of the project's modules whose values came from the environment on import.

A test may find the module imported already, so setting variables is too late for these. It sets
each name instead, or each attribute of a settings object. Where it cannot, the name is treated
like a reading of the clock.
"""

import dataclasses
import inspect
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Set
from enum import Enum
from types import ModuleType

from casewright.model.call_scripts import Recipe
from casewright.sources.python.synthesis.worker.fake_environment import Environment, ImportRead
from casewright.sources.python.synthesis.worker.import_dataflow import (
    DEFAULTS,
    Project,
    Setting,
    dependent,
    existing,
)
from casewright.sources.python.synthesis.worker.value_recipes import recipe_of

_REFLECTING = {"getattr", "globals", "vars", "__dict__", "asdict"}


class Configuration:
    """What the project has read of the environment on import so far, and how a test pins it."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._reads = environment, environment.import_reads.copy()
        self._values: dict[Setting, Recipe] = {}
        """What a test can set."""
        self.varying: set[str] = set()
        """The names of what it cannot."""
        self.fields: defaultdict[str, set[str]] = defaultdict(set)
        """For a varying dataclass, by name, the fields that vary in the objects it makes anew."""
        files = {name: str(vars(module).get("__file__")) for name, module in _modules()}
        is_own = environment.is_project_file
        files = {n: f for n, f in files.items() if self._reads and f.endswith(".py") and is_own(f)}
        project = Project(files)
        self._statements, self._classes = list(project.statements()), project.classes
        real = dependent(self._statements, [read for read in self._reads if not read.made_up])
        for setting in sorted(dependent(self._statements, self._reads)):
            if setting not in real and _can_set(setting) and self._pin(setting):
                continue
            if setting.path[-1] in _fields_of(setting.owner):
                self.fields[setting.owner.__name__].add(setting.path[-1])
                self.varying |= setting.names - {setting.path[-1]}
            else:
                is_attribute = _is_plain_class(setting.owner)
                self.varying |= {setting.path[-1]} if is_attribute else setting.names

    def needed_by(self, mentioned: Set[str]) -> dict[tuple[Recipe, ...], Recipe]:
        """What to set for code that mentions these names, by its target."""
        needed = (s for s in self._values if mentioned & (s.names | _REFLECTING))
        distinct = {(id(setting.owner), setting.path[-1]): setting for setting in needed}
        return {setting.target: self._values[setting] for setting in distinct.values()}

    def variables_behind(self, names: Set[str]) -> list[str]:
        """The environment variables whose reading on import can reach one of these names."""

        def reaches(read: ImportRead) -> bool:
            settings = dependent(self._statements, [read])
            own = (s.names.union(_attributes(s.value)) for s in settings)
            return not all(map(names.isdisjoint, own))

        return sorted({read.variable for read in self._reads if read.variable and reaches(read)})

    def _pin(self, setting: Setting) -> bool:
        """Record how to set it, whole or attribute by attribute. Says whether that can be done."""
        if recipe := self._recipe(setting.value):
            self._values[setting] = recipe
            return True
        parts = dict(self._parts(setting, ()))
        if setting in parts or not self._is_of_one_class(setting):
            return False
        # A `repr` would show what cannot be set, without naming it.
        opaque = {part for part, recipe in parts.items() if not recipe}
        unwritable = (part for part in opaque if not recipe_of(part.value))
        if any("__repr__" in vars(c) for p in unwritable for c in type(p.owner).__mro__[:-1]):
            return False
        self._values |= {part: recipe for part, recipe in parts.items() if recipe}
        self.varying.update(*({part.path[-1], *_REFLECTING} for part in opaque))
        return True

    def _recipe(self, value: object) -> Recipe | None:
        """None also if building the value would read the environment again."""
        self._environment.reset()
        recipe = recipe_of(value)
        is_fit = recipe and not (self._environment.read or self._environment.holds_private(recipe))
        return recipe if is_fit else None

    def _parts(
        self, setting: Setting, within: tuple[int, ...]
    ) -> Iterator[tuple[Setting, Recipe | None]]:
        """The attributes of an object of the project, and of those in it; or else itself."""
        value = setting.value
        recipe = self._recipe(value)
        if recipe or type(value).__name__ not in self._classes or not _is_mutable(value):
            yield setting, recipe
        elif id(value) not in within:
            inner = {setting._replace(path=(*setting.path, name)) for name in _attributes(value)}
            for part in sorted(existing(inner)):
                yield from self._parts(part, (*within, id(value)))

    def _is_of_one_class(self, setting: Setting) -> bool:
        """Whether the environment has no say in it, as it has in `Live() if LIVE else Trial()`."""
        value, made = setting.value, defaultdict[Setting, set[str]](set)
        for statement in (s for s in self._statements if s.lines):
            for same in (written for written in statement.writes if written.value is value):
                made[same] |= statement.reads & self._classes
        held = [
            value,
            *(o for part, _ in self._parts(setting, ()) for o in (part.owner, part.value)),
        ]
        known = {base.__name__ for thing in held for base in type(thing).__mro__}
        named = [made[setting]] if setting in made else made.values()
        return any(type(value).__name__ in classes and classes <= known for classes in named)


def _attributes(value: object) -> list[str]:
    """The names of those that an object stores itself."""
    members = (member for base in type(value).__mro__ for member in vars(base).values())
    slots = (member.__name__ for member in members if inspect.ismemberdescriptor(member))
    names = (*getattr(value, "__dict__", ()), *slots)
    return [name for name in names if not name.startswith("__")]


def _is_mutable(value: object) -> bool:
    """Whether it is an object whose whole state can be set through its attributes."""
    if isinstance(value, Collection | Enum) or not all(map(str.isidentifier, _attributes(value))):
        return False
    if any(_is_extension(base) for base in type(value).__mro__[:-1]):
        return False
    try:
        for name in _attributes(value):
            if hasattr(value, name):
                setattr(value, name, getattr(value, name))
    except Exception:  # It is frozen, in whichever way.
        return False
    return True


def _is_extension(kind: type) -> bool:
    """Whether it is written in C, and so may keep state outside of attributes."""
    return "__new__" in vars(kind) and inspect.isbuiltin(vars(kind)["__new__"])


def _fields_of(kind: object) -> Collection[str]:
    """Those that the constructor of a dataclass or named tuple takes."""
    if not isinstance(kind, type):
        return ()
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.init]
    return getattr(kind, "_fields", ())


def _modules() -> list[tuple[str, ModuleType]]:
    return [(name, module) for name, module in sys.modules.items() if type(module) is ModuleType]


def _can_set(setting: Setting) -> bool:
    """A dataclass has copied its defaults, and a decorator may hide those of a function."""
    if setting.path[-1] in DEFAULTS:
        return inspect.isfunction(setting.owner) and setting.value is not None
    return not isinstance(setting.owner, type) or _is_plain_class(setting.owner)


def _is_plain_class(kind: object) -> bool:
    marks = ("__dataclass_fields__", "__attrs_attrs__", "_fields")
    return type(kind).__module__ in ("builtins", "abc") and (
        isinstance(kind, type) and not any(hasattr(kind, mark) for mark in marks)
    )
