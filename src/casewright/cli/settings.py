"""Defaults for options, from `[tool.casewright]` in the nearest pyproject.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click


def project_defaults(commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """For each command, its defaults. A key is the long name of an option."""
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next((each for each in candidates if each.is_file()), None)
    defaults: dict[str, dict[str, Any]] = {name: {} for name in commands}
    for key, value in (_table(path) if path else {}).items():
        flag = f"--{key.replace('_', '-')}"
        uses = [(name, p) for name, c in commands.items() for p in c.params if flag in p.opts]
        if not uses:
            raise click.UsageError(f"{path}: [tool.casewright] has '{key}', which is not an option")
        for name, option in uses:
            defaults[name][str(option.name)] = _as_typed(value, option)
    return defaults


def _table(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return dict(document.get("tool", {}).get("casewright", {}))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise click.UsageError(f"{path}: {error}") from None


def _as_typed(value: Any, option: click.Parameter) -> str | list[str]:
    """The value as it would stand on the command line."""
    if not option.multiple:
        return str(value)
    if isinstance(value, dict):
        sign = ": " if option.name == "variables" else "="
        return [f"{name}{sign}{each}" for name, each in value.items()]
    return [str(each) for each in (value if isinstance(value, list) else [value])]
