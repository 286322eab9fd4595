"""The obligations of a function, each with the coverage that calls must reach to meet it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from casewright.coverage.generation.mutants import CodeMutant
from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, goal_of
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ParsedFile
from casewright.coverage.paths import SyntaxNode
from casewright.coverage.scoring.decisions import DecisionScorer
from casewright.coverage.scoring.paths import score_function
from casewright.model.suites import Status

_WORDS = {"==": "is", "!=": "is not", "<=": "at most", ">=": "at least", "<": "below", ">": "above"}
_WORDS |= {"+": "plus", "-": "minus", "*": "times", "//": "over", "/": "over", "%": "mod"}
_WORDS |= {"self.": "", "->": "", "&&": "and", "||": "or", "<<": "", ">>": ""}
_SIGNS = re.compile("|".join(map(re.escape, sorted(_WORDS, key=len, reverse=True))))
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
    condition: tuple[SyntaxNode, int | None] | None = None
    """Its decision, and the number of its condition unless it is about the whole decision."""
    negation: CodeMutant | None = None
    """The mutant that its tests have to detect."""


def label(text: str) -> str:
    """A text as part of a test's name, such as `speed_above_30` for `speed > 30`."""
    spelt = _SIGNS.sub(
        lambda sign: f" {_WORDS[sign[0]]} ", re.sub(r"(?<![\w}])!(?=[\w(*])", "not ", text)
    )
    whole = "_".join(re.findall(r"[a-z0-9]+", spelt.lower()))
    return f"{whole}_"[: _LONGEST_LABEL + 1].rpartition("_")[0] or whole[:_LONGEST_LABEL]


def condition_obligations(scorer: DecisionScorer) -> Iterator[CodeObligation]:
    """What the criterion asks of one decision."""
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


def path_obligations(
    parsed: ParsedFile, scope: ParsedScope, *, nested: bool = False
) -> Iterator[CodeObligation]:
    """One for each path of a scope, which may be `nested` in the subject."""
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
