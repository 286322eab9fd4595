"""`check` and `explain` for Python. Neither runs the code."""

import ast
from collections.abc import Iterator

from casewright.model.explanations import FunctionExplanation, Reach
from casewright.model.results import Finding
from casewright.model.suites import Status
from casewright.sources.python.outline import Function, Scope, blocks_of, is_silent
from casewright.sources.python.proving import Prover
from casewright.sources.python.scoring.decisions import Hearing, hearings
from casewright.sources.python.scoring.functions import score_function
from casewright.sources.python.scoring.survey import Survey


def check_function(survey: Survey, scope: Scope) -> list[Finding]:
    """Each cause is reported once, and not again for all that it makes dead."""
    prover, findings = survey.prover(scope), []
    assert prover

    def report(code: str, node: ast.AST, message: str, *, error: bool = False) -> None:
        findings.append(
            Finding(
                code=code,
                severity="error" if error else "warning",
                subject=scope.name,
                message=message,
                place=survey.place(node),
            )
        )

    def visit(block: list[ast.stmt], is_switched: bool = False) -> Iterator[ast.stmt]:
        """The statements that are not proved dead."""
        counted = [
            each for each in block if not is_silent(each) and each not in survey.waivers.excluded
        ]
        for node in counted:
            if why := prover.against_statement(node):
                if not survey.waivers.justifying(node):
                    rest = counted[counted.index(node) :]
                    switched = is_switched or prover.rests_on_constants(node)
                    harmless = switched or all(map(_is_defensive, rest))
                    report("unreachable", node, f"this can never run: {why}", error=not harmless)
                return
            yield node
            for inner in _blocks(node):
                yield from visit(inner, is_switched or _has_switch(node))

    live = set(visit(scope.node.body))
    for hearing in (each for each in hearings(survey, scope) if each.site.statement in live):
        statement = hearing.site.statement
        explained = hearing.site.governs and any(
            block[0] not in live and not is_silent(block[0]) for block in _blocks(statement)
        )
        for code, message in (
            () if explained or survey.waivers.justifying(statement) else _dead(hearing)
        ):
            report(code, hearing.site.node, message)
    if prover.undecided:
        report(
            "undecided", scope.node, "some question about its conditions was not settled in time"
        )
    return sorted(findings, key=lambda each: each.place.line or 0)


def _blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    return [] if isinstance(node, Function | ast.ClassDef) else blocks_of(node)


def _has_switch(node: ast.stmt) -> bool:
    """As in `if 0 and ready`."""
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


def _dead(hearing: Hearing) -> Iterator[tuple[str, str]]:
    if not hearing.judge.complete:
        yield "undecided", "this decision can be evaluated in too many ways to check; split it"
    for value, rule in hearing.judge.outcomes.items():
        if (ruling := hearing.ruling(rule)).status == Status.INFEASIBLE:
            yield (
                "constant",
                f"`{hearing.text}` is always {str(not value).lower()}: {ruling.reason}",
            )
            return
    for condition in hearing.coverage().conditions:
        own = [
            r
            for rule, r in hearing.rulings.items()
            if hearing.conditions[rule.about[0]][1] == condition.extent
        ]
        if why := next((r.reason for r in own if r.status == Status.INFEASIBLE), None):
            yield "dead", f"`{condition.text}` cannot matter in `{hearing.text}`: {why}"


def explain_function(survey: Survey, scope: Scope) -> FunctionExplanation | None:
    function, prover = score_function(survey, scope), survey.prover(scope)
    if not function or not prover:
        return None
    reaches = (_reach(each, prover) for each in hearings(survey, scope))
    return FunctionExplanation(
        name=scope.name,
        place=survey.place(scope.node),
        decisions=tuple(sorted(reaches, key=lambda each: each.extent)),
        paths=tuple(sorted(function.paths, key=lambda each: (each.lines[0].start, each.digits))),
        uncut=function.uncut,
    )


def _reach(hearing: Hearing, prover: Prover) -> Reach:
    return Reach(hearing.text, hearing.extent, *prover.reaching(hearing.site))
