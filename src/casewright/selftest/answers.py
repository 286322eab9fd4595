"""The answers that a case can ask for, each read from the JSON that casewright writes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Object = Mapping[str, Any]


def agrees(expected: object, actual: object) -> bool:
    """They are equal; or, where several answers are right, `actual` has what `includes` lists.

    An item of `includes` that is itself a list is met by any one of its items.
    """
    if isinstance(expected, dict) and "includes" in expected:
        choices = (each if isinstance(each, list) else [each] for each in expected["includes"])
        return isinstance(actual, list) and all(any(e in actual for e in c) for c in choices)
    return expected == actual


def _all(document: Object, *keys: str) -> list[Any]:
    """The items of nested lists, such as the cases of all the suites."""
    items: list[Any] = [document]
    for key in keys:
        items = [each for item in items for each in item[key]]
    return items


def _values(values: Object) -> str:
    return ",".join("FT"[e] if isinstance(e, bool) else str(e) for e in values.values())


def _row(case: Object) -> str:
    return f"{_values(case['inputs'])}:{_values(case['expected'])}"


def _tally(items: Iterable[Object]) -> dict[str, int]:
    return dict(sorted(Counter(item["status"] for item in items).items()))


def _labelled(items: Iterable[Object], label: str, value: str) -> list[str]:
    return [f"{item[label]}: {item[value]}" for item in items]


def _finding(finding: Object) -> str:
    return f"{finding['subject']}: {finding['severity']} {finding['code']}"


def _step(step: Object) -> str:
    states = (name for names in step["expected"]["states"].values() for name in names)
    return f"{step['event'] or 'start'}: {', '.join(states)}"


def _paths(function: Object) -> dict[str, list[str]]:
    paths = function["paths"]
    kinds = ("ran", "missing", "infeasible")
    return {kind: sorted(each["digits"] for each in paths[kind]) for kind in kinds}


ANSWERS: dict[str, Callable[[Object], object]] = {
    "exit": lambda d: d["exit"],
    "errors": lambda d: [each["code"] for each in d["diagnostics"] if each["severity"] == "error"],
    "size": lambda d: len(_all(d, "suites", "cases")),
    "minimal": lambda d: all(each["minimal"] for each in d["suites"]),
    "rows": lambda d: sorted(map(_row, _all(d, "suites", "cases"))),
    "results": lambda d: sorted({_values(e["expected"]) for e in _all(d, "suites", "cases")}),
    "steps": lambda d: [*map(_step, _all(d, "suites", "cases", "steps"))],
    "tally": lambda d: _tally(_all(d, "suites", "obligations")),
    "obligations": lambda d: _labelled(_all(d, "suites", "obligations"), "id", "status"),
    "percent": lambda d: d["score"]["percent"],
    "findings": lambda d: sorted(map(_finding, d["findings"])),
    "witnesses": lambda d: {e["code"]: e["witness"] for e in d["findings"] if e["witness"]},
    "properties": lambda d: _labelled(d["properties"], "text", "verdict"),
    "interactions": lambda d: _labelled(d["sequence_diagrams"], "diagram", "verdict"),
    "truth-table": lambda d: sorted(
        f"{row['values']}:{'FT'[row['outcome']]}" for row in _all(d, "explanations", "table")
    ),
    "scenarios": lambda d: _labelled(_all(d, "processes", "scenarios"), "guard", "defines"),
    "arrows": lambda d: [
        f"{each['source']} --> {each['target']} : {each['trigger']}"
        for each in _all(d, "machines", "transitions")
        if each["trigger"]
    ],
    "variables": lambda d: [each["variables"] for each in d["steps"]],
    "text": lambda d: [line.strip() for line in d["text"].splitlines()],
    "feasible": lambda d: {e["digits"]: not e["status"] for e in _all(d, "functions", "paths")},
    "vectors": lambda d: sorted(_all(d, "files", "decisions", "seen")),
    "conditions": lambda d: _labelled(
        _all(d, "files", "decisions", "conditions"), "text", "status"
    ),
    "paths": lambda d: {each["name"]: _paths(each) for each in _all(d, "files", "functions")},
}
