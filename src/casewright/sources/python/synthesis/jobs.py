"""What goes to a worker process, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.coverage.generation.mutants import CodeMutant
from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem
from casewright.model.call_scripts import Raises, Recipe, Script
from casewright.sources.python.synthesis.shared_state import SharedState

IMPORT_SECONDS = 20
REFUSED = "it changes files, or uses a process or the network, which needs --allow-side-effects"
"""Why a call was stopped, when all that is known is that the kernel refused it something."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class PythonMutant(CodeMutant):
    function_line: int
    sites: tuple[int, ...]
    """The indices, among the function's mutation sites, of the nodes that it replaces."""
    replacement: str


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
    mutants: tuple[PythonMutant, ...] = ()
    detection_goals: tuple[CoverageGoal, ...] = ()
    """Goals in `detects` items."""
    earlier: tuple[tuple[Script, Coverage], ...] = ()
    """The tests of other functions that reach the mutants."""


@dataclass(frozen=True, slots=True)
class SearchAnswer:
    scripts: tuple[tuple[Script, Coverage], ...] = ()
    obstacle: str | None = None
    """What stood in the search's way, if anything is known to have."""
    unconfirmed_reason: str | None = None
    """The reason to give if a script is not confirmed, where the environment may be the cause."""
    crashes: tuple[tuple[Script, CoverageItem], ...] = ()
    """The smallest input found for each crash."""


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


@dataclass(frozen=True, slots=True)
class MutationJob:
    module: ModuleUnderTest
    scripts: tuple[Script, ...]
    """Confirmed scripts, with their assertions."""
    trials: tuple[tuple[PythonMutant, tuple[int, ...]], ...]
    """Each mutant, with the indices of the scripts to run on it, in order."""
    exhaustive: bool
    """Whether to go on after a script has detected a mutant. That is always done for a negation."""


class MutantVerdict(NamedTuple):
    id: str
    detectors: tuple[int, ...]


Job = SearchJob | ReplayJob | MutationJob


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
    warns: bool = False
    state: SharedState = field(default_factory=SharedState)
    changed_inputs: frozenset[str] = frozenset()
    """The inputs that the script changed. Only a `forked` replay looks for them."""


class ImportFailure(NamedTuple):
    why: str
