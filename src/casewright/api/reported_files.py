"""Chooses the files that a report is about, and says what their data lacks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path

from casewright.core.diagnostics import Log, Place, refusal, suggestion
from casewright.core.values import counted, listed
from casewright.coverage.changed_lines import changed_lines
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.report_scope import ReportScope
from casewright.coverage.scoring.files import restricted
from casewright.coverage.scoring.project import MeasuredProject
from casewright.model.coverage import FileCoverage
from casewright.runtime.arguments import File

_MOST_NAMED = 20


class ReportedFiles:
    """The measured files under `paths`, without those that are omitted or are tests."""

    def __init__(
        self,
        project: MeasuredProject,
        scope: ReportScope,
        root: Path,
        paths: Sequence[File],
        omit: Sequence[str],
        log: Log,
    ) -> None:
        self._project, self._root, self._omit, self._log = project, root, omit, log
        self._every = every = project.file_names(omit, log)
        compiled = {*filter(project.is_compiled, every)}
        kept = sorted([*compiled, *scope.kept([name for name in every if name not in compiled])])
        if every and not kept:
            message = f"every file is left out by {scope.settings['coverage.py']}"
            raise refusal("empty", message, hint="change `omit`, or give --coverage-config none")
        under = _names_under(kept, paths, root, log)
        self.tests_left_out = _tests_left_out(under, project.tests_among(kept), paths, root, log)
        self._names = [name for name in under if name not in self.tests_left_out]
        self.are_compiled = compiled.issuperset(self._names)
        self._measured = {root / name for name in self._names}
        self._places = [(root / path).resolve() for path in paths]
        """Where the user has asked for all the code, whether or not it was built."""
        self._changes: Mapping[Path, Sequence[range]] | None = None

    def keep_changes_since(self, branch: str) -> None:
        languages = self._project.languages_of(self._every)
        self._changes = changed_lines(branch, self._root, self._measured, languages)
        self._places = self._places or [self._root]

    def _changed(self, names: Iterable[str]) -> list[str]:
        changes = self._changes
        return [name for name in names if changes is None or changes.get(self._root / name)]

    def scored(
        self, options: ScoringOptions, progress: Callable[[int, int], object] | None
    ) -> Iterator[FileCoverage]:
        names, changes = self._changed(self._names), self._changes
        for done, file in enumerate(self._project.score(names, options, self._log), 1):
            yield file if changes is None else restricted(file, changes[self._root / file.path])
            if progress:
                progress(done, len(names))

    def check_for_unbuilt(self) -> bool:
        """Warn of the sources that no build has measured. Returns whether any was asked for."""
        unbuilt = self._changed(self._project.never_built(self._places, self._omit))
        _name_unbuilt(unbuilt, self._log)
        return bool(self._places and unbuilt)

    def check_evidence(
        self, files: Sequence[FileCoverage], measures: Iterable[str], *, has_unbuilt: bool
    ) -> bool:
        """Warn of what voids the thresholds on `measures`. Returns whether data is lacking."""
        names, changes, log, nothing_ran = self._names, self._changes, self._log, False
        if names and not self._project.any_ran(names):
            nothing_ran = changes is None or _changes_code(changes, self._measured, files)
        if nothing_ran:
            message = f"no threshold is met, since nothing ran in {counted(len(names), 'file')}"
            hint = "check that tests ran, and that the source is the code that they import"
            if self.are_compiled:
                hint = "build with `casewright cc`, and then run the tests"
            log.warn("empty", f"{message} that the report is about", hint=hint)
        elif has_unbuilt or any(file.unmeasured for file in files):
            message = "no threshold is met, since some code is not measured"
            hint = "measure it, or leave it out with --omit or `pragma: no cover`"
            log.warn("unmeasured", message, hint=hint)
        for measure in (name for name in measures if any(file.lacks(name) for file in files)):
            message = f"the threshold on {measure} is not met, since imported data lacks it"
            log.warn("unmeasured", message, hint="build with `casewright cc`, which measures all")
        return nothing_ran or has_unbuilt


def _tests_left_out(
    names: Sequence[str], tests: Set[str], paths: Sequence[File], root: Path, log: Log
) -> list[str]:
    """The tests among `names`, except under a path that holds nothing else."""
    if not paths and tests >= {*names}:
        hint = "build the code under test with `casewright cc` too"
        log.warn("unmeasured", "only tests were measured, so the report is about those", hint=hint)
        return []
    places = ((root / path).resolve() for path in paths)
    below = ({name for name in names if (root / name).is_relative_to(place)} for place in places)
    asked_for = {name for group in below if group <= tests for name in group}
    return [name for name in names if name in tests and name not in asked_for]


def _name_unbuilt(names: Sequence[str], log: Log) -> None:
    if names:
        more = [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
        named = listed([*names[:_MOST_NAMED], *more])
        message = f"no code was measured in {named}, so the totals lack it"
        hint = "build from clean with `casewright cc`, or leave out what is not yours with --omit"
        log.warn("unmeasured", message, hint=hint)


def _names_under(names: list[str], paths: Sequence[File], root: Path, log: Log) -> list[str]:
    if not names:
        raise refusal("empty", "no file was measured", hint="check --source and --omit")
    below = {
        path: {n for n in names if (root / n).is_relative_to((root / path).resolve())}
        for path in paths
    }
    for path in (path for path in paths if not below[path]):
        hint = suggestion(str(path), names)
        log.error("file", "no measured file is here", Place(str(path)), hint)
    return sorted(set().union(*below.values())) if paths else names


def _changes_code(
    changes: Mapping[Path, Sequence[range]], measured: Set[Path], files: Sequence[FileCoverage]
) -> bool:
    """Whether a change touches a statement of `files`, or code that no run was to measure."""
    unmeasured = (path for path, lines in changes.items() if lines and path not in measured)
    return any(file.statements for file in files) or any(unmeasured)
