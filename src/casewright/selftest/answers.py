"""The answers that a case can ask for, each read from the JSON that casewright writes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Object = Mapping[str, Any]


def agrees(expected: object, actual: object) -> bool:
    """Whether they are equal or, where several answers are right, `actual` has all of `includes`.

    An item of `includes` that is itself a list is met by any one of its items.
    """
    if isinstance(expected, dict) and "includes" in expected:
        choices = (item if isinstance(item, list) else [item] for item in expected["includes"])
        return isinstance(actual, list) and all(any(x in actual for x in xs) for xs in choices)
    return expected == actual


def _all(document: Object, *keys: str) -> list[Any]:
    """The items of nested lists, such as the cases of all the suites."""
    items: list[Any] = [document]
    for key in keys:
        items = [child for item in items for child in item[key]]
    return items


def _values(values: Object) -> str:
    return ",".join("FT"[v] if isinstance(v, bool) else str(v) for v in values.values())


def _row(case: Object) -> str:
    return f"{_values(case['inputs'])}:{_values(case['expected'])}"


def _tally(items: Iterable[Object]) -> dict[str, int]:
    return dict(sorted(Counter(item["status"] for item in items).items()))


def _listed(template: str, document: Object, *keys: str) -> list[str]:
    """The items under these keys, each written by `template`."""
    return [*map(template.format_map, _all(document, *keys))]


def _step(step: Object) -> str:
    states = (name for names in step["expected"]["states"].values() for name in names)
    return f"{step['event'] or 'start'}: {', '.join(states)}"


def _paths(function: Object) -> dict[str, list[str]]:
    paths = function["paths"]
    kinds = ("ran", "missing", "infeasible")
    return {kind: sorted(path["digits"] for path in paths[kind]) for kind in kinds}


ANSWERS: dict[str, Callable[[Object], object]] = {
    "exit": lambda d: d["exit"],
    "errors": lambda d: [e["code"] for e in d["diagnostics"] if e["severity"] == "error"],
    "size": lambda d: len(_all(d, "suites", "cases")),
    "minimal": lambda d: all(suite["minimal"] for suite in d["suites"]),
    "rows": lambda d: sorted(map(_row, _all(d, "suites", "cases"))),
    "results": lambda d: sorted({_values(c["expected"]) for c in _all(d, "suites", "cases")}),
    "steps": lambda d: [*map(_step, _all(d, "suites", "cases", "steps"))],
    "tally": lambda d: _tally(_all(d, "suites", "obligations")),
    "obligations": lambda d: _listed("{id}: {status}", d, "suites", "obligations"),
    "percent": lambda d: d["score"]["percent"],
    "findings": lambda d: sorted(_listed("{subject}: {severity} {code}", d, "findings")),
    "witnesses": lambda d: {f["code"]: f["witness"] for f in d["findings"] if f["witness"]},
    "properties": lambda d: _listed("{text}: {verdict}", d, "properties"),
    "interactions": lambda d: _listed("{diagram}: {verdict}", d, "sequence_diagrams"),
    "truth-table": lambda d: sorted(
        f"{row['values']}:{'FT'[row['outcome']]}" for row in _all(d, "explanations", "table")
    ),
    "scenarios": lambda d: _listed("{guard}: {defines}", d, "processes", "scenarios"),
    "arrows": lambda d: [
        "{source} --> {target} : {trigger}".format_map(transition)
        for transition in _all(d, "machines", "transitions")
        if transition["trigger"]
    ],
    "variables": lambda d: [step["variables"] for step in d["steps"]],
    "text": lambda d: [line.strip() for line in d["text"].splitlines()],
    "feasible": lambda d: {p["digits"]: not p["status"] for p in _all(d, "functions", "paths")},
    "vectors": lambda d: sorted(_all(d, "files", "decisions", "seen")),
    "conditions": lambda d: _listed("{text}: {status}", d, "files", "decisions", "conditions"),
    "paths": lambda d: {f["name"]: _paths(f) for f in _all(d, "files", "functions")},
}
