"""Saves a result in a file."""

from collections.abc import Iterable
from pathlib import Path

from casewright import reports, saving
from casewright.core.diagnostics import Diagnostic
from casewright.model.report_options import Framework, ReportOptions
from casewright.model.result import Result
from casewright.runtime.arguments import File
from casewright.runtime.files import refuse_overwrite

_MAP_SECONDS = 2.0


def write(
    result: Result,
    path: File,
    *,
    against: str | None = None,
    lcov_mcdc: bool = False,
    framework: Framework = "none",
    force: bool = False,
) -> tuple[Diagnostic, ...]:
    """Save `result` in the format that the extension names. Raises `InputError` if it cannot.

    A table keeps what a tester has entered in it, and the warnings that are returned say which
    results no longer apply. A table, diagram or code file with other edits is replaced only with
    `force`. A pytest file needs `against`, the code to call: `module:function` for requirements,
    and a module for a specification. With `lcov_mcdc`, lcov has a record for each condition.
    For state machines, `NAME.c` has the header of its adapter, `NAME_adapter.h`, written beside it.
    The tests of C can be for the `framework` Unity. Of several sources, each gets `NAME_SOURCE.c`.
    """
    format = reports.format_for(path := Path(path), result.command, against, result.traits)
    shares = format.shares(result, path)
    for file in (file for share in shares for file in format.files(share)):
        refuse_overwrite(file, _input_files(result, but_kept=format.is_table))
    draws = format.draws_maps and result.traits.bare_predicates
    maps = {}
    if draws:
        from casewright.logic.explain import karnaugh_map

        decisions = [suite.decision for suite in result.suites]
        maps = {d.subject: map for d in decisions if (map := karnaugh_map(d, seconds=_MAP_SECONDS))}
    warnings = []
    for file, share in shares.items():
        options = ReportOptions(against, maps, lcov_mcdc, framework, output=file)
        warnings += saving.save(share, file, format, options, force=force)
    return (*warnings,)


def _input_files(result: Result, *, but_kept: bool) -> Iterable[Path]:
    """The files that were read. A table of `keep` may be regenerated, unless it is a source too."""
    sources = {decision.place.file for decision in result.decisions}
    kept = {str(file) for file in result.kept.files if but_kept} - sources
    return (Path(name) for name in result.checksums if name not in kept)
