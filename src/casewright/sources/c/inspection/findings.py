"""Finds the unreachable statements of a function, and its constant and dead conditions."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from casewright.core.diagnostics import Place
from casewright.coverage.outline import ParsedDecision, ParsedScope, Shape
from casewright.coverage.paths import ParsedStatement
from casewright.coverage.scoring.decisions import DecisionScorer
from casewright.model.coverage import Extent
from casewright.model.findings import Finding
from casewright.sources.base.dead_conditions import decision_faults
from casewright.sources.c.unit_file import UnitFile

_JUMPS = ("return", "break", "continue", "goto", "exit call")
_ALARM = re.compile(r"(?i)assert|unreachable|panic|abort|fatal|fault|error")


class _Operand(NamedTuple):
    """A condition or a constant operand that has one value wherever it is evaluated."""

    text: str
    extent: Extent
    value: bool
    reason: str
    position: int | None = None


def check_function(file: UnitFile, scope: ParsedScope) -> list[Finding]:
    """A function's findings by line. Dead code is reported where it starts, and only there."""
    findings = _FunctionCheck(file, scope).findings()
    distinct = {(finding.place, finding.message): finding for finding in findings}
    return sorted(distinct.values(), key=lambda finding: finding.place.line or 0)


class _FunctionCheck:
    def __init__(self, file: UnitFile, scope: ParsedScope) -> None:
        prover = file.prover(scope)
        assert prover
        self._file, self._scope, self._prover = file, scope, prover
        self._outline, self._exclusions = file.outlines[scope], file.exclusions
        self._dead = set[ParsedStatement]()

    def _finding(self, code: str, place: Place, message: str, *, error: bool = False) -> Finding:
        severity: Literal["error", "warning"] = "error" if error else "warning"
        subject = self._scope.name
        return Finding(code=code, severity=severity, subject=subject, message=message, place=place)

    def findings(self) -> Iterator[Finding]:
        file, scope = self._file, self._scope
        # Conditions are asked about first, in case the time runs out.
        decisions = filter(self._exclusions.counts, scope.decisions)
        constant = {decision: self._constant_operands(decision) for decision in decisions}
        is_conditional = scope.name in file.unit.preconditions or scope.node.is_static
        unreachable = [*self._unreachable(scope.statements, excused=is_conditional)]
        for decision, operands in constant.items():
            if decision.statement in self._dead or decision.ruled_out:
                continue
            if operands:
                yield from self._constant_conditions(decision, operands)
            elif len(decision.conditions) > 1 and not self._is_justified(decision):
                for code, message in decision_faults(DecisionScorer(file, scope, decision)):
                    yield self._finding(code, file.place(decision.extent.line), message)
        yield from unreachable
        if self._prover.engine.ran_out(scope.name):
            message = "some question about its conditions was not settled in time"
            yield self._finding("undecided", file.place(scope.lines.start), message)

    def _is_justified(self, decision: ParsedDecision) -> bool:
        return any(self._exclusions.justifying_conditions(decision, evaluated=True))

    def _constant_operands(self, decision: ParsedDecision) -> list[_Operand]:
        """Those that are evaluated, as far as is known, in the order of the text."""
        constants, found = iter(decision.node.constants), list[_Operand]()

        def values(shape: Shape, *, is_reached: bool) -> set[bool]:
            """The values that a part of the decision may have. It has none unless it is reached."""
            if isinstance(shape, str):
                span, value = next(constants)
                if is_reached:
                    located = self._outline.locate(span)
                    found.append(_Operand(located.text, located.extent, value, "it is a constant"))
                return {value} if is_reached else set()
            if isinstance(shape, int):
                return self._values_of(decision, shape, found) if is_reached else set()
            if shape[0] == "not":
                return {not value for value in values(shape[1], is_reached=is_reached)}
            onward, possible = shape[0] == "and", set[bool]()
            for operand in shape[1:]:
                own = values(operand, is_reached=is_reached)
                possible = possible - {onward} | own
                is_reached = bool(own) if decision.eager else onward in own
            return possible

        values(decision.shape, is_reached=True)
        return found

    def _values_of(
        self, decision: ParsedDecision, position: int, found: list[_Operand]
    ) -> set[bool]:
        reasons = {v: self._prover.against_condition(decision, position, v) for v in (True, False)}
        possible = {value for value, why in reasons.items() if not why}
        if len(possible) == 1:
            [value] = possible
            reason = reasons[not value] or ""
            found.append(_Operand(*decision.conditions[position], value, reason, position))
        return possible

    def _constant_conditions(
        self, decision: ParsedDecision, operands: Sequence[_Operand]
    ) -> Iterator[Finding]:
        exclusions = self._exclusions
        pragmas = exclusions.justifying_conditions(decision, evaluated=True)
        for text, extent, value, reason, position in operands:
            if position is None:
                on_its_line = exclusions.on(extent.lines, "justify")
                pragma = on_its_line or exclusions.justifying(decision.statement)
            else:
                pragma = pragmas[position]
            if not pragma and "__builtin_constant_p" not in text:
                macro = None if position is None else decision.macros.get(position)
                what = f"`{text}` in `{macro}`" if macro else f"`{text}`"
                repeated = f"`{text}` (line {extent.line}) is never {str(not value).lower()}"
                why = (
                    reason.removeprefix(repeated) if reason.startswith(repeated) else f": {reason}"
                )
                message = f"{what} is always {str(value).lower()}{why}"
                place = Place(self._file.name, extent.line, extent.column)
                yield self._finding("constant-condition", place, message)

    def _unreachable(
        self, block: Sequence[ParsedStatement], *, excused: bool, follows_dead: bool = False
    ) -> Iterator[Finding]:
        """`excused` says that dead code here may be so by design, and is therefore no error."""
        is_default = False
        for statement in block:
            if statement.kind == "silent":
                is_default |= statement.node.kind == "default"
                continue
            why = self._prover.against_statement(statement)
            if why:
                self._dead.add(statement)
            is_new = why and not follows_dead and statement not in self._exclusions.excluded
            if is_new and not self._exclusions.justifying(statement):
                is_error = not (excused or is_default or self._is_by_design(statement))
                place, message = self._file.place(statement.line), f"this can never run: {why}"
                yield self._finding("unreachable", place, message, error=is_error)
            follows_dead = bool(why)
            is_justified = bool(self._exclusions and self._exclusions.on_statement(statement))
            for inner in self._file.blocks(statement):
                is_excused = excused or is_default or self._is_configurable(statement)
                yield from self._unreachable(
                    inner.statements, excused=is_excused, follows_dead=follows_dead or is_justified
                )

    def _is_by_design(self, first: ParsedStatement) -> bool:
        """Whether it is dead by a constant, part of a macro, or there in case of the impossible."""
        located = self._outline.locate(first.node.header)
        is_defensive = first.node.kind in _JUMPS or _ALARM.search(located.written)
        return bool(first.ruled_out or located.expansion or is_defensive)

    def _is_configurable(self, statement: ParsedStatement) -> bool:
        """Whether a statement's test uses a macro, which another build may define otherwise."""
        if statement.node.kind == "switch":
            return statement.node.constant is not None
        return self._outline.uses_macro(statement.node.header)
