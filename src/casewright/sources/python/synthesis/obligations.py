"""The obligations of a function, each with the coverage that calls must reach to meet it."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, goal_of
from casewright.coverage.outline import ParsedScope
from casewright.coverage.paths import steps_in
from casewright.coverage.scoring.decisions import DecisionScorer, decision_scorers
from casewright.coverage.scoring.paths import score_function
from casewright.model.suites import Status
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.syntax.decisions import DecisionSite, position
from casewright.sources.python.syntax.outline import Function, blocks_of
from casewright.sources.python.synthesis.jobs import CodeMutant
from casewright.sources.python.synthesis.subjects import Subject

_WORDS = {"==": "is", "!=": "is not", "<=": "at most", ">=": "at least", "<": "below", ">": "above"}
_WORDS |= {"+": "plus", "-": "minus", "*": "times", "//": "over", "/": "over", "%": "mod"}
_WORDS["self."] = ""
_SIGNS = re.compile("|".join(map(re.escape, _WORDS)))
_LONGEST_LABEL = 44


@dataclass(frozen=True, slots=True, eq=False)
class CodeObligation:
    id: str
    text: str
    label: str
    goal: CoverageGoal
    status: Status
    """`missing` unless it is settled before any search."""
    reason: str | None = None
    preferred: CoverageGoal = ()
    """A narrower goal, to meet if that can be done."""
    condition: tuple[DecisionSite, int | None] | None = None
    """Its decision, and the number of its condition unless it is about the whole decision."""
    negation: CodeMutant | None = None
    """The mutant that its tests have to detect."""


_Obligations = Iterator[CodeObligation]


def obligations_of(
    parsed: PythonFile, subject: Subject, to_break: Sequence[ast.expr], *, paths: bool
) -> list[CodeObligation]:
    """The obligations of the criterion or of `paths`, and one for each conjunct `to_break`."""
    obligations: list[CodeObligation] = []
    for scope in subject.scopes:
        if paths:
            obligations += _path_obligations(parsed, scope, nested=scope is not subject.scopes[0])
        else:
            scorers = sorted(decision_scorers(parsed, scope), key=lambda s: s.decision.extent)
            obligations += (o for scorer in scorers for o in _condition_obligations(scorer))
            obligations += _block_obligations(parsed, scope, entry=not scorers)
    return [*obligations, *_invalid_input_obligations(subject, to_break)]


def label(text: str) -> str:
    """A text as part of a test's name, such as `speed_above_30` for `speed > 30`."""
    spelt = _SIGNS.sub(lambda sign: f" {_WORDS[sign[0]]} ", text)
    whole = "_".join(re.findall(r"[a-z0-9]+", spelt.lower()))
    return f"{whole}_"[: _LONGEST_LABEL + 1].rpartition("_")[0] or whole[:_LONGEST_LABEL]


def _condition_obligations(scorer: DecisionScorer) -> _Obligations:
    decision = scorer.decision
    texts, (line, column, *_) = [text for text, _ in decision.conditions], decision.extent

    def items(vectors: Iterable[str]) -> Coverage:
        return frozenset(CoverageItem("vector", decision.key, vector) for vector in vectors)

    for obligation, (status, reason) in scorer.statuses.items():
        goal, sets = obligation.goal, scorer.criterion.options(obligation)
        options = [tuple(map(items, option)) for option in sets]
        words = re.sub(r"`c(\d+)`", lambda name: f"`{texts[int(name[1])]}`", goal.text)
        about = decision.text if obligation.pivot is None else texts[obligation.pivot]
        default = "_decides" * (obligation.pivot is not None)
        suffixes = {"true": "_true" * (" " not in about), "false": "_false"}
        name = label(about) + suffixes.get(goal.id.rpartition(".")[2], default)
        text = f"line {line}: {words}" + (f", in `{decision.text}`" if "`" not in words else "")
        id, condition = f"{line}:{column}.{goal.id}", (decision.node, obligation.pivot)
        yield CodeObligation(id, text, name, options, status, reason, condition=condition)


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


def _path_obligations(parsed: PythonFile, scope: ParsedScope, *, nested: bool) -> _Obligations:
    function = score_function(parsed, scope)
    paths = function.paths if function else ()
    for path in sorted(paths, key=lambda path: (path.lines[0].start, path.digits)):
        region = path.region or (f"`{scope.name}`" if nested else "")
        id = f"{path.lines[0].start}.p{path.digits}"
        words = f"path `{path.digits}`: {path.text}" if path.digits else "the only path"
        text = f"in {region}, {words}" if region else words
        name = label(f"{region.removeprefix('the ')} path {path.digits}") if path.digits else ""
        goal = goal_of(CoverageItem("path", path.segment, path.digits))
        yield CodeObligation(id, text, name, goal, path.status, path.reason)


def _invalid_input_obligations(subject: Subject, conjuncts: Sequence[ast.expr]) -> _Obligations:
    for at, text in enumerate(map(ast.unparse, conjuncts)):
        goal = goal_of(CoverageItem("broken", subject.name, str(at)))
        alone = goal_of(CoverageItem("broken", subject.name, f"{at}!"))
        words = f"the precondition `{text}` is broken"
        id, name = f"invalid{at + 1}", f"invalid_{label(text)}"
        yield CodeObligation(id, words, name, goal, Status.MISSING, preferred=alone)
