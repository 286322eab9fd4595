"""Reporting on measured runs of Python code, and merging their data."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path

from casewright.core.diagnostics import Log, Place, refusal, suggestion
from casewright.core.values import counted
from casewright.model.coverage import FileCoverage
from casewright.model.result import Result
from casewright.model.result_parts import CoveragePart
from casewright.runtime.arguments import File, Texts, names_function, several
from casewright.sources.python import scoring
from casewright.sources.python.arguments import read_data, scorable
from casewright.sources.python.changes import changed_lines
from casewright.sources.python.combining import Checkout, has_installed_copies
from casewright.sources.python.recording import data
from casewright.sources.python.scoring.files import restricted
from casewright.sources.python.scoring.survey import Standard
from casewright.sources.python.scoring.verdicts import SHORT_CIRCUIT
from casewright.sources.python.thresholds import Thresholds, read_thresholds


def report(
    *paths: File,
    data_file: File = data.DEFAULT_NAME,
    root: File | None = None,
    criterion: str = "masking",
    fail_under: Thresholds = (),
    module_paths: bool = False,
    prove: bool = False,
    time_limit: float = 10.0,
    compare_branch: str | None = None,
    only: Texts = (),
    omit: Texts = (),
    progress: Callable[[int, int], object] | None = None,
) -> Result:
    """The coverage of the files under `paths`, or of all that were to be measured.

    `root` is the folder in which the runs started, and by default the current one. Other relative
    names start there. `fail_under` is a percentage of conditions, or maps measures to percentages.
    """
    criterion, thresholds = scorable(criterion), read_thresholds(fail_under)
    log, folder, files = Log(), Path(root or ".").resolve(), list[FileCoverage]()
    only, omit, nothing_measured = several(only), several(omit), False
    with log.catching(), _no_collection():
        recorded = read_data(folder / data_file, str(data_file), log)
        if compare_branch and has_installed_copies(recorded):  # Git knows only the originals.
            recorded = Checkout(folder).adopt(recorded)
        chosen = _chosen(scoring.files_of(recorded, folder, omit, log), paths, folder, log)
        measured = {folder / name for name in chosen}
        changes = changed_lines(compare_branch, folder, measured) if compare_branch else None
        names = [name for name in chosen if changes is None or changes.get(folder / name)]
        if criterion not in SHORT_CIRCUIT and "clauses" not in recorded.options:
            message = (
                f"{criterion} needs the values that short-circuit skips, and no run recorded them"
            )
            log.warn(
                "unmeasured", message, hint="run with --clauses, or pytest with --mcdc-clauses"
            )
        standard = Standard(criterion, recorded.options, module_paths, time_limit * prove)
        for file in scoring.score(recorded, folder, names, standard, log):
            files.append(file if changes is None else restricted(file, changes[folder / file.path]))
            if progress:
                progress(len(files), len(names))
        files = _only(files, only, log) if only else files
        if thresholds and chosen and not scoring.any_ran(recorded, folder, chosen):
            nothing_measured = changes is None or _changes_code(changes, measured, files)
        if nothing_measured:
            message = f"no threshold is met, since nothing ran in {counted(len(chosen), 'file')}"
            hint = "check that tests ran, and that the source is the code that they import"
            log.warn("empty", f"{message} that the report is about", hint=hint)
    settings = {
        "criterion": criterion,
        "fail under": ", ".join(f"{name} {least:g}%" for name, least in thresholds.items()),
        "module paths": "counted" if module_paths else "",
        "prove": f"for {time_limit:g} s a function" if prove else "",
        "compare branch": compare_branch or "",
        "paths": "; ".join(map(str, paths)),
        "only": "; ".join(only),
        "omit": "; ".join(omit),
    }
    return Result(
        command="report",
        part=CoveragePart(tuple(files), thresholds, nothing_measured, folder),
        diagnostics=tuple(log),
        settings={name: value for name, value in settings.items() if value},
        checksums=log.checksums,
    )


@contextmanager
def _no_collection() -> Iterator[None]:
    """Scoring makes millions of objects and little garbage. Collecting would double its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _chosen(names: list[str], paths: Sequence[File], root: Path, log: Log) -> list[str]:
    if not names:
        raise refusal("empty", "no file was measured", hint="check --source and --omit")
    below = {
        path: {n for n in names if (root / n).is_relative_to((root / path).resolve())}
        for path in paths
    }
    for path in (path for path in paths if not below[path]):
        log.error(
            "file", "no measured file is here", Place(str(path)), suggestion(str(path), names)
        )
    return sorted(set().union(*below.values())) if paths else names


def _changes_code(
    changes: Mapping[Path, Sequence[range]], measured: Set[Path], files: Sequence[FileCoverage]
) -> bool:
    """Whether a change touches a statement of `files`, or Python that no run was to measure."""
    unmeasured = (path for path, lines in changes.items() if lines and path not in measured)
    return any(file.statements for file in files) or any(unmeasured)


def _only(files: list[FileCoverage], patterns: Sequence[str], log: Log) -> list[FileCoverage]:
    names = [function.name for file in files for function in file.functions]
    for pattern in (
        pattern for pattern in patterns if not any(names_function(pattern, name) for name in names)
    ):
        log.error(
            "unknown-name",
            f"no function is named '{pattern}'",
            Place("--only"),
            suggestion(pattern, names),
        )
    chosen = []
    for file in files:
        functions = (
            f
            for f in file.functions
            if any(names_function(pattern, f.name) for pattern in patterns)
        )
        if lines := [function.lines for function in functions]:
            chosen.append(restricted(file, lines))
    return chosen


def combine(
    *sources: File,
    data_file: File = data.DEFAULT_NAME,
    root: File | None = None,
    append: bool = False,
) -> Result:
    """Merge data files, or those in folders, into `data_file`. The sources stay as they are."""
    log, folder = Log(), Path(root or ".").resolve()
    target, whole, checkout = folder / data_file, data.Data(), Checkout(folder)
    found = [name for source in sources for name in _data_in(folder, Path(source), log)]
    if not sources:
        found = [Path(each.name) for each in data.beside(target)]
        if not found:
            log.error(
                "empty", "there is no data to combine", hint="name the data files of the runs"
            )
    for name in found:
        with log.catching():
            whole.absorb(
                checkout.adopt(
                    read_data((folder if sources else target.parent) / name, str(name), log)
                )
            )
    try:
        if log.failed and target.exists() and not append:
            raise data.DataError("it would be replaced by only some of the data")
        if whole.runs:
            with data.locked(target):
                data.require_writable(target, append=append)
                if append and target.exists():
                    whole.absorb(checkout.adopt(data.read(target)))
                whole.write(target)
    except (OSError, data.DataError) as error:
        log.error("data", f"nothing was written: {error}", Place(str(data_file)))
        log.checksums.clear()
    return Result(command="combine", diagnostics=tuple(log), checksums=log.checksums)


def _data_in(root: Path, source: Path, log: Log) -> list[Path]:
    if not (root / source).is_dir():
        return [source]
    every = sorted((root / source).rglob(f"{data.DEFAULT_NAME}*"))
    found = [
        source / each.relative_to(root / source)
        for each in every
        if each.is_file() and each.suffix != ".part"
    ]
    if not found:
        log.error(
            "empty", f"this folder holds no file named {data.DEFAULT_NAME}*", Place(str(source))
        )
    return found
