"""What goes to a worker process, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.coverage.data import FileData
from casewright.model.call_scripts import Raises, Recipe, Script

IMPORT_SECONDS = 20
REFUSED = "it changes files, or uses a process or the network, which needs --allow-side-effects"
"""Why a call was stopped, when all that is known is that the kernel refused it something."""


class Item(NamedTuple):
    """Something that a call can show."""

    kind: str
    """`vector`, `path`, `statement`, or `broken` for a conjunct of a precondition."""
    where: str
    what: str = ""


Items = frozenset[Item]
Target = Sequence[tuple[Items, ...]]
"""Any one of these options meets a goal. An option needs an item from each of its sets."""


def items_of(facts: FileData) -> Items:
    rows = (*facts.vectors.items(), *facts.clauses.items())
    return frozenset(
        [Item("vector", key, vector) for key, vectors in rows for vector in vectors]
        + [Item("path", key, digits) for key, paths in facts.paths.items() for digits in paths]
        + [Item("statement", key) for key in facts.statements]
    )


def meets(need: Target, items: Items | set[Item]) -> bool:
    return any(not any(map(items.isdisjoint, option)) for option in need)


@dataclass(frozen=True, slots=True)
class Module:
    file: str
    name: str
    search_path: tuple[str, ...]
    """The last is the project's folder."""
    preconditions: Mapping["Entry", tuple[str, ...]]
    """The conjuncts of each."""
    clauses: bool
    side_effects: bool


class Entry(NamedTuple):
    """A function that a test may call."""

    name: str
    setter: bool = False

    def __str__(self) -> str:
        return self.name + ".setter" * self.setter


@dataclass(frozen=True, slots=True)
class Search:
    module: Module
    entries: tuple[Entry, ...]
    needs: tuple[Target, ...]
    kept: Items
    """What other tests show already."""
    seconds: float


@dataclass(frozen=True, slots=True)
class Found:
    scripts: tuple[tuple[Script, Items], ...] = ()
    obstacle: str | None = None
    """What stood in the search's way, if anything is known to have."""
    unpinned: str | None = None
    """The reason to give if a script is not confirmed, where the environment may be the cause."""


@dataclass(frozen=True, slots=True)
class Replay:
    module: Module
    scripts: tuple[tuple[int, Script], ...]
    """Each with its number."""
    rounds: int
    probed: bool = True
    apart: bool = False
    """Whether each script starts from the module as it was imported."""
    disguised: bool = False
    """Whether the machine has another name, and the project another place."""


@dataclass(frozen=True, slots=True)
class Observation:
    number: int
    items: Items | None
    """None if the code ran without probes."""
    raises: Raises | None
    values: Mapping[Recipe, Recipe] = field(default_factory=dict)
    """What could be read after the call."""
    kind: Recipe | None = None
    """The result's type."""
    erratic: bool = False
    """Whether the call read the clock, or drew a random number."""
    caches: tuple[str, ...] = ()
    """The functions of the module whose `functools` cache the call filled."""
    warns: bool = False
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """The environment variables that the call read. None for one that was not set."""
    settings: Mapping[tuple[Recipe, ...], Recipe] = field(default_factory=dict)
    """What to give `monkeypatch.setattr`, and the value: for the names that the call binds anew,
    and those that it uses which were read from the environment on import."""
    required: tuple[tuple[str, str], ...] = ()
    """The environment variables without which the module cannot be imported."""


class Unimportable(NamedTuple):
    why: str
