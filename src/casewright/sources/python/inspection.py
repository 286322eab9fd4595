"""`check` and `explain` for one Python function. Neither runs the code."""

import ast
from collections.abc import Iterator

from casewright.coverage.outline import ParsedScope
from casewright.coverage.scoring.decisions import decision_scorers
from casewright.coverage.scoring.paths import score_function
from casewright.model.explanations import DecisionExplanation, FunctionExplanation
from casewright.model.findings import Finding
from casewright.sources.base.dead_conditions import decision_faults
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.syntax.outline import Function, blocks_of, is_silent


def check_function(file: PythonFile, scope: ParsedScope) -> list[Finding]:
    """A function's dead code and conditions. A cause is reported once, not for all its effects."""
    prover, exclusions, findings = file.prover(scope), file.exclusions, []
    assert prover

    def report(code: str, line: int, message: str, *, error: bool = False) -> None:
        findings.append(
            Finding(
                code=code,
                severity="error" if error else "warning",
                subject=scope.name,
                message=message,
                place=file.place(line),
            )
        )

    def visit(block: list[ast.stmt], is_switched: bool = False) -> Iterator[ast.stmt]:
        """The statements that are not proved dead."""
        counted = [node for node in block if file.counts(node)]
        for index, node in enumerate(counted):
            if why := prover.against_statement(node):
                if not exclusions.justifying(file.statement_of[node]):
                    switched = is_switched or prover.rests_on_constants(node)
                    error = not switched and not all(map(_is_defensive, counted[index:]))
                    report("unreachable", node.lineno, f"this can never run: {why}", error=error)
                return
            yield node
            for inner in _blocks(node):
                yield from visit(inner, is_switched or _has_switch(node))

    live = set(visit(scope.node.body))
    for scorer in decision_scorers(file, scope):
        decision, statement = scorer.decision, scorer.decision.statement
        starts = (block[0] for block in _blocks(statement.node) if decision.is_statement_test)
        explained = any(first not in live and not is_silent(first) for first in starts)
        if statement.node in live and not explained and not exclusions.justifying(statement):
            for code, message in decision_faults(scorer):
                report(code, decision.node.node.lineno, message)
    if prover.undecided:
        message = "some question about its conditions was not settled in time"
        report("undecided", scope.lines.start, message)
    return sorted(findings, key=lambda finding: finding.place.line or 0)


def _blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    return [] if isinstance(node, Function | ast.ClassDef) else blocks_of(node)


def _has_switch(node: ast.stmt) -> bool:
    """Whether a constant switches its test on or off, as in `if 0 and ready`."""
    operands = getattr(getattr(node, "test", None), "values", ())
    return any(isinstance(operand, ast.Constant) for operand in operands)


def _is_defensive(node: ast.stmt) -> bool:
    """Whether it is there in case the impossible happens, or only to make a generator."""
    match node:
        case ast.Return(None | ast.Constant(None)) | ast.Expr(ast.Yield(None)):
            return True
        case ast.Expr() | ast.Return():
            return "assert_never" in ast.unparse(node)
    return isinstance(node, ast.Raise | ast.Assert | ast.Pass)


def explain_function(file: PythonFile, scope: ParsedScope) -> FunctionExplanation | None:
    """A function's decisions and paths, or None if it is a stub or is excluded."""
    function, prover = score_function(file, scope), file.prover(scope)
    if not function or not prover:
        return None
    decisions = (scorer.decision for scorer in decision_scorers(file, scope))
    reaches = (DecisionExplanation(d.text, d.extent, *prover.reaching(d.node)) for d in decisions)
    return FunctionExplanation(
        name=scope.name,
        place=file.place(scope.lines.start),
        decisions=tuple(sorted(reaches, key=lambda reach: reach.extent)),
        paths=tuple(sorted(function.paths, key=lambda path: (path.lines[0].start, path.digits))),
        uncut=function.uncut,
    )
