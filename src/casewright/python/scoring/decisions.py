"""The coverage of each decision in a file."""

import ast
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from casewright.core.coverage import ConditionCoverage, DecisionCoverage, Extent
from casewright.core.suites import Status
from casewright.python.clauses import readable_clauses
from casewright.python.decisions import Shape, Site
from casewright.python.outline import Scope, header_lines
from casewright.python.paths import Step, Way, steps_in
from casewright.python.recording.facts import Facts
from casewright.python.scoring.pragmas import Pragma
from casewright.python.scoring.text import Text
from casewright.python.scoring.verdicts import SHORT_CIRCUIT, Judge
from casewright.python.scoring.waivers import Waivers

NESTED = "its value is tested a second time, and a probe could change how often"
_RULED_OUT = "the form of the decision rules it out"


@dataclass(frozen=True)
class Standard:
    """How the decisions of one report are scored."""

    criterion: str
    options: Set[str]
    """What the runs recorded."""
    judges: dict[tuple[Shape, tuple[int, ...]], Judge] = field(default_factory=dict)

    def judge(self, shape: Shape, clauses: tuple[int, ...]) -> Judge:
        if (shape, clauses) not in self.judges:
            self.judges[shape, clauses] = Judge(shape, clauses, self.criterion)
        return self.judges[shape, clauses]


def counted_sites(scope: Scope, waivers: Waivers) -> Iterator[tuple[Site, Pragma | None]]:
    """Each with the pragma that justifies one of its outcomes, and so all its conditions."""
    ways = _ways_by_test(scope) if waivers else {}
    for site in (each for each in scope.sites if each.statement not in waivers.excluded):
        if not waivers:
            yield site, None
            continue
        own, lines = ways.get(site.node, []), _lines(site)
        if not waivers.on(lines, "no branch") and not any(
            waivers.excludes_way(*each) for each in own
        ):
            pragmas = (waivers.justifying_way(*each) for each in own)
            yield site, waivers.blanket.get(site.statement) or next(filter(None, pragmas), None)


def _ways_by_test(scope: Scope) -> dict[ast.expr, list[tuple[Step, Way]]]:
    ways = {}
    for step in steps_in(*scope.body.segments):
        if step.test:
            ways[step.test.node] = [(step, way) for way in step.ways]
        for way in step.ways:
            if isinstance(way.clause, ast.match_case) and way.clause.guard:
                ways[way.clause.guard] = [(step, way)]
    return ways


def _lines(site: Site) -> range:
    """Where a pragma about the decision may stand."""
    header, node = header_lines(site.statement), site.setting.string or site.node
    return header if node.lineno in header else range(node.lineno, (node.end_lineno or 0) + 1)


def score_decision(
    site: Site,
    blanket: Pragma | None,
    scope: Scope,
    facts: Facts,
    text: Text,
    waivers: Waivers,
    standard: Standard,
) -> DecisionCoverage:
    places = [text.locate(site, leaf) for leaf in site.conditions]
    seen = {v: tuple(sorted(tests)) for v, tests in sorted(facts.vectors.get(site.key, {}).items())}
    whole = standard.criterion not in SHORT_CIRCUIT
    tests = readable_clauses(site, scope) if whole else None
    clauses = [repr(each) for each in tests or range(len(places))]
    judge = standard.judge(site.shape, tuple(map(clauses.index, clauses)))
    verdict = judge.verdict(
        frozenset(seen), frozenset(facts.clauses.get(site.key, ()) if tests else ())
    )

    if scope.compiled or not site.measurable:
        obstacle = f"not measured: {'numba compiles it' if scope.compiled else NESTED}"
    elif any("?" in each for each in seen):
        obstacle = (
            f"`{places[-1][0]}` is not observable: its truth would take a call of its own code"
        )
    elif whole and len(places) > 1 and not tests:
        obstacle = "skipped values cannot be read: a condition is more than a plain comparison"
    elif whole and tests and seen and "clauses" not in standard.options:
        obstacle = "skipped values were not recorded: run with --clauses or --mcdc-clauses"
    elif whole and tests and seen and site.key not in facts.clauses:
        obstacle = "skipped values could not be read: they were not built-in values"
    else:
        obstacle = None

    pragmas = _justifying(site, [extent for _, extent in places], waivers)
    conditions = []
    for (words, extent), (status, shown), own in zip(
        places, verdict.conditions, pragmas, strict=True
    ):
        reason = {Status.MISSING: obstacle, Status.INFEASIBLE: _RULED_OUT}.get(status)
        if status == Status.MISSING and (pragma := own or blanket):
            status, reason = Status.JUSTIFIED, waivers.use(pragma)
        conditions.append(
            ConditionCoverage(text=words, extent=extent, status=status, shown=shown, reason=reason)
        )
    justified = [at for at, each in enumerate(conditions) if each.status == Status.JUSTIFIED]
    spared = justified and all(each.status != Status.MISSING for each in conditions)
    words, extent = text.locate(site)
    return DecisionCoverage(
        text=words,
        extent=extent,
        seen=seen,
        outcomes={
            v: Status.JUSTIFIED if spared and s == Status.MISSING else s
            for v, s in verdict.outcomes.items()
        },
        conditions=tuple(conditions),
        wanted=()
        if spared
        else tuple(each for each in verdict.wanted if each.condition not in justified),
        obligations=verdict.score(justified),
    )


def _justifying(site: Site, extents: list[Extent], waivers: Waivers) -> list[Pragma | None]:
    """A pragma is for the conditions on its line; or for all, if the line has none."""
    if not waivers:
        return [None] * len(extents)
    is_test = getattr(site.statement, "test", None) is site.node
    shared = waivers.on_statement(site.statement) if is_test else None
    return [waivers.on(each.lines, "justify") or shared for each in extents]
