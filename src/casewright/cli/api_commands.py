"""Calls the API for a command, and delivers the result: files, standard output, exit status."""

import io
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from casewright import api, reports, saving
from casewright.api.usage import check_keyword, takes
from casewright.cli.progress import progress_display
from casewright.cli.project_defaults import is_typed
from casewright.core.diagnostics import Log, Place, UsageError, refusal
from casewright.formats.text_escaping import inert
from casewright.model.report_options import Framework, ReportOptions
from casewright.model.result import Result
from casewright.model.source_traits import Command
from casewright.reports import terminal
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
_FORMAT_OPTIONS = {
    "generate": [("against", "--against", ".py"), ("framework", "--framework", ".c")],
    "export": [("fairness", "--no-fairness", ".smv")],
    "report": [("lcov_mcdc", "--lcov-mcdc", ".info")],
}
"""The options that act on one format alone."""


def run_command(
    command: Command,
    *,
    sources: Sequence[Path],
    outputs: Sequence[Path],
    format: str,
    against: str | None = None,
    lcov_mcdc: bool = False,
    framework: Framework = "none",
    force: bool = False,
    detail: str = "gaps",
    out_dir: Path | None = None,
    **arguments: Any,
) -> NoReturn:
    """Check the outputs, call the API, write the files, print the result, and exit."""
    log, result, outputs = Log(), Result(command=command), [*dict.fromkeys(outputs)]
    files = [split_source(name)[0] for name in sources]
    try:
        source = source_for(() if command in ("report", "combine") else sources)
        arguments |= {"against": against} if command == "assess" else {}
        if command != "report":  # It is about code in any language.
            arguments = _applicable(source, arguments | {"out_dir": out_dir})
        if out_dir := arguments.pop("out_dir", None):
            check_keyword(source, "out_dir", out_dir)
            outputs += _verification_files(out_dir, source, files, nusmv=bool(arguments["nusmv"]))
        if command in ("check", "export"):
            arguments["smv"] = any(path.suffix.lower() == ".smv" for path in outputs)
        if command == "generate" and takes(source, "root"):
            arguments["root"] = source.load_commands().default_root(files, outputs)
        if is_typed("framework") and not source.traits.has_c_tests:
            log.warn("unused", "--framework has no effect without C files")
        inputs, keep = [*files, *_other_inputs(arguments, against)], arguments.get("keep", ())
        for path in outputs:
            with log.catching():
                refuse_overwrite(path, inputs)
                written_as = reports.format_for(path, command, against, source.traits)
                refuse_overwrite(path, () if written_as.is_table else keep)
                _refuse_measured_tests(path, keep, source)
                if not force:
                    saving.check(path, written_as, keep=keep, encoding=arguments.get("encoding"))
        if not log.failed:
            with progress_display(command) as progress:
                arguments |= {} if command == "combine" else {"progress": progress}
                result = getattr(api, command)(*sources, **arguments)
    except UsageError as error:
        log.error("usage", str(error))
    for flag, needed in _ineffective_options(command, outputs, arguments):
        log.warn("unused", f"{flag} has no effect without {needed}")
    # A run that could do nothing must not replace a good file with an empty one.
    has_content = _has_content(result)
    written = [arguments["data_file"]] if command == "combine" and result.settings else []
    # A table of --keep is replaced last, since the other outputs take its columns from it.
    outputs.sort(key=lambda path: bool(same_file_in(path, result.kept.files)))
    for path in outputs if has_content else ():
        with log.catching(), progress_display(f"writing {path}"):
            warnings = api.write(
                result, path, against=against, lcov_mcdc=lcov_mcdc, framework=framework, force=force
            )
            for warning in warnings:
                log.add(warning)
            written_as = reports.format_for(path, command, against, result.traits)
            for share in written_as.shares(result, path):
                written += written_as.files(share)
    result = replace(result, diagnostics=(*result.diagnostics, *log))
    if format == "json":
        from casewright.reports.json import results

        click.echo(results.render(result, ReportOptions()), nl=False)
    elif has_content and command == "export":
        from casewright.reports.diagrams import plantuml

        click.echo(b"" if outputs else plantuml.render(result, ReportOptions()), nl=False)
    elif has_content:
        _print_report(result, detail)
    for diagnostic in result.diagnostics:
        click.echo(terminal.show_diagnostic(diagnostic, terminal.Screen(paint=_paint)), err=True)
    for fix in result.design.fixes if result.design else ():
        click.echo(inert(fix), err=True)
    for path in written:
        click.echo(f"wrote {path}", err=True)
    sys.exit(result.exit_code)


def _applicable(source: SourceDescriptor, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments without the defaults that the source cannot use. A typed one stays."""
    return {key: value for key, value in arguments.items() if takes(source, key) or is_typed(key)}


def _verification_files(
    folder: Path, source: SourceDescriptor, files: Sequence[Path], *, nusmv: bool
) -> list[Path]:
    """The files that `--out-dir` keeps in `folder`, named after the first model file."""
    name = min(files, key=lambda f: source.suffixes.get(f.suffix.lower()) == "properties").stem
    return [folder / f"{name}{suffix}" for suffix in (".smv", *[".out"] * nusmv, ".result", ".ce")]


def _ineffective_options(
    command: Command, outputs: Sequence[Path], arguments: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """The typed options that need another, each with what it lacks."""
    suffixes = {path.suffix.lower().replace(".lcov", ".info") for path in outputs}
    for name, flag, suffix in _FORMAT_OPTIONS.get(command, ()):
        if is_typed(name) and suffix not in suffixes:
            yield flag, f"-o FILE{suffix}"
    if is_typed("force") and not outputs:
        yield "--force", "-o FILE"
    if command == "report" and is_typed("time_limit") and not arguments["prove"]:
        yield "--time-limit", "--prove"


def _has_content(result: Result) -> bool:
    """Whether the run produced anything to print or write."""
    match result.command:
        case "check" | "export":
            return bool(result.subjects)
        case "report":  # A branch that changes no code has an empty report.
            return bool(result.files) or (bool(result.settings) and result.exit_code != 2)
        case "explain" if not result.traits.bare_predicates:
            return bool(result.subjects or result.processes)
    return bool(result.suites or result.explanations)


def _other_inputs(arguments: Mapping[str, Any], against: str | None) -> Iterator[Path]:
    yield from arguments.get("tests", ())
    yield from filter(None, map(arguments.get, ("justifications", "data_file")))
    if against:
        module = against.partition(":")[0]
        yield Path(against if against.endswith(".py") else f"{module.replace('.', '/')}.py")


def _refuse_measured_tests(output: Path, keep: Sequence[Path], source: SourceDescriptor) -> None:
    """Refuse to replace a file of tests that the coverage data of `--keep` may be counting."""
    is_test_file = source.runs_code and output.suffix in source.suffixes and output.exists()
    if is_test_file and source.load_commands().may_count_tests_in(output, keep):
        message = "--keep may be counting the tests in this file, and they would be lost"
        raise refusal("file", message, Place(str(output)), "write to another name")


def _paint(text: str, style: str) -> str:
    return click.style(text, **_STYLES[style])


def _print_report(result: Result, detail: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    screen = terminal.Screen(shutil.get_terminal_size((120, 24)).columns, _paint, detail)
    click.echo("\n".join(terminal.lines(result, screen)).rstrip())
