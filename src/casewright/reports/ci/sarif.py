"""Findings and failed properties as SARIF 2.1.0, which review tools show beside the source.

Rules and results have what GitHub's "SARIF support for code scanning" requires of them.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from casewright.core.diagnostics import Diagnostic, Place
from casewright.core.version import VERSION
from casewright.model.findings import FINDINGS, Finding
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts.verdicts import Trace
from casewright.reports.json.objects import Object
from casewright.reports.json.results import dumps
from casewright.reports.phrases import assignments, trace_rows
from casewright.runtime.repository import portable_path

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_RULES = FINDINGS | {"property": "The machines do not have a property that is stated of them."}
_COMMAND_LINE = "command-line"
"""The URI of text that an option gave. GitHub rejects a whole file for one result without a URI."""
_MOST_STEPS, _MOST_RULES = 40, 100
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
"""In a message, brackets would make a link and braces a placeholder."""


def render(result: Result, options: ReportOptions) -> bytes:
    findings = [*result.findings, *_verdict_findings(result)]
    uris = {file: _uri(portable_path(file, result.base_folder)) for file in result.checksums}
    checksums = {uris[file]: checksum for file, checksum in result.checksums.items()}
    rules = [_rule(code) for code in sorted({finding.code for finding in findings})]
    places = {rule.subject: rule.place for group in result.groups for rule in group.every_rule}
    invocation = {
        "executionSuccessful": result.exit_code != 2,
        "toolExecutionNotifications": [_notification(d, uris) for d in result.diagnostics],
    }
    run = {
        "tool": {"driver": {"name": "casewright", "version": VERSION, "rules": rules}},
        "invocations": [invocation],
        "artifacts": [
            {"location": {"uri": uri}, "hashes": {"sha-256": checksum}}
            for uri, checksum in checksums.items()
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(f, uris) | _related(f, places, uris) for f in findings],
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)


def _verdict_findings(result: Result) -> Iterator[Finding]:
    """A finding for each verdict that fails or is unknown. An impossible diagram has its own."""
    for verdict in result.properties:
        if verdict.verdict == "fails":
            yield Finding(
                code="property",
                severity="error",
                subject=verdict.text,
                message="; ".join(("the property fails", *verdict.notes)),
                place=verdict.place,
                trace=verdict.trace,
            )
        elif verdict.verdict == "unknown":
            yield _undecided(verdict.text, "the property holds", verdict.place, *verdict.notes)
    for diagram in result.sequence_diagrams:
        if diagram.verdict == "unknown":
            question = "the machines can perform it"
            yield _undecided(diagram.diagram, question, diagram.place, *diagram.notes)
    for message in result.messages:
        if message.fate == "unknown":
            yield _undecided(message.diagram, f"`{message.message}` is sent", message.place)


def _undecided(subject: str, question: str, place: Place, *notes: str) -> Finding:
    text = "; ".join((f"it is not known whether {question}", *notes))
    return Finding(code="undecided", severity="warning", subject=subject, message=text, place=place)


def _rule(code: str) -> Object:
    meaning = {"text": _RULES[code]}
    return {"id": code, "shortDescription": meaning, "fullDescription": meaning, "help": meaning}


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _message(place: Place, *parts: str | None) -> Object:
    where = f"{place.sheet}!{place.cell}" if place.sheet and place.cell else None
    return {"text": ". ".join(filter(None, (*parts, where and f"See {where}"))).translate(_ESCAPES)}


def _location(place: Place, uris: Mapping[str, str]) -> Object:
    """The character at `place`. A workbook's row stands for a line, and so does an option's use."""
    line, column = place.line or 1, place.column or 1
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1}
    artifact = {"uri": uris.get(place.file or "", _COMMAND_LINE)}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _run_in_words(trace: Trace | None) -> str | None:
    if not trace or not trace.steps:
        return None
    steps = [
        f"{'and then, for ever, ' * (number == trace.loop)}{cause}" + f" ({states})" * bool(states)
        for number, (_, _, cause, states, _) in enumerate(trace_rows(trace))
    ]
    rest = [f"and {len(steps) - _MOST_STEPS:,} more steps"] * (len(steps) > _MOST_STEPS)
    return f"A run that shows it: {' → '.join((*steps[:_MOST_STEPS], *rest))}"


def _result(finding: Finding, uris: Mapping[str, str]) -> Object:
    witness = finding.witness and f"For example: {', '.join(assignments(finding.witness))}"
    simpler = finding.simpler and f"Simpler: {finding.simpler}"
    advice = f"Fix: {finding.fix}" if finding.fix else simpler
    details = witness or None, _run_in_words(finding.trace), advice
    logical = {"logicalLocations": [{"name": finding.subject}]}
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message(finding.place, f"{finding.subject}: {finding.message}", *details),
        "locations": [_location(finding.place, uris) | logical],
    }


def _related(finding: Finding, places: Mapping[str, Place], uris: Mapping[str, str]) -> Object:
    """The places of the rules that a finding is about, in a group with outputs."""
    rules = [rule for rule in finding.rules if rule in places][:_MOST_RULES]
    related = [
        {"id": number, "message": _message(places[rule], rule)} | _location(places[rule], uris)
        for number, rule in enumerate(rules, 1)
    ]
    return {"relatedLocations": related} if related else {}


def _notification(diagnostic: Diagnostic, uris: Mapping[str, str]) -> Object:
    place = diagnostic.place
    return {
        "descriptor": {"id": diagnostic.code},
        "level": diagnostic.severity,
        "message": _message(place, diagnostic.message, diagnostic.hint),
        "locations": [_location(place, uris)] if place.file in uris else [],
    }
