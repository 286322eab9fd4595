"""The `[tool.casewright]` table of the nearest pyproject.toml."""

from pathlib import Path
from typing import Any, NamedTuple

from casewright.core.diagnostics import UsageError


class Project(NamedTuple):
    path: Path | None
    table: dict[str, Any]
    """Its keys are written with `-`, as options are."""


def find_project(start: Path) -> Project:
    candidates = (folder / "pyproject.toml" for folder in (start, *start.parents))
    if not (path := next((each for each in candidates if each.is_file()), None)):
        return Project(None, {})
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Project(path, dashed(document.get("tool", {}).get("casewright", {})))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: {error}") from None


def dashed(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in table.items()}
