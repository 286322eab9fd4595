"""Calls the API for a command, and delivers the result: files, standard output, exit status."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from casewright import api, reports
from casewright.api.kinds import source_kind, split_source
from casewright.cli.progress import progress_display
from casewright.cli.settings import without_idle_defaults
from casewright.core.diagnostics import Log, Place, UsageError, refusal
from casewright.core.results import Command, Extras, Result
from casewright.reports import json_file, plantuml, terminal

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "notable": {"fg": "yellow"},
    "bad": {"fg": "red", "bold": True},
}


def run(
    command: Command,
    *,
    sources: Sequence[Path],
    outputs: Sequence[Path],
    format: str,
    against: str | None = None,
    lcov_mcdc: bool = False,
    force: bool = False,
    detail: str = "gaps",
    out_dir: Path | None = None,
    **arguments: Any,
) -> NoReturn:
    log, result = Log(), Result(command=command)
    files = [split_source(each)[0] for each in sources]
    if out_dir and files:
        name = next((each for each in files if each.suffix.lower() != ".ctl"), files[0]).stem
        suffixes = [".smv", *[".out"] * bool(arguments["nusmv"]), ".result", ".ce"]
        outputs = [*outputs, *(out_dir / f"{name}{each}" for each in suffixes)]
    if command in ("check", "export"):
        arguments["smv"] = any(each.suffix.lower() == ".smv" for each in outputs)
    inputs = [
        *files,
        *arguments.get("keep", ()),
        *arguments.get("tests", ()),
        *map(arguments.get, ("justifications", "data_file")),
        _code_file(against) if against else None,
    ]
    try:
        kind = "requirements" if command in ("report", "combine") else source_kind(sources)
        python, arguments = kind == "python", without_idle_defaults(arguments, kind)
        for path in outputs:
            with log.catching():
                _protect(path, filter(None, inputs))
                reports.format_for(path, command, against, source=kind, force=force)
                _protect_kept(path, arguments.get("keep", ()) if python else ())
        if python and command == "generate":
            arguments["root"] = _import_root(files, outputs)
        if not log.failed:
            with progress_display() as progress:
                arguments |= {} if command == "combine" else {"progress": progress}
                arguments |= {"against": against} if command == "assess" else {}
                result = getattr(api, command)(*sources, **arguments)
    except UsageError as error:
        log.error("usage", str(error))
    if (
        against
        and command != "assess"
        and not any(path.suffix.lower() == ".py" for path in outputs)
    ):
        log.warn("unused", "--against has no effect without -o FILE.py")
    if out_dir and result.source != "diagrams" and not log.failed:
        log.warn("unused", "--out-dir is for diagrams")
    if lcov_mcdc and not any(path.suffix.lower() in (".info", ".lcov") for path in outputs):
        log.warn("unused", "--lcov-mcdc has no effect without -o FILE.info")
    # A run that could do nothing must not replace a good file with an empty one.
    worked = _worked(result)
    written = [arguments["data_file"]] if command == "combine" and result.checksums else []
    for path in outputs if worked else ():
        with log.catching():
            api.write(result, path, against=against, lcov_mcdc=lcov_mcdc, force=force)
            written.append(path)
    result = replace(result, diagnostics=(*result.diagnostics, *log))
    if format == "json":
        click.echo(json_file.render(result, Extras()), nl=False)
    elif worked and command == "export":
        click.echo(b"" if outputs else plantuml.render(result, Extras()), nl=False)
    elif worked:
        _show(result, detail)
    for diagnostic in result.diagnostics:
        click.echo(terminal.show_diagnostic(diagnostic, terminal.Screen(paint=_paint)), err=True)
    for fix in result.design.fixes if result.design else ():
        click.echo(terminal.inert(fix), err=True)
    for path in written:
        click.echo(f"wrote {path}", err=True)
    sys.exit(result.exit_code)


def _worked(result: Result) -> bool:
    match result.command:
        case "check" | "export":
            return bool(result.subjects)
        case "report":  # A branch that changes no code has an empty report.
            return bool(result.files) or result.exit_code != 2
    return bool(
        result.suites
        or result.explanations
        or result.functions
        or (
            result.command == "explain"
            and (result.processes or result.subjects)
            and result.source != "requirements"
        )
    )


def _import_root(sources: Sequence[Path], outputs: Sequence[Path]) -> Path | None:
    """Tests that stand beside their module import it from there."""
    folders = {each.resolve().parent for each in (*sources, *outputs) if each.suffix == ".py"}
    beside = (
        len(folders) == 1
        and not any(map(Path.is_dir, sources))
        and any(each.suffix == ".py" for each in outputs)
    )
    return folders.pop() if beside else None


def _code_file(against: str) -> Path:
    module = against.partition(":")[0]
    return Path(against if against.endswith(".py") else f"{module.replace('.', '/')}.py")


def _protect(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(each.exists() and each.samefile(output) for each in inputs):
        message = "this file is an input, and would be overwritten"
        raise refusal("file", message, Place(str(output)), "write to another name")


def _protect_kept(output: Path, data_files: Iterable[Path]) -> None:
    measured = (each.stat().st_mtime for each in data_files if each.exists())
    if (
        output.suffix == ".py"
        and output.exists()
        and any(output.stat().st_mtime < each for each in measured)
    ):
        message = "--keep may be counting the tests in this file, and they would be lost"
        raise refusal("file", message, Place(str(output)), "write to another name")


def _paint(text: str, style: str) -> str:
    return click.style(text, **_STYLES[style])


def _show(result: Result, detail: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    screen = terminal.Screen(shutil.get_terminal_size((120, 24)).columns, _paint, detail)
    click.echo("\n".join(terminal.lines(result, screen)).rstrip())
