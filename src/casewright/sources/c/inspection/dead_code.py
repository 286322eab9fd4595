"""Finds the statements of a function that can never run.

The prover is asked only where the control flow, with the outcomes that proofs have left to each
test, does not lead to a statement already.
"""

import re
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from casewright.coverage.outline import ParsedScope
from casewright.coverage.paths import ParsedStatement
from casewright.sources.c.file_proofs import FunctionProver
from casewright.sources.c.syntax.tree import JUMPS, LOOPS, Decision, Statement
from casewright.sources.c.unit_file import UnitFile

_ALARM = re.compile(r"(?i)assert|unreachable|panic|abort|fatal|(?<!de)fault|error")


class DeadRun(NamedTuple):
    """Consecutive statements that can never run."""

    first: ParsedStatement
    reason: str
    is_by_design: bool
    """Whether it may be meant so, and is therefore no error."""


class DeadCode:
    def __init__(
        self,
        file: UnitFile,
        scope: ParsedScope,
        prover: FunctionProver,
        outcomes: Mapping[Decision, Set[bool]],
    ) -> None:
        self._file, self._prover, self._outcomes = file, prover, outcomes
        self._outline, self._exclusions = file.outlines[scope], file.exclusions
        self.statements = set[ParsedStatement]()
        self.runs = list[DeadRun]()
        """Those that no pragma justifies or excludes, and that lie in no other."""
        is_static, name = scope.node.is_static, re.compile(rf"\b{re.escape(scope.name)}\b")
        is_named = len(name.findall(file.unit.preprocessed.text)) > 1 if is_static else True
        by_design = is_static or scope.name in file.unit.preconditions
        self._block(scope.statements, is_entered=is_named, by_design=by_design, is_told=False)

    def _block(
        self, block: Sequence[ParsedStatement], *, is_entered: bool, by_design: bool, is_told: bool
    ) -> bool:
        """Whether its end seems to be reached. With `is_told`, a dead start is no news."""
        seems_reached, is_default, is_told_whole = is_entered, False, is_told
        for statement in block:
            if statement.kind == "silent":
                is_default |= statement.node.kind == "default"
                is_told &= is_told_whole
                continue
            is_evident = seems_reached and self._outcomes_of(statement.node)
            why = statement.ruled_out if is_evident else self._prover.against_statement(statement)
            if why:
                self.statements.add(statement)
                if not is_told and not self._is_excused(statement):
                    is_meant = by_design or is_default or self._seems_meant(statement)
                    self.runs.append(DeadRun(statement, why, is_meant))
            is_told = bool(why)
            completes = self._inside(statement, by_design=by_design or is_default)
            seems_reached = completes and not why
        return seems_reached

    def _inside(self, statement: ParsedStatement, *, by_design: bool) -> bool:
        """Visit the blocks of a statement, and return whether it seems to complete."""
        node, is_dead = statement.node, statement in self.statements
        outcomes = self._outcomes_of(node)
        entries = {"if": [True in outcomes, False in outcomes], "do": [True], "switch": []}.get(
            node.kind, [True in outcomes]
        )
        is_justified = bool(self._exclusions and self._exclusions.on_statement(statement))
        ends = [
            self._block(
                block.statements,
                is_entered=not is_dead and entries[index : index + 1] == [True],
                by_design=by_design or self._is_configurable(node),
                is_told=is_dead or is_justified,
            )
            for index, block in enumerate(self._file.blocks(statement))
        ]
        if node.kind == "if":
            return any(ends) or (len(ends) == 1 and False in outcomes)
        if node.kind in LOOPS:
            return False in outcomes and bool(node.test and node.test.conditions)
        return node.kind not in (*JUMPS, "switch")

    def _outcomes_of(self, statement: Statement) -> Set[bool]:
        known = self._outcomes.get(statement.test) if statement.test else None
        return {True, False} if known is None else known

    def _is_excused(self, statement: ParsedStatement) -> bool:
        exclusions = self._exclusions
        return statement in exclusions.excluded or bool(exclusions.justifying(statement))

    def _seems_meant(self, first: ParsedStatement) -> bool:
        """Whether it is dead by a constant, part of a macro, or there in case of the impossible."""
        located = self._outline.locate(first.node.header)
        is_defensive = first.node.kind in JUMPS or _ALARM.search(located.written)
        return bool(first.ruled_out or located.expansion or is_defensive)

    def _is_configurable(self, statement: Statement) -> bool:
        """Whether a statement's test uses a macro, which another build may define otherwise."""
        return statement.constant is not None or self._outline.uses_macro(statement.header)
