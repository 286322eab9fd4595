"""The result as one JSON object; docs/output.md lists the keys."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from casewright.core.diagnostics import Diagnostic
from casewright.core.suites import Result, Suite
from casewright.core.values import Value, show_value

FORMAT = 1


def render(result: Result) -> bytes:
    document = {
        "format": FORMAT,
        "diagnostics": [_diagnostic(each) for each in result.diagnostics],
        "suites": [_suite(each) for each in result.suites],
    }
    return (json.dumps(document, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def _diagnostic(diagnostic: Diagnostic) -> dict[str, Any]:
    place = diagnostic.place
    return {
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "hint": diagnostic.hint or None,
        "file": place.file,
        "line": place.line,
        "column": place.column,
        "sheet": place.sheet,
        "cell": place.cell,
    }


def _suite(suite: Suite) -> dict[str, Any]:
    decision = suite.decision
    return {
        "subject": suite.subject,
        "criterion": suite.criterion,
        "predicate": decision.text,
        "action": decision.action,
        "group": decision.group,
        "attributes": dict(decision.attributes),
        "variables": [
            {"name": each.name, "type": str(each.type), "inferred": each.inferred}
            for each in decision.variables
        ],
        "assumptions": decision.assumed,
        "conditions": suite.conditions,
        "notes": suite.notes,
        "lower_bound": suite.lower_bound,
        "minimal": suite.minimal,
        "cases": [
            {
                "id": case.id,
                "inputs": _values(case.inputs),
                "expected": _values(case.expected),
                "vector": case.vector,
                "covers": case.covers,
            }
            for case in suite.cases
        ],
        "obligations": [
            {"id": o.id, "text": o.text, "status": o.status, "cases": o.cases, "reason": o.reason}
            for o in suite.obligations
        ],
    }


def _values(values: Mapping[str, Value]) -> dict[str, Any]:
    return {name: _real(v) if isinstance(v, Fraction) else v for name, v in values.items()}


def _real(number: Fraction) -> float | str:
    """A real that a float would change is given as a string of its digits."""
    return float(number) if Fraction(repr(float(number))) == number else show_value(number)
