"""`check` for one function: its constant and dead conditions, and its unreachable statements."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from casewright.core.diagnostics import Place
from casewright.coverage.outline import ParsedDecision, ParsedScope
from casewright.coverage.scoring.decisions import DecisionScorer
from casewright.model.findings import Finding
from casewright.sources.base.dead_conditions import decision_faults
from casewright.sources.c.inspection.constant_conditions import ConstantOperand, DecisionValues
from casewright.sources.c.inspection.dead_code import DeadCode
from casewright.sources.c.unit_file import UnitFile


class Checked(NamedTuple):
    findings: list[Finding]
    lacks_context: bool
    """Whether the limit ended the search through its callers, its callees or static data."""


def check_function(file: UnitFile, scope: ParsedScope) -> Checked:
    """A function's findings by line. A macro that repeats an argument does not repeat them."""
    distinct = {(finding.place, finding.message): finding for finding in _findings(file, scope)}
    findings = sorted(distinct.values(), key=lambda finding: finding.place.line or 0)
    is_undecided = any(finding.code == "undecided" for finding in findings)
    return Checked(findings, file.engine.ran_out(scope.name) and not is_undecided)


def _findings(file: UnitFile, scope: ParsedScope) -> Iterator[Finding]:
    prover, exclusions = file.prover(scope), file.exclusions
    assert prover
    warning = partial(Finding, severity="warning", subject=scope.name)
    decisions = filter(exclusions.counts, scope.decisions)
    values = {each: DecisionValues(each, prover, file.outlines[scope]) for each in decisions}
    dead = DeadCode(file, scope, prover, {d.node: each.outcomes for d, each in values.items()})
    for decision, each in values.items():
        if decision.statement in dead.statements or not each.outcomes:
            continue
        for operand in each.constant_operands:
            if not _is_excused(file, decision, operand):
                place = Place(file.name, operand.extent.line, operand.extent.column)
                message = _in_words(decision, operand)
                yield warning(code="constant-condition", message=message, place=place)
        is_justified = any(exclusions.justifying_conditions(decision, evaluated=True))
        if len(decision.conditions) > 1 and not (each.constant_operands or is_justified):
            for code, message in decision_faults(DecisionScorer(file, scope, decision)):
                yield warning(code=code, message=message, place=file.place(decision.extent.line))
    for first, reason, is_by_design in dead.runs:
        yield Finding(
            code="unreachable",
            severity="warning" if is_by_design else "error",
            subject=scope.name,
            message=f"this can never run: {reason}",
            place=file.place(first.line),
        )
    if prover.engine.ran_out_alone(scope.name):
        message = "some question about its conditions was not settled in time"
        yield warning(code="undecided", message=message, place=file.place(scope.lines.start))


def _is_excused(file: UnitFile, decision: ParsedDecision, operand: ConstantOperand) -> bool:
    """Whether a pragma justifies it, or it is how a library's macro chooses its fast form."""
    exclusions = file.exclusions
    if operand.position is None:
        on_its_line = exclusions.on(operand.extent.lines, "justify")
        pragma = on_its_line or exclusions.justifying(decision.statement)
    else:
        pragma = exclusions.justifying_conditions(decision, evaluated=True)[operand.position]
    return bool(pragma) or "__builtin_constant_p" in operand.text


def _in_words(decision: ParsedDecision, operand: ConstantOperand) -> str:
    text, extent, value, reason, position = operand
    macro = None if position is None else decision.macros.get(position)
    what = f"`{text}` in `{macro}`" if macro else f"`{text}`"
    repetition = f"`{text}` (line {extent.line}) is never {str(not value).lower()}"
    why = reason.removeprefix(repetition) if reason.startswith(repetition) else f": {reason}"
    return f"{what} is always {str(value).lower()}{why}"
