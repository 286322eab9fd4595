"""What goes to a worker process, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.coverage.data import FileData
from casewright.model.call_scripts import Raises, Recipe, Script

IMPORT_SECONDS = 20
REFUSED = "it changes files, or uses a process or the network, which needs --allow-side-effects"
"""Why a call was stopped, when all that is known is that the kernel refused it something."""


class CoverageItem(NamedTuple):
    """A vector, path or statement that a call can cover, or a precondition that it can break."""

    kind: str
    """`vector`, `path`, `statement`, or `broken` for a conjunct of a precondition."""
    where: str
    what: str = ""


Coverage = frozenset[CoverageItem]
CoverageGoal = Sequence[tuple[Coverage, ...]]
"""Any one of these options meets a goal. An option needs an item from each of its sets."""


def coverage_of(facts: FileData) -> Coverage:
    """The vectors, paths and statements that were recorded, as coverage items."""
    rows = (*facts.vectors.items(), *facts.clauses.items())
    vectors = [CoverageItem("vector", key, vector) for key, seen in rows for vector in seen]
    paths = [CoverageItem("path", key, path) for key, seen in facts.paths.items() for path in seen]
    return frozenset([*vectors, *paths, *(CoverageItem("statement", k) for k in facts.statements)])


def items_in(goals: Sequence[CoverageGoal]) -> Coverage:
    return frozenset().union(*(side for goal in goals for option in goal for side in option))


def meets(goal: CoverageGoal, coverage: Coverage | set[CoverageItem]) -> bool:
    return any(not any(map(coverage.isdisjoint, option)) for option in goal)


@dataclass(frozen=True, slots=True)
class ModuleUnderTest:
    file: str
    name: str
    search_path: tuple[str, ...]
    """The last is the project's folder."""
    preconditions: Mapping["EntryFunction", tuple[str, ...]]
    """The conjuncts of each function's precondition."""
    clauses: bool
    side_effects: bool


class EntryFunction(NamedTuple):
    """A function that a test may call."""

    name: str
    setter: bool = False

    def __str__(self) -> str:
        return self.name + ".setter" * self.setter


@dataclass(frozen=True, slots=True)
class SearchJob:
    module: ModuleUnderTest
    entries: tuple[EntryFunction, ...]
    goals: tuple[CoverageGoal, ...]
    kept: Coverage
    """What other tests cover already."""
    seconds: float
    symbolic: bool
    """Whether symbolic execution is installed."""


@dataclass(frozen=True, slots=True)
class SearchAnswer:
    scripts: tuple[tuple[Script, Coverage], ...] = ()
    obstacle: str | None = None
    """What stood in the search's way, if anything is known to have."""
    unconfirmed_reason: str | None = None
    """The reason to give if a script is not confirmed, where the environment may be the cause."""


@dataclass(frozen=True, slots=True)
class ReplayJob:
    module: ModuleUnderTest
    scripts: tuple[tuple[int, Script], ...]
    """The scripts, each with the number that its observations carry."""
    rounds: int
    probed: bool = True
    forked: bool = False
    """Whether each script starts from the module as it was imported."""
    relocated: bool = False
    """Whether the machine has another name, and the project another place."""


Job = SearchJob | ReplayJob


@dataclass(frozen=True, slots=True)
class CallObservation:
    number: int
    coverage: Coverage | None
    """The items that the call covered. None if the code ran without probes."""
    raises: Raises | None
    values: Mapping[Recipe, Recipe] = field(default_factory=dict)
    """What could be read after the call."""
    result_type: Recipe | None = None
    erratic: bool = False
    """Whether the call read the clock, or drew a random number."""
    caches: tuple[str, ...] = ()
    """The functions of the module whose `functools` cache the call filled."""
    warns: bool = False
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """The environment variables that the call read. None for one that was not set."""
    patches: Mapping[tuple[Recipe, ...], Recipe] = field(default_factory=dict)
    """What to give `monkeypatch.setattr`, and the value: for the names that the call binds anew,
    and those that it uses which were read from the environment on import."""
    required: tuple[tuple[str, str], ...] = ()
    """The environment variables without which the module cannot be imported."""


class ImportFailure(NamedTuple):
    why: str
