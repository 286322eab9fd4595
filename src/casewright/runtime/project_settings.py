"""The `[tool.casewright]` table of the nearest pyproject.toml."""

from pathlib import Path
from typing import Any, NamedTuple

from casewright.core.diagnostics import UsageError

_KINDS: dict[str, tuple[type | tuple[type, ...], str]] = {
    **dict.fromkeys(("asserts", "clauses", "module-paths", "prove"), (bool, "true or false")),
    "data-file": (str, "the name of a file"),
    "omit": ((str, list), "a pattern, or a list of them"),
}


class Project(NamedTuple):
    path: Path | None
    table: dict[str, Any]
    """Its keys are written with `-`, as options are."""

    def defaults(self, command: str) -> dict[str, Any]:
        """Those of all commands, and over them those of one, for a caller that is not click."""
        own = self.table.get(command, {})
        if not isinstance(own, dict):
            raise UsageError(f"{self.path}: '{command}' must be a table")
        found = self.table | dashed(own)
        for key, (kinds, wanted) in _KINDS.items():
            if key in found and not isinstance(found[key], kinds):
                raise UsageError(f"{self.path}: '{key}' must be {wanted}")
        return found


def find_project(start: Path) -> Project:
    candidates = (folder / "pyproject.toml" for folder in (start, *start.parents))
    if not (path := next((candidate for candidate in candidates if candidate.is_file()), None)):
        return Project(None, {})
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Project(path, dashed(document.get("tool", {}).get("casewright", {})))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: {error}") from None


def dashed(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in table.items()}
