"""The JSON of measured coverage."""

from collections.abc import Iterable, Sequence

from casewright.model import coverage
from casewright.model.suites import Score, Status
from casewright.reports.coverage_phrases import Figure, vector_in_words
from casewright.reports.json.objects import Object, attributes, score_json


def _tally(statuses: Iterable[Status]) -> Object:
    every = list(statuses)
    spared = {str(kind): every.count(kind) for kind in (Status.JUSTIFIED, Status.INFEASIBLE)}
    return score_json(Score.of(every)) | spared


def _measure(files: Sequence[coverage.FileCoverage], measure: str) -> Object:
    """The figures of a measure. What was not measured at all has no percentage."""
    tally = _tally(status for file in files for status in file.statuses(measure))
    if not Figure.of(files, measure).is_partial:
        return tally
    return tally | {"incomplete": True} | ({} if tally["total"] else {"percent": None})


def totals_json(files: Sequence[coverage.FileCoverage]) -> Object:
    totals = {measure: _measure(files, measure) for measure in coverage.ALL_MEASURES}
    obligations = Score.sum(decision.obligations for file in files for decision in file.decisions)
    percent = {"percent": None} if totals["conditions"]["percent"] is None else {}
    return totals | {"obligations": score_json(obligations) | percent}


def file_json(file: coverage.FileCoverage) -> Object:
    def lines(status: Status) -> set[int]:
        return {s.lines.start for s in file.statements if s.status == status}

    def reasons(status: Status) -> list[Object]:
        having = (statement for statement in file.statements if statement.status == status)
        return [{"line": statement.lines.start, "reason": statement.reason} for statement in having]

    return {
        **attributes(file, "path", "stale", "language"),
        "imported": file.imported and file.imported._asdict(),
        "unmeasured": [
            {"function": code.function or None, "line": code.lines.start, "reason": code.reason}
            for code in file.unmeasured
        ],
        "totals": totals_json([file]),
        "statements": {
            "covered": sorted(lines(Status.COVERED) - lines(Status.MISSING)),
            "missing": sorted(lines(Status.MISSING)),
            "justified": reasons(Status.JUSTIFIED),
            "infeasible": reasons(Status.INFEASIBLE),
            "excluded": sorted({span.start for span in file.excluded}),
        },
        "decisions": [_decision_coverage(decision, file) for decision in file.decisions],
        "cases": [
            attributes(case.extent, "line", "column")
            | attributes(case, "text", "switch", "switch_line", "implicit", "status", "reason")
            | {"form": case.form or None}
            for case in file.cases
        ],
        "functions": [_function_coverage(function, file) for function in file.functions],
    }


def _decision_coverage(decision: coverage.DecisionCoverage, file: coverage.FileCoverage) -> Object:
    def under(name: str, index: int) -> Object | None:
        statuses, gaps = decision.criteria[name]
        return (
            None
            if file.lacks(name)
            else {"status": statuses[index], "missing": wanted(index, gaps)}
        )

    def wanted(
        condition: int | None, gaps: Sequence[coverage.WantedVector] = decision.wanted
    ) -> list[Object]:
        vectors = (gap.vector for gap in gaps if gap.condition == condition)
        return [{"vector": v, "text": vector_in_words(v, decision, condition)} for v in vectors]

    return {
        **attributes(decision.extent, "line", "column"),
        **attributes(decision, "text", "expansion", "reason"),
        "form": decision.form or None,
        "seen": [*decision.seen],
        "has_vectors": decision.evaluated is None,
        "contexts": {vector: tests for vector, tests in decision.seen.items() if tests},
        "outcomes": {str(value).lower(): status for value, status in decision.outcomes.items()},
        "missing": wanted(None),
        "conditions": [
            attributes(condition, "text", "status", "reason", "macro")
            | attributes(condition.extent, "line", "column")
            | {"missing": wanted(index)}
            | {name: under(name, index) for name in decision.criteria}
            for index, condition in enumerate(decision.conditions)
        ],
    }


def _function_coverage(function: coverage.FunctionCoverage, file: coverage.FileCoverage) -> Object:
    def having(status: Status, *keys: str) -> list[Object]:
        paths = (path for path in function.paths if path.status == status)
        return [attributes(path, "digits", "region", "text", *keys) for path in paths]

    paths = score_json(function.score) | {
        "uncut": function.uncut,
        "missing": having(Status.MISSING),
        "justified": having(Status.JUSTIFIED, "reason"),
        "infeasible": having(Status.INFEASIBLE, "reason"),
        "ran": having(Status.COVERED),
    }
    if file.lacks("paths"):
        paths |= {"percent": None, "incomplete": True}
    facts = {
        "line": function.lines.start,
        "entered": function.entered,
        "form": function.form or None,
    }
    return {"name": function.name, **facts, "paths": paths}
