"""The obligations of a subject, each in terms of what calls must show to meet it."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casewright.coverage.outline import ParsedScope
from casewright.coverage.paths import steps_in
from casewright.coverage.scoring.decisions import DecisionScorer, decision_scorers
from casewright.coverage.scoring.paths import score_function
from casewright.model.suites import Status
from casewright.sources.python.decisions import position
from casewright.sources.python.outline import Function, blocks_of
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.synthesis.jobs import Item, Target
from casewright.sources.python.synthesis.subjects import Subject

_WORDS = {"==": "is", "!=": "is not", "<=": "at most", ">=": "at least", "<": "below", ">": "above"}
_WORDS |= {
    "+": "plus",
    "-": "minus",
    "*": "times",
    "//": "over",
    "/": "over",
    "%": "mod",
    "self.": "",
}
_SIGNS = re.compile("|".join(map(re.escape, _WORDS)))
_LONGEST_LABEL = 44


@dataclass(frozen=True, slots=True, eq=False)
class Aim:
    id: str
    text: str
    label: str
    need: Target
    status: Status
    """`missing` unless it is settled before any search."""
    reason: str | None = None
    better: Target = ()
    """A narrower need, to meet if that can be done."""


def aims_of(parsed: PythonFile, subject: Subject, *, paths: bool) -> list[Aim]:
    aims: list[Aim] = []
    for scope in subject.scopes:
        if paths:
            aims += _paths(parsed, scope, nested=scope is not subject.scopes[0])
        else:
            scorers = sorted(
                decision_scorers(parsed, scope), key=lambda scorer: scorer.decision.extent
            )
            aims += (aim for scorer in scorers for aim in _conditions(scorer))
            aims += _clauses(parsed, scope, entry=not scorers)
    return aims


def label(text: str) -> str:
    """Such as `speed_above_30`."""
    spelt = _SIGNS.sub(lambda sign: f" {_WORDS[sign[0]]} ", text)
    return "_".join(re.findall(r"[a-z0-9]+", spelt.lower()))[:_LONGEST_LABEL].strip("_")


def _one_of(*items: Item) -> Target:
    return [(frozenset(items),)]


def _conditions(scorer: DecisionScorer) -> Iterator[Aim]:
    decision = scorer.decision
    texts, (line, column, *_) = [text for text, _ in decision.conditions], decision.extent
    for obligation, (status, reason) in scorer.statuses.items():
        goal, sets = obligation.goal, scorer.criterion.options(obligation)
        need = [
            tuple(frozenset(Item("vector", decision.key, v) for v in side) for side in option)
            for option in sets
        ]
        words = re.sub(r"`c(\d+)`", lambda name: f"`{texts[int(name[1])]}`", goal.text)
        about = decision.text if obligation.pivot is None else texts[obligation.pivot]
        value = {"true": "_true" * (" " not in about), "false": "_false"}.get(
            goal.id.rpartition(".")[2], "_decides" * (obligation.pivot is not None)
        )
        text = f"line {line}: {words}" + (f", in `{decision.text}`" if "`" not in words else "")
        yield Aim(f"{line}:{column}.{goal.id}", text, label(about) + value, need, status, reason)


def _clauses(parsed: PythonFile, scope: ParsedScope, *, entry: bool) -> Iterator[Aim]:
    """What no condition leads to: a `case`, an `except`, or a function that has no decision."""
    blocks: list[tuple[Sequence[ast.stmt], int, str]] = []
    if entry:
        blocks.append((scope.node.body, getattr(scope.node, "lineno", 1), f"`{scope.name}` runs"))
    for branch in (branch for step in steps_in(*scope.body.segments) for branch in step.branches):
        match branch.clause:
            case ast.match_case(pattern, None, body):
                blocks.append((body, pattern.lineno, f"`case {ast.unparse(pattern)}` matches"))
            case ast.ExceptHandler(kind, _, body) as handler:
                blocks.append(
                    (
                        body,
                        handler.lineno,
                        f"`{f'except {ast.unparse(kind)}' if kind else 'except'}` catches",
                    )
                )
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
        need = _one_of(Item("statement", position(first)))
        yield Aim(f"{line}.runs", f"line {line}: {words}", name, need, status, reason)


def _after_matches(block: Sequence[ast.stmt]) -> Iterator[tuple[Sequence[ast.stmt], int]]:
    for at, node in enumerate(block, 1):
        if isinstance(node, ast.Match) and block[at:]:
            yield block[at:], node.lineno
        for inner in () if isinstance(node, Function | ast.ClassDef) else blocks_of(node):
            yield from _after_matches(inner)


def _paths(parsed: PythonFile, scope: ParsedScope, *, nested: bool) -> Iterator[Aim]:
    function = score_function(parsed, scope)
    for path in sorted(
        function.paths if function else (), key=lambda path: (path.lines[0].start, path.digits)
    ):
        region = path.region or (f"`{scope.name}`" if nested else "")
        id = f"{path.lines[0].start}.p{path.digits}"
        text = (f"in {region}, " if region else "") + (
            f"path `{path.digits}`: {path.text}" if path.digits else "the only path"
        )
        name = label(f"{region.removeprefix('the ')} path {path.digits}") if path.digits else ""
        yield Aim(
            id,
            text,
            name,
            _one_of(Item("path", path.segment, path.digits)),
            path.status,
            path.reason,
        )


def breaches(subject: Subject, conjuncts: Sequence[ast.expr]) -> Iterator[Aim]:
    for at, text in enumerate(map(ast.unparse, conjuncts)):
        first, alone = (_one_of(Item("broken", subject.name, f"{at}{mark}")) for mark in ("", "!"))
        words = f"the precondition `{text}` is broken"
        yield Aim(
            f"invalid{at + 1}", words, f"invalid_{label(text)}", first, Status.MISSING, better=alone
        )
