"""What a command asks of a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from casewright.model.source_traits import Command
from casewright.runtime.arguments import File, Options, Texts
from casewright.sources.base.descriptor import SourceDescriptor


@dataclass(frozen=True, slots=True)
class Request:
    """The arguments of one call of the API. Those that the source does not take are defaults."""

    command: Command
    source: SourceDescriptor
    files: Sequence[File]
    options: Options
    criterion: str = ""
    """One of the source's criteria, or several that are joined by `+`."""
    tests: Sequence[Path] = ()
    """The files of existing tests: those to keep, or those to score."""
    faults: bool = False
    invalid: bool = False
    justifications: File | None = None
    against: str | None = None
    allow_side_effects: bool = False
    root: File | None = None
    max_steps: int | None = None
    to_final: bool = False
    tolerance: str | None = None
    fairness: bool = True
    slice: int | None = None
    abstract: bool = False
    nusmv: File | None = None
    smv: bool = False
    events: Texts | None = None
    fix: bool = False

    @property
    def runs_code(self) -> bool:
        """Whether meeting it runs the user's code."""
        return bool(self.against) or (self.source.runs_code and self.command == "generate")
