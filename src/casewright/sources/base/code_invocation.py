"""What a command does where the sources are code: it chooses functions, and finds their data."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from casewright.core.diagnostics import Place, suggestion
from casewright.coverage.data import CoverageData, FileData, digest_of
from casewright.coverage.selection import name_for
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.runtime.arguments import holds_function, names_function, split_source
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request

T = TypeVar("T")


class CodeInvocation(Invocation):
    """The files, each with the names that were asked for in it."""

    nameable = "function"
    """What may follow `::`."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._offered = list[str]()
        self._names: dict[Path, list[str]] = {}
        for path, name in map(split_source, request.files):
            files, folder = [path], path.resolve()
            if path.is_dir():
                files = sorted(path / file.relative_to(folder) for file in self.files_in(folder))
            for file in files:
                self._names.setdefault(file, []).append(name or "*")
        self.paths = [*self._names]

    def files_in(self, folder: Path) -> Iterable[Path]:
        """The sources under a folder that the user has named."""
        raise NotImplementedError

    def chosen(self, path: Path, named: Sequence[tuple[str, T]]) -> list[T]:
        """The named functions of a file that were asked for."""
        names, asked = [name for name, _ in named], self._names[path]
        self._offered += names
        for pattern in asked:
            if pattern != "*" and not any(holds_function(pattern, name) for name in names):
                message = f"there is no {self.nameable} '{pattern}'"
                hint = suggestion(pattern, names)
                self.log.error("unknown-name", message, Place(str(path)), hint)
        return [
            function
            for name, function in named
            if any(holds_function(pattern, name) for pattern in asked)
            and any(names_function(pattern, name) for pattern in self.only or ["*"])
        ]

    def is_narrowed(self, path: Path) -> bool:
        """Whether functions of the file were chosen by name."""
        return bool(self.only) or "*" not in self._names[path]

    def kept_data(self, path: Path, source: bytes, kept: CoverageData) -> tuple[FileData, str]:
        """What was recorded of this very text, wherever it stood; and why, if that is nothing."""
        here, recorded = name_for(path.resolve(), Path.cwd()), FileData()
        whole, digest = path.resolve().as_posix(), digest_of(source)
        versions = [
            (name, version)
            for name, version in kept.files
            if Path(name).name == path.name and (whole.endswith(name) or name.endswith(here))
        ]
        for name in (name for name, version in versions if version == digest):
            recorded.merge(kept.files[name, digest])
        if recorded.statements:
            return recorded, ""
        changed = "the file has changed since it was measured"
        is_changed = versions and not recorded.outlines
        return recorded, changed if is_changed else "no run measured this file"

    def warn_nothing_kept(self, path: Path, why: str) -> None:
        self.log.warn("stale", f"{why}, so nothing is kept", Place(str(path)), "measure it again")

    def finish(self, result: Result, **settings: str) -> Result:
        for pattern in self.only if self._offered or not self.log.failed else ():
            if not any(names_function(pattern, name) for name in self._offered):
                hint = suggestion(pattern, self._offered)
                message = f"no function is named '{pattern}'"
                self.log.error("unknown-name", message, Place("--only"), hint)
        if not result.subjects and not self.log.failed:
            self.log.error("empty", "there is no function to work on")
        return super().finish(result, **settings)


def is_older_than_data(tests: Path, data_files: Iterable[Path]) -> bool:
    written = tests.stat().st_mtime
    return any(written < file.stat().st_mtime for file in data_files if file.is_file())


def prefixed(suite: Suite, path: Path) -> Suite:
    """The suite with its file's name before its own, as two files may have functions alike."""
    prefix = f"{os.fspath(path)}::"
    decision = replace(suite.decision, subject=prefix + suite.subject)
    cases = (replace(case, id=prefix + case.id) for case in suite.cases)
    obligations = (replace(o, cases=(*(prefix + id for id in o.cases),)) for o in suite.obligations)
    mutants = (
        replace(m, detected_by=(*(prefix + id for id in m.detected_by),))
        for m in suite.mutants or ()
    )
    suite = replace(suite, decision=decision, cases=tuple(cases), mutants=tuple(mutants) or None)
    return replace(suite, obligations=tuple(obligations))
