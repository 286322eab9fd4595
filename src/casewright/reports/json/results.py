"""The result as one JSON object; docs/output.md lists the keys."""

from __future__ import annotations

import json
from collections.abc import Set
from dataclasses import asdict
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING

from casewright.core import values
from casewright.core.version import VERSION
from casewright.model.processes import Process, plain_name
from casewright.model.suites import Case, Obligation, Status, Suite, mutation_score
from casewright.reports.json.objects import Object, attributes, score_json
from casewright.reports.outputs import outputs_of

if TYPE_CHECKING:
    from casewright.core.diagnostics import Diagnostic, Place
    from casewright.core.types import Variable
    from casewright.model.c_sources import CTest
    from casewright.model.call_scripts import Script
    from casewright.model.coverage import PathCoverage
    from casewright.model.decisions import Decision
    from casewright.model.explanations import Explanation, FunctionExplanation
    from casewright.model.findings import Finding
    from casewright.model.report_options import ReportOptions
    from casewright.model.result import Result
    from casewright.model.rule_groups import RuleGroup

FORMAT = 1


def render(result: Result, options: ReportOptions) -> bytes:
    rules = {rule.subject for group in result.groups for rule in group.every_rule}
    document: Object = {
        "format": FORMAT,
        "version": VERSION,
        "settings": result.settings,
        "checksums": result.checksums,
        "diagnostics": [_diagnostic(diagnostic) for diagnostic in result.diagnostics],
        "findings": [_finding(finding, rules) for finding in result.findings],
    }
    if result.groups and result.command in ("check", "explain"):
        document["groups"] = [{"name": group.name} | _group(group) for group in result.groups]
    match result.command:
        case "check":
            from casewright.reports.json.statecharts import diagram_verdict_json, verdict_json

            document["properties"] = [*map(verdict_json, result.properties)]
            keys = ("diagram", "message", "fate")
            document["messages"] = [attributes(message, *keys) for message in result.messages]
            document["sequence_diagrams"] = [*map(diagram_verdict_json, result.sequence_diagrams)]
        case "explain":
            document["explanations"] = [*map(_explanation, result.explanations)]
            document["functions"] = [*map(_explained_function, result.functions)]
            document["processes"] = [_process(process) for process in result.processes]
        case "report":
            from casewright.reports.json.coverage import file_json, totals_json

            document["files"] = [*map(file_json, result.files)]
            document["totals"] = totals_json(result.files)
        case "assess":
            document["score"] = score_json(result.score)
            document["redundant"] = [{"id": id, **_place(place)} for id, place in result.redundant]
    if result.design and result.command in ("explain", "export"):
        from casewright.reports.json.statecharts import design_json

        document |= design_json(result.design)
    if result.command in ("generate", "assess"):
        document["suites"] = [_suite(suite, result) for suite in result.suites]
    return dumps(document)


def dumps(document: Object, indent: int | None = None) -> bytes:
    text = json.dumps(
        document, ensure_ascii=False, indent=indent, check_circular=False, default=as_json
    )
    return f"{text}\n".encode(errors="backslashreplace")


def as_json(value: values.Value) -> object:
    """The outermost level of a value as a type that `json` writes. Its items stay as they are."""
    match value:
        case Fraction():
            return _real(*value.as_integer_ratio())
        case values.FloatSpecial():
            return -0.0 if value is values.FloatSpecial.NEGATIVE_ZERO else value.value
        case values.Mark():
            return None if value is values.Mark.NIL else value.value
        case values.Character(code):
            return chr(code)
        case values.SeqValue(is_text=True):
            return value.text
        case values.MapValue():
            return value.pairs
        case values.Record() if value.fields:
            return dict(zip(value.fields, value.items, strict=True))
        case values.SetValue() | values.SeqValue() | values.Record():
            return value.items
    return str(value) if isinstance(value, str) else value


@lru_cache(maxsize=1 << 12)
def _real(numerator: int, denominator: int) -> float | str:
    """A real as a float, or as a string of its digits if a float would change it."""
    number = Fraction(numerator, denominator)
    return float(number) if Fraction(repr(float(number))) == number else values.show_value(number)


def _place(place: Place) -> Object:
    return attributes(place, "file", "line", "column", "sheet", "cell")


def _diagnostic(diagnostic: Diagnostic) -> Object:
    shown = attributes(diagnostic, "severity", "code", "message")
    return shown | {"hint": diagnostic.hint or None} | _place(diagnostic.place)


def _finding(finding: Finding, rules: Set[str]) -> Object:
    """`rules` are those of the groups with outputs."""
    keys = ("code", "severity", "subject", "message", "witness", "simpler", "fix")
    shown = attributes(finding, *keys, *["units"] * bool(finding.units)) | _call(finding.script)
    shown |= {} if rules.isdisjoint(finding.rules) else {"rules": finding.rules}
    shown |= _place(finding.place)
    if finding.trace:
        from casewright.reports.json.statecharts import trace_json

        shown |= trace_json(finding.trace)
    return shown


def _decision(decision: Decision) -> Object:
    outputs = decision.output_variables
    return {
        "subject": decision.subject,
        "predicate": decision.text,
        **attributes(decision, "action", "group", "attributes"),
        "variables": [*map(_variable, decision.variables)],
        **({"outputs": [*map(_variable, outputs)]} if outputs else {}),
        "assumptions": decision.assumed,
    }


def _variable(variable: Variable) -> Object:
    name, unit = plain_name(variable.name), variable.unit
    shown: Object = {"name": name, "type": str(variable.type), "inferred": variable.inferred}
    return shown | {"unit": unit} if unit else shown


def _group(group: RuleGroup) -> Object:
    return {
        "hit_policy": group.policy,
        "outputs": [*map(_variable, group.outputs)],
        "rules": [
            {"id": rule.subject, "predicate": rule.text, "is_default": rule is group.default}
            | attributes(rule, "action", "attributes")
            | _place(rule.place)
            for rule in group.every_rule
        ],
    }


def _process(process: Process) -> Object:
    return {
        **attributes(process, "name", "module", "subject", "readable"),
        **_place(process.decision.place),
        "inputs": [{"name": plain_name(v.name), "type": str(v.type)} for v in process.inputs],
        "outputs": [{"name": v.name, "type": str(v.type)} for v in process.outputs],
        "assumptions": [fact.text for fact in process.decision.assumptions if fact.shared],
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
    credit = {"covers": case.covers, "given": case.given, "counts": case.counts}
    if sequence:
        from casewright.reports.json.statecharts import step_json

        return {"id": case.id, **credit, "steps": [*map(step_json, case.steps)]}
    if suite.process:
        keys = ("id", "scenario", "inputs", "expected", "open", "oracle", "verdict")
        return attributes(case, *keys) | credit
    shown: Object = {
        "id": case.id,
        "inputs": case.inputs,
        "expected": case.expected,
        "vector": case.vector,
        "constraint": case.constraint,
        **credit,
    }
    if case.invalid:
        shown["invalid"] = case.invalid
    if case.as_typed:
        shown["as_typed"] = case.as_typed
    if suite.group:
        shown |= attributes(case, "rules", "applying")
    if case.verdict or outputs_of(suite):
        shown["verdict"] = case.verdict
    return shown | _call(case.script) if case.script else shown


def _call(script: Script | CTest | None) -> Object:
    if not script:
        return {}
    from casewright.model import c_sources
    from casewright.reports.script_texts import script_texts

    shown: Object = {"call": script_texts([script])[0].summary}
    if isinstance(script, c_sources.CTest):
        from casewright.formats.c_tests.descriptions import describe  # It loads Jinja.

        described = describe(script)
        shown |= {"stub_replies": described.replies}
        shown |= attributes(described, "earlier_calls", "stub_calls")
    return shown


def _suite(suite: Suite, result: Result) -> Object:
    sequences, scored = result.traits.case_form == "sequence", result.command == "assess"
    shown = _decision(suite.decision) | {
        **attributes(suite, "criterion", "conditions", "notes", "lower_bound"),
        "minimal": None if scored else suite.minimal,
        "kept": sum(case.given for case in suite.cases),
        "score": score_json(suite.score),
        "cases": [_case(case, suite, sequence=sequences) for case in suite.cases],
        "additions": [_case(case, suite, sequence=sequences) for case in suite.additions],
        "obligations": [_obligation(obligation, suite) for obligation in suite.obligations],
    }
    if suite.group:
        shown |= {"group": suite.group.name} | _group(suite.group)
    if suite.process:
        shown["scenarios"] = _process(suite.process)["scenarios"]
    if suite.mutants is not None:
        mutant_keys = ("id", "kind", "text", "status", "detected_by", "witness")
        faults: Object = {
            "score": score_json(mutation_score(suite.mutants)),
            "mutants": [attributes(mutant, *mutant_keys) for mutant in suite.mutants],
        }
        if suite.has_all_detectors:
            lost = suite.lost_without()
            faults["lost_without"] = {id: [m.id for m in lost[id]] for id in lost}
        shown["faults"] = faults
    return shown


def _obligation(obligation: Obligation, suite: Suite) -> Object:
    shown: Object = {
        "id": obligation.id,
        "text": obligation.text,
        "status": obligation.status,
        "cases": obligation.cases,
        "reason": obligation.reason,
        "suggested": obligation.suggested,
    }
    return shown | {"rule": obligation.rule} if suite.group else shown


def _explanation(explanation: Explanation) -> Object:
    map = explanation.map
    return _decision(explanation.decision) | {
        **attributes(explanation, "labels", "clauses", "determines", "dnf", "negation", "remarks"),
        **attributes(explanation, "method", "notes"),
        "table": [asdict(row) for row in explanation.table],
        "implicants": [asdict(implicant) for implicant in explanation.implicants],
        "tree": [asdict(node) for node in explanation.tree],
        "map": map and attributes(map, "rows", "columns"),
    }


def _explained_function(function: FunctionExplanation) -> Object:
    return {
        **attributes(function, "name", "uncut"),
        **_place(function.place),
        "decisions": [
            attributes(decision.extent, "line", "column")
            | attributes(decision, "text", "in_inputs", "reached")
            for decision in function.decisions
        ],
        "paths": [*map(_explained_path, function.paths)],
    }


def _explained_path(path: PathCoverage) -> Object:
    """A path as `explain` shows it. Without a run, it has a status only if it is infeasible."""
    proof = attributes(path, "status", "reason")
    if path.status != Status.INFEASIBLE:
        proof = dict.fromkeys(proof)
    return attributes(path, "digits", "region", "text") | proof
