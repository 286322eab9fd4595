"""Calls the API for a command, and delivers the result: files, standard output, exit status."""

import io
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from casewright import reports
from casewright.cli.progress import progress_display
from casewright.core.diagnostics import Log, Place, UsageError
from casewright.core.suites import Result
from casewright.reports import json_file, terminal

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "notable": {"fg": "yellow"},
    "bad": {"fg": "red", "bold": True},
}


def run(
    function: Callable[..., Result],
    *,
    sources: Sequence[Path],
    outputs: Sequence[Path],
    format: str,
    **arguments: Any,
) -> NoReturn:
    log = Log()
    _check_outputs(outputs, sources, log)
    result = Result()
    if not list(log):
        try:
            with progress_display() as progress:
                result = function(*sources, progress=progress, **arguments)
        except UsageError as error:
            log.error("usage", str(error))
    written = []
    # A run that read nothing must not replace a good file with an empty one.
    for path in outputs if result.suites else ():
        with log.catching():
            reports.write(result, path)
            written.append(path)
    result = replace(result, diagnostics=(*result.diagnostics, *log))
    _show(result, format)
    for path in written:
        click.echo(f"wrote {path}", err=True)
    sys.exit(result.exit_code)


def _check_outputs(outputs: Sequence[Path], sources: Sequence[Path], log: Log) -> None:
    for path in outputs:
        with log.catching():
            reports.require_format(path)
        if path.exists() and any(each.exists() and each.samefile(path) for each in sources):
            message = "this file is an input, and would be overwritten"
            log.error("file", message, Place(str(path)), "write to another name")


def _paint(text: str, style: str) -> str:
    return click.style(text, **_STYLES[style])


def _show(result: Result, format: str) -> None:
    if format == "json":
        click.echo(json_file.render(result), nl=False)
    elif result.suites:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        columns = shutil.get_terminal_size((120, 24)).columns
        click.echo("\n".join(terminal.lines(result, columns=columns, paint=_paint)).rstrip())
    for diagnostic in result.diagnostics:
        click.echo(terminal.show_diagnostic(diagnostic, _paint), err=True)
