"""The objects of a JSON document."""

from typing import Any

from casewright.model.suites import Score

Object = dict[str, Any]


def attributes(item: object, *names: str) -> Object:
    """A JSON object of the attributes of `item` that have these names."""
    return {name: getattr(item, name) for name in names}


def score_json(score: Score) -> Object:
    percent = score.rounded if score.total else None
    return {"total": score.total, "covered": score.covered, "percent": percent}
