"""What a language must provide to have its measured files scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from casewright.core.diagnostics import Log, Place
from casewright.coverage.data import CoverageData, FileData
from casewright.coverage.exclusions import Exclusions
from casewright.coverage.outline import ParsedBlock, ParsedScope
from casewright.coverage.paths import Branch, ParsedStatement, Route, SyntaxNode
from casewright.coverage.pragmas import LinePatterns, Pragma
from casewright.coverage.selection import FileSelection
from casewright.model.coverage import ImportedData, UnmeasuredCode
from casewright.runtime.arguments import BuildOptions


@dataclass(frozen=True)
class ScoringOptions:
    criterion: str = "masking"
    run_options: Set[str] = frozenset()
    """The options that some run had, among `asserts`, `clauses` and `contexts`."""
    module_paths: bool = False
    proof_seconds: float = 0
    """The time limit for each function. At zero, nothing is proved."""
    excluded_lines: LinePatterns = field(default_factory=LinePatterns)
    build: BuildOptions = field(default_factory=BuildOptions)
    """How to compile a file for its proofs, where no build has a record of that."""
    used_flags: dict[str, str] = field(default_factory=dict)
    """Where a parser notes the flags that the proofs about each file rest on."""


class InfeasibilityProver(Protocol):
    """Each method returns the reason why something cannot happen, or None if it has no proof."""

    @property
    def undecided(self) -> bool:
        """Whether the limit has left some question unanswered."""

    def against_vector(self, decision: SyntaxNode, vector: str, /) -> str | None: ...
    def against_path(self, route: Route, /) -> str | None: ...


class ParsedFile(ABC):
    """One version of a file, with what runs recorded of it. Compare coverage.py's `FileReporter`.

    A subclass parses as it is made, sets the four attributes below, and raises `InputError` if it
    cannot. Deep trees need `paths.deep_stack` while it is made or used.
    """

    language = "python"
    counts_definitions = True
    """Whether the definition of a function is a statement that runs."""
    imported: ImportedData | None = None
    """If another tool measured it. Its scopes then have no paths."""
    lines: tuple[str, ...]
    statements: Sequence[ParsedStatement]
    """The statements at the top of the file."""
    scopes: Sequence[ParsedScope]
    pragmas: Mapping[int, list[Pragma]]
    """The pragmas, by the line of code that each is about."""

    def __init__(self, name: str, recorded: FileData, options: ScoringOptions, log: Log) -> None:
        self.name, self.recorded, self.options, self.log = name, recorded, options, log

    @abstractmethod
    def blocks(self, statement: ParsedStatement) -> Iterable[ParsedBlock]:
        """The blocks directly inside a statement, in the order of the text."""

    @abstractmethod
    def quote(self, statement: ParsedStatement, branch: Branch) -> str:
        """The code that chooses this branch, as the words of a path cite it. It may be empty."""

    def rules_out(self, statement: ParsedStatement, branch: Branch) -> str | None:
        """Why a constant keeps a statement from taking this branch, if one does."""
        return None

    def splits_decision(self, statement: ParsedStatement, line: int) -> bool:
        """Whether the line is one of several that a decision of the statement is spread over."""
        return False

    def code_lines(self) -> Container[int]:
        """The lines that are part of a statement or a clause, unlike a comment between two."""
        return range(1, len(self.lines) + 1)

    def form_of(self, key: str) -> str:
        """The forms that have a statement, decision or case, if not all of its function's do."""
        return ""

    def unmeasured(self) -> Sequence[UnmeasuredCode]:
        """The code of which not even the statements are known."""
        return ()

    def prover(self, scope: ParsedScope) -> InfeasibilityProver | None:
        """The prover for a scope, if it has one. This is asked often, so cache it."""
        return None

    @cached_property
    def exclusions(self) -> Exclusions:
        patterns = self.options.excluded_lines
        pragmas = patterns.applied(self.pragmas, self.name, self.lines, self.code_lines)
        parts = self.statements, self.scopes, pragmas, self.recorded.statements
        return Exclusions(*parts, self.blocks, self.splits_decision)

    @cached_property
    def functions(self) -> list[ParsedScope]:
        """The scopes that are functions, in the order of the file."""
        functions = (scope for scope in self.scopes if scope.is_function)
        return sorted(functions, key=lambda scope: scope.lines.start)

    def place(self, line: int) -> Place:
        return Place(self.name, line)


FileParser = Callable[[str, bytes, FileData, ScoringOptions, Log], ParsedFile]
"""Parses a file, given its name and its source first."""


class Gathered(NamedTuple):
    """The data that a language has found among the sources of `combine`."""

    data: CoverageData
    sources: set[Path]
    """Those that held any."""


class Language(NamedTuple):
    """What a source that is code defines as `LANGUAGE`, in its module `language`."""

    selection: type[FileSelection]
    """Says which files are written in it."""
    parser: Callable[[Path, Iterable[Path]], FileParser]
    """Makes the parser for a project, given its root and its files in this language."""
    collect: Callable[[Path, Log], CoverageData] | None = None
    """Finds the data under a root, for a language whose runs write no data file."""
    gather: Callable[[Sequence[Path], Path, Log], Gathered] | None = None
    """Reads those sources of `combine` that are in its own formats. It is also given the root."""
