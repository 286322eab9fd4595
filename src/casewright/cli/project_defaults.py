"""Defaults for options, from `[tool.casewright]` in the nearest pyproject.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from casewright.core.diagnostics import UsageError
from casewright.runtime.project_settings import dashed_keys, find_settings


def read_defaults(commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """For each command, its defaults. A key is the long name of an option, or names a command."""
    try:
        path, table = find_settings(Path.cwd())
    except UsageError as error:
        raise click.UsageError(str(error)) from None
    sections = [name for name in commands if isinstance(table.get(name), dict)]
    tables = [("", table, [*commands])]
    tables += [(f".{name}", dashed_keys(table.pop(name)), [name]) for name in sections]
    if "output" in table:  # The commands write different formats, and would share one file.
        message = f"{path}: 'output' belongs to one command, as in [tool.casewright.generate]"
        raise click.UsageError(message)
    defaults: dict[str, dict[str, Any]] = {name: {} for name in commands}
    for title, entries, names in tables:
        for key, value in entries.items():
            options = ((name, option) for name in names for option in commands[name].params)
            uses = [(name, o) for name, o in options if f"--{key}" in (*o.opts, *o.secondary_opts)]
            if not uses:
                message = f"{path}: [tool.casewright{title}] has '{key}', which is not an option"
                raise click.UsageError(message)
            for name, option in uses:
                default = not value if f"--{key}" in option.secondary_opts else value
                if path and isinstance(option.type, click.Path) and key != "data-file":
                    default = _relative_to_project(path, value, several=option.multiple)
                defaults[name][str(option.name)] = _as_argument(default, option)
    return defaults


def _relative_to_project(project: Path, names: Any, *, several: bool) -> Any:
    """The paths as seen from here. Those in the project's file start from its own folder."""
    if several and isinstance(names, list):
        return [_relative_to_project(project, name, several=False) for name in names]
    return names if project.parent == Path.cwd() else project.parent / str(names)


def _as_argument(value: Any, option: click.Parameter) -> str | list[str]:
    """The value as it would stand on the command line."""
    if not option.multiple:
        return str(value)
    if isinstance(value, dict):
        sign = ": " if option.name == "variables" else "="
        return [f"{name}{sign}{item}" for name, item in value.items()]
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def is_typed(name: str) -> bool:
    """Whether the option stands on the command line, and is no default."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE
