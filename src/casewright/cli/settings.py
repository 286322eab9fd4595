"""Defaults for options, from `[tool.casewright]` in the nearest pyproject.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from casewright.core.diagnostics import UsageError
from casewright.core.project import dashed, find_project

_SOURCES = {
    **dict.fromkeys(("columns", "predicates", "faults", "syntax"), ("requirements", "sofl")),
    **dict.fromkeys(("variables", "justifications"), ("requirements", "sofl", "diagrams")),
    **dict.fromkeys(
        ("fairness", "slice", "abstract", "nusmv", "max_steps", "to_final"), ("diagrams",)
    ),
    "assume": ("requirements", "sofl", "python"),
    "invalid": ("sofl", "diagrams", "python"),
    "allow_side_effects": ("python",),
}
"""The options that only some sources take."""


def project_defaults(commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """For each command, its defaults. A key is the long name of an option, or names a command."""
    try:
        path, table = find_project(Path.cwd())
    except UsageError as error:
        raise click.UsageError(str(error)) from None
    own = {name: dashed(table.pop(name)) for name in commands if isinstance(table.get(name), dict)}
    tables = [("", table, [*commands]), *((f".{name}", each, [name]) for name, each in own.items())]
    defaults: dict[str, dict[str, Any]] = {name: {} for name in commands}
    for title, entries, names in tables:
        for key, value in entries.items():
            uses = [
                (name, p)
                for name in names
                for p in commands[name].params
                if f"--{key}" in (*p.opts, *p.secondary_opts)
            ]
            if not uses:
                message = f"{path}: [tool.casewright{title}] has '{key}', which is not an option"
                raise click.UsageError(message)
            for name, option in uses:
                own_value = not value if f"--{key}" in option.secondary_opts else value
                defaults[name][str(option.name)] = _as_typed(own_value, option)
    return defaults


def _as_typed(value: Any, option: click.Parameter) -> str | list[str]:
    """The value as it would stand on the command line."""
    if not option.multiple:
        return str(value)
    if isinstance(value, dict):
        sign = ": " if option.name == "variables" else "="
        return [f"{name}{sign}{each}" for name, each in value.items()]
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def without_idle_defaults(arguments: dict[str, Any], source: str) -> dict[str, Any]:
    """A project's default is for the sources that can use it. Only a typed option is refused."""
    context = click.get_current_context()
    return {
        name: value
        for name, value in arguments.items()
        if source in _SOURCES.get(name, [source])
        or context.get_parameter_source(name) != ParameterSource.DEFAULT_MAP
    }
