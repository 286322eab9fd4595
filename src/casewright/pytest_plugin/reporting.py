"""The reports that `--mcdc-report` asks for. The code that makes them loads after the tests."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import casewright
from casewright.core.diagnostics import Log, UsageError, suggestion
from casewright.coverage.thresholds import read_thresholds
from casewright.model.result import Result
from casewright.runtime.garbage_collection import no_collection

_DETAIL = {"term": "brief", "term-missing": "gaps"}
_SUFFIXES = {
    "html": (".html",),
    "json": (".json",),
    "markdown": (".md",),
    "xml": (".xml",),
    "lcov": (".info", ".lcov"),
    "lcov-mcdc": (".info", ".lcov"),
}
_MARKUP = {"strong": "bold", "faint": "light", "good": "green", "notable": "yellow", "bad": "red"}


class _ReportFile(NamedTuple):
    kind: str
    path: Path


def _output(request: str) -> _ReportFile:
    kind, _, name = request.partition(":")
    if kind not in _SUFFIXES:
        raise UsageError(f"'{request}' is not a report; {suggestion(kind, [*_DETAIL, *_SUFFIXES])}")
    path = Path(name or f"casewright{_SUFFIXES[kind][0]}")
    if kind == "html" and not path.suffix:  # pytest-cov takes a folder.
        path /= "index.html"
    if path.suffix.lower() not in _SUFFIXES[kind]:
        raise UsageError(f"the name in '{request}' must end in {' or '.join(_SUFFIXES[kind])}")
    return _ReportFile(kind, path)


class Reporter:
    def __init__(
        self, options: Namespace, defaults: Mapping[str, Any], root: Path, data_file: Path
    ) -> None:
        requests = [request for request in options.mcdc_report or ["term"] if request]
        self._detail = next((_DETAIL[request] for request in requests if request in _DETAIL), None)
        self._outputs = [_output(request) for request in requests if request not in _DETAIL]
        self._root, self._written, self._result = root, list[Path](), Result(command="report")
        criteria = options.mcdc_criterion or defaults.get("criterion", "masking")
        self._arguments: dict[str, Any] = {
            "data_file": data_file,
            "criterion": "+".join(map(str, criteria if isinstance(criteria, list) else [criteria])),
            "fail_under": read_thresholds(options.mcdc_fail_under or defaults.get("fail-under")),
            "module_paths": defaults.get("module-paths", False),
            "prove": defaults.get("prove", False),
            "omit": defaults.get("omit", ()),
            "exclude_also": defaults.get("exclude-also", ()),
            "coverage_config": defaults.get("coverage-config"),
        }

        if self._arguments["criterion"] != "masking":  # A slip must not cost a whole run.
            from casewright.coverage.scoring.arguments import scorable_criterion

            scorable_criterion(self._arguments["criterion"])

    @no_collection()
    def finish(self) -> bool:
        """Write the files. False if one fails, or a threshold is not known to be met."""
        log, result = Log(), self._result
        try:
            result = casewright.report(root=self._root, **self._arguments)
        except UsageError as error:
            log.error("usage", str(error))
        for kind, path in self._outputs if result.files else ():
            with log.catching():
                casewright.write(result, self._root / path, lcov_mcdc=kind == "lcov-mcdc")
                self._written.append(path)
        self._result = replace(result, diagnostics=(*result.diagnostics, *log))
        return not log.failed and not (self._arguments["fail_under"] and result.exit_code)

    @no_collection()
    def show(self, reporter: Any) -> None:
        from casewright.reports import phrases, terminal

        writer, result = reporter.config.get_terminal_writer(), self._result

        def paint(text: str, style: str) -> str:
            return str(writer.markup(text, **{_MARKUP[style]: True}))

        screen = terminal.Screen(max(writer.fullwidth, 100), paint, self._detail or "table")
        lines = [terminal.show_diagnostic(diagnostic, screen) for diagnostic in result.diagnostics]
        if result.files and self._detail:
            lines += terminal.lines(result, screen)
        elif result.files:
            lines += map(terminal.inert, phrases.exclusion_notes(result))
            lines.append(phrases.summary_line(result))
        reporter.write_sep("=", "condition and path coverage")
        for line in (*lines, *(f"wrote {path}" for path in self._written)):
            reporter.write_line(line)
