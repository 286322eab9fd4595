"""The result as one JSON object; docs/output.md lists the keys."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from fractions import Fraction

from casewright.core.diagnostics import Diagnostic, Place
from casewright.core.values import (
    Character,
    MapValue,
    Mark,
    Record,
    SeqValue,
    SetValue,
    Value,
    show_value,
)
from casewright.core.version import VERSION
from casewright.model.coverage import (
    MEASURES,
    DecisionCoverage,
    FileCoverage,
    FunctionCoverage,
    PathCoverage,
)
from casewright.model.decisions import Decision
from casewright.model.explanations import Explanation, FunctionExplanation
from casewright.model.findings import Finding
from casewright.model.processes import Process, plain_name
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case, Score, Status, Suite, mutation_score
from casewright.reports.json.designs import (
    Object,
    described,
    diagram_verdict_of,
    step_of,
    trace_of,
    verdict_of,
)
from casewright.reports.python_code import Printer
from casewright.reports.words import vector_in_words

FORMAT = 1


def render(result: Result, options: ReportOptions) -> bytes:
    document: Object = {
        "format": FORMAT,
        "version": VERSION,
        "settings": result.settings,
        "checksums": result.checksums,
        "diagnostics": [_diagnostic(diagnostic) for diagnostic in result.diagnostics],
        "findings": [_finding(finding) for finding in result.findings],
    }
    match result.command:
        case "check":
            document["properties"] = [*map(verdict_of, result.properties)]
            document["messages"] = [
                {"diagram": message.diagram, "message": message.message, "fate": message.fate}
                for message in result.messages
            ]
            document["sequence_diagrams"] = [*map(diagram_verdict_of, result.sequence_diagrams)]
        case "explain":
            document["explanations"] = [
                _explanation(explanation) for explanation in result.explanations
            ]
            document["functions"] = [_explained(function) for function in result.functions]
            document["processes"] = [_process(process) for process in result.processes]
        case "report":
            document["files"] = [_file(file) for file in result.files]
            document["totals"] = _totals(result.files)
        case "assess":
            document["score"] = _score(result.score)
            document["redundant"] = [{"id": id, **_place(place)} for id, place in result.redundant]
    if result.design and result.command in ("explain", "export"):
        document |= described(result.design)
    if result.command in ("generate", "assess"):
        document["suites"] = [_suite(suite, result) for suite in result.suites]
    return dumps(document)


def dumps(document: Object, indent: int | None = None) -> bytes:
    text = json.dumps(document, ensure_ascii=False, indent=indent, default=as_json)
    return f"{text}\n".encode(errors="backslashreplace")


def as_json(value: Value) -> object:
    """One level of a value, as JSON has it."""
    match value:
        case Fraction():
            return _real(value)
        case Mark():
            return None if value is Mark.NIL else value.value
        case Character(code):
            return chr(code)
        case SeqValue(is_text=True):
            return value.text
        case MapValue():
            return value.pairs
        case Record() if value.fields:
            return dict(zip(value.fields, value.items, strict=True))
        case SetValue() | SeqValue() | Record():
            return value.items
    return str(value) if isinstance(value, str) else value


def _real(number: Fraction) -> float | str:
    """A real that a float would change is given as a string of its digits."""
    return float(number) if Fraction(repr(float(number))) == number else show_value(number)


def _keys(item: object, *names: str) -> Object:
    return {name: getattr(item, name) for name in names}


def _place(place: Place) -> Object:
    return _keys(place, "file", "line", "column", "sheet", "cell")


def _diagnostic(diagnostic: Diagnostic) -> Object:
    said = _keys(diagnostic, "severity", "code", "message") | {"hint": diagnostic.hint or None}
    return said | _place(diagnostic.place)


def _finding(finding: Finding) -> Object:
    said = _keys(finding, "code", "severity", "subject", "message", "witness", "simpler", "fix")
    return said | _place(finding.place) | (trace_of(finding.trace) if finding.trace else {})


def _score(score: Score) -> Object:
    return {
        "total": score.total,
        "covered": score.covered,
        "percent": score.rounded if score.total else None,
    }


def _decision(decision: Decision) -> Object:
    return {
        "subject": decision.subject,
        "predicate": decision.text,
        **_keys(decision, "action", "group", "attributes"),
        "variables": [
            {
                "name": plain_name(variable.name),
                "type": str(variable.type),
                "inferred": variable.inferred,
            }
            for variable in decision.variables
        ],
        "assumptions": decision.assumed,
    }


def _process(process: Process) -> Object:
    return {
        **_keys(process, "name", "module", "subject", "readable"),
        **_place(process.decision.place),
        "inputs": [{"name": plain_name(e.name), "type": str(e.type)} for e in process.inputs],
        "outputs": [{"name": e.name, "type": str(e.type)} for e in process.outputs],
        "assumptions": [
            assumption.text for assumption in process.decision.assumptions if assumption.shared
        ],
        "pre": process.show(process.pre),
        "scenarios": [
            {
                "number": scenario.number,
                "guard": process.show(scenario.guard),
                "defines": process.show(scenario.defines),
                "line": scenario.place.line,
            }
            for scenario in process.scenarios
        ],
    }


def _case(case: Case, suite: Suite, *, sequence: bool) -> Object:
    if sequence:
        return _keys(case, "id", "covers", "given", "counts") | {
            "steps": [*map(step_of, case.steps)]
        }
    if suite.process:
        own = ("id", "scenario", "inputs", "expected", "open", "oracle", "verdict")
        return _keys(case, *own, "covers", "given", "counts")
    shown = _keys(
        case, "id", "inputs", "expected", "vector", "constraint", "covers", "given", "counts"
    )
    return shown | ({"call": Printer([case.script]).summary(case.script)} if case.script else {})


def _suite(suite: Suite, result: Result) -> Object:
    sequences, scored = result.traits.case_form == "sequence", result.command == "assess"
    obligation = ("id", "text", "status", "cases", "reason", "suggested")
    described = _decision(suite.decision) | {
        **_keys(suite, "criterion", "conditions", "notes", "lower_bound"),
        "minimal": None if scored else suite.minimal,
        "kept": sum(case.given for case in suite.cases),
        "score": _score(suite.score),
        "cases": [_case(case, suite, sequence=sequences) for case in suite.cases],
        "additions": [_case(case, suite, sequence=sequences) for case in suite.additions],
        "obligations": [_keys(each, *obligation) for each in suite.obligations],
    }
    if suite.process:
        described["scenarios"] = _process(suite.process)["scenarios"]
    if suite.mutants is not None:
        mutant = ("id", "kind", "text", "status", "detected_by", "witness")
        described["faults"] = {
            "score": _score(mutation_score(suite.mutants)),
            "mutants": [_keys(each, *mutant) for each in suite.mutants],
            "lost_without": {id: [m.id for m in lost] for id, lost in suite.lost_without().items()},
        }
    return described


def _explanation(explanation: Explanation) -> Object:
    map = explanation.map
    return _decision(explanation.decision) | {
        **_keys(explanation, "labels", "clauses", "determines", "dnf", "negation", "remarks"),
        **_keys(explanation, "method", "notes"),
        "table": [asdict(row) for row in explanation.table],
        "implicants": [asdict(implicant) for implicant in explanation.implicants],
        "tree": [asdict(node) for node in explanation.tree],
        "map": map and _keys(map, "rows", "columns"),
    }


def _explained(function: FunctionExplanation) -> Object:
    return {
        **_keys(function, "name", "uncut"),
        **_place(function.place),
        "decisions": [
            _keys(d.extent, "line", "column") | _keys(d, "text", "in_inputs", "reached")
            for d in function.decisions
        ],
        "paths": [
            _keys(path, "digits", "region", "text") | _proof(path) for path in function.paths
        ],
    }


def _proof(path: PathCoverage) -> Object:
    """Without a run, a path that is not infeasible has no status."""
    proved = path.status == Status.INFEASIBLE
    return _keys(path, "status", "reason") if proved else {"status": None, "reason": None}


def _tally(statuses: Iterable[Status]) -> Object:
    every = list(statuses)
    spared = {str(each): every.count(each) for each in (Status.JUSTIFIED, Status.INFEASIBLE)}
    return _score(Score.of(every)) | spared


def _totals(files: Sequence[FileCoverage]) -> Object:
    totals = {m: _tally(each for file in files for each in file.statuses(m)) for m in MEASURES}
    obligations = Score.sum(decision.obligations for file in files for decision in file.decisions)
    return totals | {"obligations": _score(obligations)}


def _file(file: FileCoverage) -> Object:
    def lines(status: Status) -> list[int]:
        return sorted(
            {statement.lines.start for statement in file.statements if statement.status == status}
        )

    justified = (statement for statement in file.statements if statement.status == Status.JUSTIFIED)
    return {
        **_keys(file, "path", "stale"),
        "totals": _totals([file]),
        "statements": {
            "covered": lines(Status.COVERED),
            "missing": lines(Status.MISSING),
            "justified": [{"line": each.lines.start, "reason": each.reason} for each in justified],
            "excluded": sorted({each.start for each in file.excluded}),
        },
        "decisions": [_measured(decision) for decision in file.decisions],
        "functions": [_function(function) for function in file.functions],
    }


def _measured(decision: DecisionCoverage) -> Object:
    def wanted(condition: int | None) -> list[Object]:
        own = (each.vector for each in decision.wanted if each.condition == condition)
        return [{"vector": v, "text": vector_in_words(v, decision, condition)} for v in own]

    return {
        **_keys(decision.extent, "line", "column"),
        "text": decision.text,
        "seen": [*decision.seen],
        "contexts": {vector: tests for vector, tests in decision.seen.items() if tests},
        "outcomes": {str(value).lower(): status for value, status in decision.outcomes.items()},
        "missing": wanted(None),
        "conditions": [
            _keys(each, "text", "status", "reason")
            | _keys(each.extent, "line", "column")
            | {"missing": wanted(at)}
            for at, each in enumerate(decision.conditions)
        ],
    }


def _function(function: FunctionCoverage) -> Object:
    def having(status: Status, *keys: str) -> list[Object]:
        paths = (path for path in function.paths if path.status == status)
        return [_keys(path, "digits", "region", "text", *keys) for path in paths]

    paths = _score(function.score) | {
        "uncut": function.uncut,
        "missing": having(Status.MISSING),
        "justified": having(Status.JUSTIFIED, "reason"),
        "infeasible": having(Status.INFEASIBLE, "reason"),
        "ran": having(Status.COVERED),
    }
    return {"name": function.name, "line": function.lines.start, "paths": paths}
