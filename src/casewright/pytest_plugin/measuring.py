"""Records one pytest session, and reports on it."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from casewright.core.diagnostics import InputError, UsageError
from casewright.coverage import data
from casewright.runtime.garbage_collection import no_collection
from casewright.runtime.project_settings import find_settings
from casewright.sources.python import launch
from casewright.sources.python.configured_sources import configured_sources
from casewright.sources.python.recording import session
from casewright.sources.python.recording.selection import PythonSelection


class MeasuringPlugin:
    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        self._root = config.invocation_params.dir.resolve()
        try:
            for typed in options.mcdc:
                if PythonSelection.is_test(Path(typed.partition("::")[0])):
                    hint = "write --mcdc=PACKAGE"
                    raise UsageError(f"'{typed}' is a test, not code to measure; {hint}")
            running, reporting = map(find_settings(self._root).defaults, ("run", "report"))
            data_file = Path(options.mcdc_data_file or running.get("data-file", data.DEFAULT_NAME))
            if named := getattr(options, "cov_config", None):  # It is pytest-cov's option.
                for defaults in (running, reporting) if named != ".coveragerc" else ():
                    defaults.setdefault("coverage-config", named)
            settings = launch.settings_for(
                self._root,
                data_file,
                self._sources(options.mcdc, running),
                options.mcdc_omit or running.get("omit", ()),
                append=options.mcdc_append,
                contexts=options.mcdc_context,
                clauses=options.mcdc_clauses or running.get("clauses", False),
                asserts=options.mcdc_asserts or running.get("asserts", False),
            )
            self._reporter = None
            if options.mcdc_report != [""] or options.mcdc_fail_under or "fail-under" in reporting:
                with no_collection():
                    from casewright.pytest_plugin.reporting import Reporter

                self._reporter = Reporter(options, reporting, self._root, data_file)
        except (InputError, UsageError) as error:
            raise pytest.UsageError(f"--mcdc: {error}") from None
        self._contexts, inherited = options.mcdc_context, session.current()
        # An xdist worker has been part of its controller's run since it started.
        self._joined = bool(inherited and inherited.settings._replace(run="") == settings)
        self._recorder = inherited if inherited and self._joined else session.start(settings)
        config.add_cleanup(self._stop)

    def _sources(self, typed: list[str], defaults: dict[str, Any]) -> list[str]:
        if any(typed):
            return [source or "." for source in typed]
        if ours := defaults.get("source"):
            return [ours] if isinstance(ours, str) else [*map(str, ours)]
        return configured_sources(self._root, defaults.get("coverage-config")) or ["."]

    def _stop(self) -> None:
        if not self._joined:
            session.stop(self._recorder)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        if self._contexts:
            self._recorder.switch_context(item.nodeid)
        yield
        if self._contexts:
            self._recorder.switch_context("")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._recorder.save() if self._joined else self._stop()
        if hasattr(session.config, "workerinput"):
            self._reporter = None
        if self._reporter and not self._reporter.finish() and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._reporter:
            self._reporter.show(terminalreporter)
