"""The `[tool.casewright]` table of the nearest pyproject.toml."""

from pathlib import Path
from typing import Any, NamedTuple

from casewright.core.diagnostics import UsageError

_KINDS: dict[str, tuple[type | tuple[type, ...], str]] = {
    **dict.fromkeys(("asserts", "clauses", "module-paths", "prove"), (bool, "true or false")),
    "data-file": (str, "the name of a file"),
    "coverage-config": (str, "the name of a file"),
    **dict.fromkeys(("omit", "exclude-also"), ((str, list), "a pattern, or a list of them")),
    "source": ((str, list), "a name, or a list of them"),
}


class ProjectSettings(NamedTuple):
    path: Path | None
    table: dict[str, Any]
    """The settings, whose keys are written with `-`, as options are."""

    def defaults(self, command: str) -> dict[str, Any]:
        """The shared settings overlaid with the command's own, for a caller that is not click."""
        specific = self.table.get(command, {})
        if not isinstance(specific, dict):
            raise UsageError(f"{self.path}: '{command}' must be a table")
        settings = self.table | dashed_keys(specific)
        for key, (kinds, wanted) in _KINDS.items():
            if key in settings and not isinstance(settings[key], kinds):
                raise UsageError(f"{self.path}: '{key}' must be {wanted}")
        return settings


def find_settings(start: Path) -> ProjectSettings:
    """The settings in the nearest pyproject.toml at or above `start`, which may be empty."""
    candidates = (folder / "pyproject.toml" for folder in (start, *start.parents))
    if not (path := next((candidate for candidate in candidates if candidate.is_file()), None)):
        return ProjectSettings(None, {})
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return ProjectSettings(path, dashed_keys(document.get("tool", {}).get("casewright", {})))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: {error}") from None


def dashed_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in table.items()}
