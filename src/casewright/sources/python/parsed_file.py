"""Parses a Python file into the terms in which `casewright.coverage` scores it."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from casewright.core.diagnostics import Log, Place, refusal
from casewright.coverage.data import FileData
from casewright.coverage.outline import ParsedBlock, ParsedDecision, ParsedScope
from casewright.coverage.parsed_file import FileParser, ParsedFile, ScoringOptions
from casewright.coverage.paths import (
    Branch,
    ParsedStatement,
    Route,
    digits,
    regions_in,
    routes,
    steps_in,
)
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.sources.python.format_1_paths import has_only_old_paths, migrate_paths
from casewright.sources.python.proofs.codebase import Codebase
from casewright.sources.python.proofs.module_names import ALONE, ModuleContext, ModuleNames
from casewright.sources.python.syntax import decisions, outline
from casewright.sources.python.syntax.eager_gates import eager_gate
from casewright.sources.python.syntax.readable_clauses import readable_clauses
from casewright.sources.python.syntax.source_text import PythonText

if TYPE_CHECKING:
    from casewright.sources.python.proofs.prover import PythonProver

_RETESTED = "its value is tested a second time, and a probe could change how often"
_OLD_DATA = "the data is from casewright 0.1, which did not record its operands; measure it again"


class PythonFile(ParsedFile):
    def __init__(
        self,
        name: str,
        source: bytes,
        recorded: FileData,
        options: ScoringOptions,
        log: Log,
        context: ModuleContext = ALONE,
        *,
        paths_as_recorded: bool = False,
    ) -> None:
        """With `paths_as_recorded`, a function that ran only in format 1 has the paths it had."""
        super().__init__(name, recorded, options, log)
        self.module, self._text = _parse(name, source)
        self.preconditions: Mapping[ParsedScope, Sequence[ast.expr]] = {}
        """Proofs may rest on these."""
        self._context = context
        self._provers: dict[ParsedScope, PythonProver | None] = {}
        read = partial(
            outline.outline, self.module, source, asserts="asserts" in options.run_options
        )
        scopes = read()
        if 1 in recorded.formats:
            self.recorded = FileData()  # The caller's data stays as it is stored.
            self.recorded.merge(recorded)
            before = read(exits=False) if any(scope.exits for scope in scopes) else scopes
            pairs = zip(scopes, before, strict=True)
            scopes = [self._migrated(scope, old, paths_as_recorded) for scope, old in pairs]
        steps = steps_in(*(segment for scope in scopes for segment in scope.body.segments))
        self.statement_of = {step.node: step.statement for step in steps if step.statement}
        self.lines, self.statements = self._text.lines, self._statements(self.module.body)
        self.scopes, self.pragmas = [*map(self._scope, scopes)], self._text.pragmas(name, log)

    def _migrated(
        self, scope: outline.PythonScope, old: outline.PythonScope, as_recorded: bool
    ) -> outline.PythonScope:
        """The outline of a scope to score, with its paths of format 1 credited."""
        if as_recorded and scope.exits and has_only_old_paths(scope, old, self.recorded):
            scope = old
        if lost := migrate_paths(scope, old, self.recorded):
            message = (
                f"`{scope.name or '<module>'}` had other paths in casewright 0.1, "
                f"and today's leave out {lost} that ran then"
            )
            hint = "run those tests again, or report the old data alone"
            self.log.warn("stale", message, self.place(scope.body.first.line), hint)
        return scope

    def _statements(self, nodes: Iterable[ast.stmt]) -> list[ParsedStatement]:
        return [self.statement_of[node] for node in nodes]

    def _scope(self, scope: outline.PythonScope) -> ParsedScope:
        node = scope.node
        start = getattr(node, "lineno", outline.first_line(node.body[0]))
        return ParsedScope(
            node=node,
            name=scope.name,
            lines=range(start, (node.body[-1].end_lineno or 0) + 1),
            definition=self.statement_of.get(node),
            statements=self._statements(node.body),
            body=scope.body,
            decisions=self._decisions(scope),
            is_function=isinstance(node, outline.Function),
            unmeasured="numba compiles it" if scope.compiled else None,
        )

    def _decisions(self, scope: outline.PythonScope) -> list[ParsedDecision]:
        """A scope's decisions. An eager one stands for the test that has nothing else in it.

        Where its operands could not be read, that test stays, and shows the outcomes.
        """
        parsed = {site: self._decision(site, scope) for site in scope.sites}
        eager = {site.node: site for site in scope.sites if site.eager and self._is_read(site)}
        for test in scope.sites if eager else ():
            if test.tested and len(test.leaves) == 1 and (site := eager.get(test.leaves[0].node)):
                replaced, decision = parsed.pop(test), parsed[site]
                decision.lines = replaced.lines
                decision.is_statement_test = replaced.is_statement_test
                for branch in (b for s in steps_in(*scope.body.segments) for b in s.branches):
                    branch.test = site if branch.test is test else branch.test
        return list(parsed.values())

    def _is_read(self, site: decisions.DecisionSite) -> bool:
        """Whether every run that evaluated an eager decision could read all its operands."""
        seen = self.recorded.vectors.get(site.key, ())
        return 1 not in self.recorded.formats and not any("?" in vector for vector in seen)

    def _why_unmeasured(self, site: decisions.DecisionSite) -> str | None:
        is_new = decisions.EAGER_SIGN in site.key
        if is_new and 1 in self.recorded.formats and site.key not in self.recorded.vectors:
            return _OLD_DATA
        return None if site.measurable else _RETESTED

    def _decision(self, site: decisions.DecisionSite, scope: outline.PythonScope) -> ParsedDecision:
        (text, extent), statement = self._text.locate(site), self.statement_of[site.statement]
        terms = None if self.options.criterion in SHORT_CIRCUIT else readable_clauses(site, scope)
        clauses, is_test = [*map(repr, terms or ())], site.is_statement_test
        return ParsedDecision(
            node=site,
            key=site.key,
            text=text,
            extent=extent,
            conditions=[self._text.locate(site, leaf) for leaf in site.conditions],
            shape=site.shape,
            statement=statement,
            is_statement_test=is_test,
            lines=statement.lines if is_test else _lines(site.enclosure.string or site.node),
            clauses=tuple(map(clauses.index, clauses)) or None,
            eager=bool(site.eager),
            unmeasured=self._why_unmeasured(site),
        )

    def counts(self, node: ast.stmt) -> bool:
        """Whether a statement is part of the score: it does something, and is not excluded."""
        statement = self.statement_of[node]
        return statement.kind != "silent" and statement not in self.exclusions.excluded

    def blocks(self, statement: ParsedStatement) -> Iterator[ParsedBlock]:
        node, start = statement.node, statement.lines.stop
        for block in outline.blocks_of(node):
            opening = range(start, outline.first_line(block[0]))
            is_body = getattr(node, "body", block) is block
            yield ParsedBlock(self._statements(block), opening, is_body, _is_dead(node, block))
            start = (block[-1].end_lineno or 0) + 1

    def quote(self, statement: ParsedStatement, branch: Branch) -> str:
        match branch.clause or statement.node:
            case ast.match_case(pattern):
                return f"case {self._text.quote(pattern)}"
            case ast.ExceptHandler(kind):
                return f"except {self._text.quote(kind)}" if kind else "except"
            case ast.If(test):
                return self._text.quote(test)
        return ""

    def splits_decision(self, statement: ParsedStatement, line: int) -> bool:
        parts = (c for c in ast.iter_child_nodes(statement.node) if isinstance(c, ast.expr))
        nodes = (node for part in parts for node in ast.walk(part) if isinstance(node, ast.expr))
        gates = (node for node in nodes if isinstance(node, ast.BoolOp) or eager_gate(node))
        return any(line in lines and len(lines) > 1 for lines in map(_lines, gates))

    def code_lines(self) -> set[int]:
        return self._text.code_lines()

    def prover(self, scope: ParsedScope) -> PythonProver | None:
        if scope not in self._provers:
            wanted = self.options.proof_seconds and scope.is_function
            self._provers[scope] = self._checked_prover(scope) if wanted else None
        return self._provers[scope]

    @cached_property
    def _names(self) -> ModuleNames:
        return ModuleNames(self.module, self._context)

    def _checked_prover(self, scope: ParsedScope) -> PythonProver | None:
        """A prover for a function, or None if it would refute what a run did."""
        from casewright.sources.python.proofs.prover import PythonProver

        given, recorded = self.preconditions.get(scope, ()), self.recorded
        prover = PythonProver(scope.node, self._names, self.options.proof_seconds, given)
        seen = ((d.node, v) for d in scope.decisions for v in recorded.vectors.get(d.key, ()))
        refuted = [prover.against_vector(node, vector) for node, vector in seen]
        ran = (
            node for node in prover.statements if decisions.position(node) in recorded.statements
        )
        refuted += map(prover.against_statement, ran)
        refuted += map(prover.against_path, self._routes_that_ran(scope))
        if given or not (why := next(filter(None, refuted), None)):
            return prover
        message = f"nothing is proved of `{scope.name}`, since a run did what cannot be: {why}"
        hint = "a caller breaks what is given"
        self.log.warn("unproved", message, self.place(scope.lines.start), hint)
        return None

    def _routes_that_ran(self, scope: ParsedScope) -> Iterator[Route]:
        for region in regions_in(scope.body):
            for segment, first in zip(region.segments, region.starts(), strict=True):
                if ran := self.recorded.paths.get(first.key):
                    yield from (route for route in routes(segment) if digits(route) in ran)


def _parse(name: str, source: bytes) -> tuple[ast.Module, PythonText]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name), PythonText(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(name, *(getattr(error, key, None) or None for key in ("lineno", "offset")))
        message = f"this Python cannot read the file: {getattr(error, 'msg', error)}"
        hint = "use the version of Python that it is for; a report can leave it out with --omit"
        raise refusal("syntax", message, place, hint) from None


def _lines(node: ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or 0) + 1)


def _is_dead(node: ast.stmt, block: Sequence[ast.stmt]) -> bool:
    """Whether the statement has a constant test that never leads to this block of it."""
    if isinstance(node, ast.While):
        return block is node.body and decisions.fixed_truth(node.test) is False
    if not isinstance(node, ast.If) or decisions.is_main_guard(node.test):
        return False
    return decisions.fixed_truth(node.test) is (block is not node.body)


def parser(root: Path, files: Iterable[Path]) -> FileParser:
    codebase = Codebase(root, files)

    def parse(
        name: str, source: bytes, data: FileData, options: ScoringOptions, log: Log
    ) -> PythonFile:
        context = codebase.context_of(root / name) if options.proof_seconds else ALONE
        return PythonFile(name, source, data, options, log, context, paths_as_recorded=True)

    return parse
