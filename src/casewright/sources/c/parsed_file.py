"""Puts a measured C file into the terms in which `casewright.coverage` scores it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from casewright.core.diagnostics import Log
from casewright.coverage.data import FileData
from casewright.coverage.outline import ParsedBlock, ParsedScope
from casewright.coverage.parsed_file import (
    FileParser,
    InfeasibilityProver,
    ParsedFile,
    ScoringOptions,
)
from casewright.coverage.paths import Branch, ParsedStatement
from casewright.coverage.pragmas import LinePatterns
from casewright.model.coverage import UnmeasuredCode
from casewright.sources.c.building.measured_builds import MeasuredBuilds
from casewright.sources.c.imports.imported_file import ImportedFile, choose_data
from casewright.sources.c.recording.locations import project_folders
from casewright.sources.c.reporting.forms import Form, forms_in
from casewright.sources.c.reporting.function_outline import FunctionOutline, Probed, SharedKeys
from casewright.sources.c.reporting.pragmas import pragmas_of
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.syntax.tree import Decision, Statement

_STALE = "it has changed since it was compiled"


class CFile(ParsedFile):
    """A file's functions are those that were compiled, so they come from its data."""

    language = "c"
    counts_definitions = False

    def __init__(
        self,
        name: str,
        text: SourceText,
        recorded: FileData,
        options: ScoringOptions,
        log: Log,
        functions: Iterable[Sequence[Form]] | None = None,
    ) -> None:
        """`functions` has the forms of each, if those are not to be taken from the data."""
        self._keys = SharedKeys()
        options = replace(options, excluded_lines=LinePatterns(options.excluded_lines.own))
        super().__init__(name, self._keys.recorded, options, log)
        self.recorded.formats = recorded.formats
        self._problems = sorted(recorded.problems) if recorded.formats else [_STALE]
        self._code_lines = set(text.token_lines)
        self._blocks: dict[ParsedStatement, list[ParsedBlock]] = {}
        self._quotes: dict[Decision | Statement, str] = {}
        self._never_taken: dict[Statement, str] = {}
        self.numbers: dict[Probed, int] = {}
        """The number of the probe of each statement, decision and case; see `instructions`."""
        self.outlines: dict[ParsedScope, FunctionOutline] = {}
        self.provers: Mapping[ParsedScope, InfeasibilityProver] = {}
        scopes: list[ParsedScope] = []
        for forms in forms_in(recorded, name) if functions is None else functions:
            for number, form in enumerate(forms, 1):
                outline = FunctionOutline(form, number, len(forms), text, self._keys)
                self._blocks |= outline.blocks
                self.outlines[outline.scope] = outline
                self.numbers |= outline.numbers
                self._quotes |= outline.quotes
                self._never_taken |= outline.never_taken
                scopes.append(outline.scope)
        self.lines, self.pragmas, self.scopes = text.lines, pragmas_of(text, name, log), scopes
        self.statements = [scope.definition for scope in scopes if scope.definition]

    @property
    def numbers_in(self) -> dict[ParsedScope, dict[Probed, int]]:
        return {scope: outline.numbers for scope, outline in self.outlines.items()}

    def prover(self, scope: ParsedScope) -> InfeasibilityProver | None:
        return self.provers.get(scope)

    def blocks(self, statement: ParsedStatement) -> list[ParsedBlock]:
        return self._blocks.get(statement, [])

    def quote(self, statement: ParsedStatement, branch: Branch) -> str:
        is_if = statement.node.kind == "if"
        return self._quotes.get(statement.node.test if is_if else branch.clause, "")

    def rules_out(self, statement: ParsedStatement, branch: Branch) -> str | None:
        return self._never_taken.get(branch.clause or statement.node)

    def splits_decision(self, statement: ParsedStatement, line: int) -> bool:
        decisions = statement.node.every_decision if statement.node else ()
        return len(statement.lines) > 1 and any(len(each.conditions) > 1 for each in decisions)

    def code_lines(self) -> set[int]:
        return self._code_lines

    def form_of(self, key: str) -> str:
        return self._keys.label(key)

    def unmeasured(self) -> list[UnmeasuredCode]:
        whole = [UnmeasuredCode("", range(1, len(self.lines) + 1), why) for why in self._problems]
        functions = (s for s in self.functions if s.definition not in self.exclusions.excluded)
        parts = (UnmeasuredCode(s.name, s.lines, s.unmeasured) for s in functions if s.unmeasured)
        return [*whole, *dict.fromkeys(parts)]


def _defines(header: Path) -> Mapping[str, Sequence[str]]:
    with suppress(OSError):
        return SourceText(header.read_bytes()).defines
    return {}


def parser(root: Path, files: Iterable[Path]) -> FileParser:
    defines, builds = cache(_defines), cache(lambda: MeasuredBuilds(project_folders(root)))

    def parse(
        name: str, source: bytes, recorded: FileData, options: ScoringOptions, log: Log
    ) -> ParsedFile:
        recorded, tool = choose_data(name, recorded, log)
        if tool:
            return ImportedFile(name, source, recorded, tool, options, log)
        headers = [(root / name).parent / header for header, _ in sorted(recorded.includes)]
        text = SourceText(source, lambda: (defines(header.resolve()) for header in headers))
        file = CFile(name, text, recorded, options, log)
        if options.proof_seconds and file.scopes:
            from casewright.sources.c.report_proofs import prove

            file.provers = prove(file, root, file.numbers_in, builds())
        return file

    return parse
