"""The obligations of a Python function: of its decisions or paths, blocks and preconditions."""

import ast
from collections.abc import Iterator, Sequence

from casewright.coverage.generation.obligations import (
    CodeObligation,
    condition_obligations,
    label,
    path_obligations,
)
from casewright.coverage.items import CoverageItem, goal_of
from casewright.coverage.outline import ParsedScope
from casewright.coverage.paths import steps_in
from casewright.coverage.scoring.decisions import decision_scorers
from casewright.model.suites import Status
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.syntax.decisions import position
from casewright.sources.python.syntax.outline import Function, blocks_of
from casewright.sources.python.synthesis.subjects import Subject

_Obligations = Iterator[CodeObligation]


def obligations_of(
    parsed: PythonFile, subject: Subject, to_break: Sequence[ast.expr], *, paths: bool
) -> list[CodeObligation]:
    """The obligations of the criterion or of `paths`, and one for each conjunct `to_break`."""
    obligations: list[CodeObligation] = []
    for scope in subject.scopes:
        if paths:
            obligations += path_obligations(parsed, scope, nested=scope is not subject.scopes[0])
        else:
            scorers = sorted(decision_scorers(parsed, scope), key=lambda s: s.decision.extent)
            obligations += (o for scorer in scorers for o in condition_obligations(scorer))
            obligations += _block_obligations(parsed, scope, entry=not scorers)
    return [*obligations, *_invalid_input_obligations(subject, to_break)]


def _block_obligations(parsed: PythonFile, scope: ParsedScope, entry: bool) -> _Obligations:
    """That each block runs which no condition leads to: a `case`, an `except`, or the `entry`."""
    blocks: list[tuple[Sequence[ast.stmt], int, str]] = []
    if entry:
        blocks.append((scope.node.body, getattr(scope.node, "lineno", 1), f"`{scope.name}` runs"))
    for branch in (branch for step in steps_in(*scope.body.segments) for branch in step.branches):
        match branch.clause:
            case ast.match_case(pattern, None, body):
                blocks.append((body, pattern.lineno, f"`case {ast.unparse(pattern)}` matches"))
            case ast.ExceptHandler(kind, _, body) as handler:
                clause = f"except {ast.unparse(kind)}" if kind else "except"
                blocks.append((body, handler.lineno, f"`{clause}` catches"))
    for rest, line in _after_matches(scope.node.body):
        blocks.append((rest, rest[0].lineno, f"what follows the `match` of line {line} runs"))
    exclusions, prover = parsed.exclusions, parsed.prover(scope)
    for block, line, words in sorted(blocks, key=lambda block: block[1]):
        first = next(filter(parsed.counts, block), None)
        if not first:
            continue
        status, reason = Status.MISSING, None
        if exclusions.ran(parsed.statement_of[first]):
            status = Status.COVERED
        elif prover and (reason := prover.against_statement(first)):
            status = Status.INFEASIBLE
        elif pragma := exclusions.justifying(parsed.statement_of[first]):
            status, reason = Status.JUSTIFIED, pragma.reason
        name = "" if block is scope.node.body else label(words.rpartition(" ")[0])
        goal = goal_of(CoverageItem("statement", position(first)))
        yield CodeObligation(f"{line}.runs", f"line {line}: {words}", name, goal, status, reason)


def _after_matches(block: Sequence[ast.stmt]) -> Iterator[tuple[Sequence[ast.stmt], int]]:
    for at, node in enumerate(block, 1):
        if isinstance(node, ast.Match) and block[at:]:
            yield block[at:], node.lineno
        for inner in () if isinstance(node, Function | ast.ClassDef) else blocks_of(node):
            yield from _after_matches(inner)


def _invalid_input_obligations(subject: Subject, conjuncts: Sequence[ast.expr]) -> _Obligations:
    for at, text in enumerate(map(ast.unparse, conjuncts)):
        goal = goal_of(CoverageItem("broken", subject.name, str(at)))
        alone = goal_of(CoverageItem("broken", subject.name, f"{at}!"))
        words = f"the precondition `{text}` is broken"
        id, name = f"invalid{at + 1}", f"invalid_{label(text)}"
        yield CodeObligation(id, words, name, goal, Status.MISSING, preferred=alone)
