"""Calls the API for a command, and delivers the result: files, standard output, exit status."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from casewright import api, reports, saving
from casewright.api.usage import check_keyword, takes
from casewright.cli.progress import progress_display
from casewright.cli.settings import is_typed
from casewright.core.diagnostics import Log, Place, UsageError, refusal
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.result_parts import PredicatesPart
from casewright.model.source_traits import Command
from casewright.reports import terminal
from casewright.reports.characters import inert
from casewright.reports.diagrams import plantuml
from casewright.reports.json import results
from casewright.runtime.arguments import split_source
from casewright.runtime.files import refuse_overwrite, same_file_in
from casewright.sources.base.descriptor import SourceDescriptor
from casewright.sources.registry import source_for

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green"},
    "notable": {"fg": "yellow"},
    "bad": {"fg": "red", "bold": True},
}
_FOR_OUTPUTS = {
    "generate": [("against", "--against", ".py")],
    "export": [("fairness", "--no-fairness", ".smv")],
    "report": [("lcov_mcdc", "--lcov-mcdc", ".info")],
}
"""The options that act on one format alone."""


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
    log, result, outputs = Log(), Result(command=command), [*dict.fromkeys(outputs)]
    files = [split_source(name)[0] for name in sources]
    try:
        source = source_for(() if command in ("report", "combine") else sources)
        arguments |= {"against": against} if command == "assess" else {}
        arguments = _for_source(source, arguments | {"out_dir": out_dir})
        if out_dir := arguments.pop("out_dir", None):
            check_keyword(source, "out_dir", out_dir)
            outputs += _kept_in(out_dir, files, nusmv=bool(arguments["nusmv"]))
        if command in ("check", "export"):
            arguments["smv"] = any(each.suffix.lower() == ".smv" for each in outputs)
        if command == "generate" and takes(source, "root"):
            arguments["root"] = _import_root(files, outputs)
        inputs, keep = [*files, *_other_inputs(arguments, against)], arguments.get("keep", ())
        for path in outputs:
            with log.catching():
                refuse_overwrite(path, inputs)
                written_as = reports.format_for(path, command, against, source.traits)
                refuse_overwrite(path, () if written_as.is_table else keep)
                _protect_kept(path, keep if source.traits.case_form == "call" else ())
                if not force:
                    saving.check(path, written_as, keep=keep, encoding=arguments.get("encoding"))
        if not log.failed:
            with progress_display() as progress:
                arguments |= {} if command == "combine" else {"progress": progress}
                result = getattr(api, command)(*sources, **arguments)
    except UsageError as error:
        log.error("usage", str(error))
    for flag, needed in _idle(command, outputs, arguments):
        log.warn("unused", f"{flag} has no effect without {needed}")
    # A run that could do nothing must not replace a good file with an empty one.
    worked = _worked(result)
    written = [arguments["data_file"]] if command == "combine" and result.checksums else []
    # A table of --keep is replaced last, since the other outputs take its columns from it.
    for path in (
        sorted(outputs, key=lambda own: bool(same_file_in(own, result.kept.files)))
        if worked
        else ()
    ):
        with log.catching():
            for warning in api.write(
                result, path, against=against, lcov_mcdc=lcov_mcdc, force=force
            ):
                log.add(warning)
            written.append(path)
    result = replace(result, diagnostics=(*result.diagnostics, *log))
    if format == "json":
        click.echo(results.render(result, ReportOptions()), nl=False)
    elif worked and command == "export":
        click.echo(b"" if outputs else plantuml.render(result, ReportOptions()), nl=False)
    elif worked:
        _show(result, detail)
    for diagnostic in result.diagnostics:
        click.echo(terminal.show_diagnostic(diagnostic, terminal.Screen(paint=_paint)), err=True)
    for fix in result.design.fixes if result.design else ():
        click.echo(inert(fix), err=True)
    for path in written:
        click.echo(f"wrote {path}", err=True)
    sys.exit(result.exit_code)


def _for_source(source: SourceDescriptor, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A project's default is for the sources that can use it. Only a typed option is refused."""
    return {key: value for key, value in arguments.items() if takes(source, key) or is_typed(key)}


def _kept_in(folder: Path, files: Sequence[Path], *, nusmv: bool) -> list[Path]:
    name = next((file for file in files if file.suffix.lower() != ".ctl"), files[0]).stem
    return [folder / f"{name}{each}" for each in (".smv", *[".out"] * nusmv, ".result", ".ce")]


def _idle(
    command: Command, outputs: Sequence[Path], arguments: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """The typed options that need another, each with what it lacks."""
    suffixes = {each.suffix.lower().replace(".lcov", ".info") for each in outputs}
    for name, flag, suffix in _FOR_OUTPUTS.get(command, ()):
        if is_typed(name) and suffix not in suffixes:
            yield flag, f"-o FILE{suffix}"
    if is_typed("force") and not outputs:
        yield "--force", "-o FILE"
    if command == "report" and is_typed("time_limit") and not arguments["prove"]:
        yield "--time-limit", "--prove"


def _worked(result: Result) -> bool:
    match result.command:
        case "check" | "export":
            return bool(result.subjects)
        case "report":  # A branch that changes no code has an empty report.
            return bool(result.files) or result.exit_code != 2
        case "explain" if not isinstance(result.part, PredicatesPart):
            return bool(result.subjects or result.processes)
    return bool(result.suites or result.explanations)


def _import_root(sources: Sequence[Path], outputs: Sequence[Path]) -> Path | None:
    """Tests that stand beside their module import it from there."""
    folders = {each.resolve().parent for each in (*sources, *outputs) if each.suffix == ".py"}
    beside = (
        len(folders) == 1
        and not any(map(Path.is_dir, sources))
        and any(each.suffix == ".py" for each in outputs)
    )
    return folders.pop() if beside else None


def _other_inputs(arguments: Mapping[str, Any], against: str | None) -> Iterator[Path]:
    yield from arguments.get("tests", ())
    yield from filter(None, map(arguments.get, ("justifications", "data_file")))
    if against:
        module = against.partition(":")[0]
        yield Path(against if against.endswith(".py") else f"{module.replace('.', '/')}.py")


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
