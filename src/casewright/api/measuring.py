"""Reporting on measured runs of code, and merging their data."""

import importlib
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import Unpack

from casewright.core.diagnostics import Log, Place, refusal, suggestion
from casewright.core.values import counted, listed
from casewright.coverage import data
from casewright.coverage.changed_lines import changed_lines
from casewright.coverage.checkout import Checkout, has_installed_copies, has_package_twice
from casewright.coverage.parsed_file import Language, ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.coverage.report_scope import ReportScope
from casewright.coverage.scoring.arguments import read_data, scorable_criterion
from casewright.coverage.scoring.files import restricted
from casewright.coverage.scoring.project import MeasuredProject
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.coverage.thresholds import Thresholds, read_thresholds
from casewright.model.coverage import FileCoverage
from casewright.model.result import Result
from casewright.model.result_parts import CoveragePart
from casewright.runtime.arguments import BuildOptions, File, Texts, as_text_list, names_function
from casewright.runtime.garbage_collection import no_collection
from casewright.sources.registry import all_sources

_MOST_NAMED = 20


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
    exclude_also: Texts = (),
    coverage_config: File | None = None,
    progress: Callable[[int, int], object] | None = None,
    **build: Unpack[BuildOptions],
) -> Result:
    """The coverage of the files under `paths`, or of all that were to be measured.

    `root` is the folder in which the runs started, and by default the current one. Other relative
    names start there. `fail_under` is a percentage of conditions, or maps measures to percentages.
    `coverage_config` names the file of coverage.py's settings, or is "none" to take none.
    The keywords of `build` serve `prove`, for C whose measured build is not here.
    """
    for keyword in build.keys() - BuildOptions.__annotations__.keys():
        raise TypeError(f"report() got an unexpected keyword argument '{keyword}'")
    criterion, thresholds = scorable_criterion(criterion), read_thresholds(fail_under)
    log, folder, files = Log(), Path(root or ".").resolve(), list[FileCoverage]()
    only, omit, nothing_measured = as_text_list(only), as_text_list(omit), False
    exclude_also, taken, asked_for_unbuilt = as_text_list(exclude_also), dict[str, str](), False
    with log.catching(), no_collection():
        languages = code_languages()
        recorded = _recorded(folder, data_file, languages, log)
        # Git knows only the originals.
        if has_package_twice(recorded) or (compare_branch and has_installed_copies(recorded)):
            recorded = Checkout(folder, languages).localise(recorded)
        project = MeasuredProject(folder, recorded, languages)
        config = str(coverage_config) if coverage_config else None
        scope = ReportScope(
            folder, recorded, log, config=config, omit=omit, exclude_also=exclude_also
        )
        every = project.file_names(omit, log)
        compiled = {*filter(project.is_compiled, every)}
        kept = sorted([*compiled, *scope.kept([name for name in every if name not in compiled])])
        if every and not kept:
            message = f"every file is left out by {scope.settings['coverage.py']}"
            raise refusal("empty", message, hint="change `omit`, or give --coverage-config none")
        under = _names_under(kept, paths, folder, log)
        tests = _tests_left_out(under, project.tests_among(kept), paths, folder, log)
        chosen = [name for name in under if name not in tests]
        taken = scope.settings | {"tests left out": "; ".join(tests)}
        measured = {folder / name for name in chosen}
        changes = None
        if compare_branch:
            changes = changed_lines(compare_branch, folder, measured, project.languages_of(every))
        names = [name for name in chosen if changes is None or changes.get(folder / name)]
        only_compiled = compiled.issuperset(chosen)
        if criterion not in SHORT_CIRCUIT and "clauses" not in recorded.options:
            message = f"{criterion} needs the values that short-circuit skips"
            hint = "run with --clauses, or pytest with --mcdc-clauses"
            hint = "for C, choose masking or unique-cause" if only_compiled else hint
            log.warn("unmeasured", f"{message}, and no run recorded them", hint=hint)
        seconds = time_limit * prove
        options = ScoringOptions(
            criterion, recorded.options, module_paths, seconds, scope.lines, build
        )
        for file in project.score(names, options, log):
            files.append(file if changes is None else restricted(file, changes[folder / file.path]))
            if progress:
                progress(len(files), len(names))
        taken |= {f"flags of {name}": flags for name, flags in options.used_flags.items()}
        files = _only_functions(files, only, log) if only else files
        places = [(folder / path).resolve() for path in paths] or [folder] * (changes is not None)
        unbuilt = [] if only else project.never_built(places, omit)
        unbuilt = [name for name in unbuilt if changes is None or changes.get(folder / name)]
        _name_unbuilt(unbuilt, log)
        asked_for_unbuilt = bool(places and unbuilt)
        if thresholds and chosen and not project.any_ran(chosen):
            nothing_measured = changes is None or _changes_code(changes, measured, files)
        if nothing_measured:
            message = f"no threshold is met, since nothing ran in {counted(len(chosen), 'file')}"
            hint = "check that tests ran, and that the source is the code that they import"
            hint = "build with `casewright cc`, and then run the tests" if only_compiled else hint
            log.warn("empty", f"{message} that the report is about", hint=hint)
        elif thresholds and (asked_for_unbuilt or any(file.unmeasured for file in files)):
            hint = "measure it, or leave it out with --omit or `pragma: no cover`"
            log.warn(
                "unmeasured", "no threshold is met, since some code is not measured", hint=hint
            )
        for measure in (name for name in thresholds if any(file.lacks(name) for file in files)):
            message = f"the threshold on {measure} is not met, since imported data lacks it"
            log.warn("unmeasured", message, hint="build with `casewright cc`, which measures all")
    settings = {
        "criterion": criterion,
        "fail under": ", ".join(f"{name} {least:g}%" for name, least in thresholds.items()),
        "module paths": "counted" if module_paths else "",
        "prove": f"for {time_limit:g} s a function" if prove else "",
        "compare branch": compare_branch or "",
        "paths": "; ".join(map(str, paths)),
        "only": "; ".join(only),
        "omit": "; ".join(omit),
        "exclude also": "; ".join(exclude_also),
        **taken,
    }
    return Result(
        command="report",
        part=CoveragePart(tuple(files), thresholds, nothing_measured or asked_for_unbuilt, folder),
        diagnostics=tuple(log),
        settings={name: value for name, value in settings.items() if value},
        checksums=log.checksums,
    )


def code_languages() -> list[Language]:
    """The `LANGUAGE` in the module `language` of each source that is code."""
    packages = (source.package for source in all_sources() if source.runs_code)
    return [importlib.import_module(f"{package}.language").LANGUAGE for package in packages]


def _recorded(
    root: Path, data_file: File, languages: Sequence[Language], log: Log
) -> data.CoverageData:
    """The data in the file, with what builds have left under the root unless it is another file."""
    path, is_default = root / data_file, str(data_file) == data.DEFAULT_NAME
    with deep_stack():
        found = [each.collect(root, log) for each in languages if each.collect and is_default]
    if path.exists() or not any(built.files for built in found):
        recorded = read_data(path, str(data_file), log)
    else:
        recorded = data.CoverageData()
    for built in found:
        recorded.add_build(built)
    for (name, _), file in recorded.files.items():
        for loss in sorted(file.losses):
            log.warn("data", loss, Place(name), "measure fewer tests at a time, and combine them")
    return recorded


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


def _only_functions(
    files: list[FileCoverage], patterns: Sequence[str], log: Log
) -> list[FileCoverage]:
    def functions(file: FileCoverage) -> list[tuple[str, range]]:
        unmeasured = [(code.function, code.lines) for code in file.unmeasured if code.function]
        return [(function.name, function.lines) for function in file.functions] + unmeasured

    names = [name for file in files for name, _ in functions(file)]
    for pattern in patterns:
        if not any(names_function(pattern, name) for name in names):
            message = f"no function is named '{pattern}'"
            log.error("unknown-name", message, Place("--only"), suggestion(pattern, names))
    wanted = {name for name in names if any(names_function(p, name) for p in patterns)}
    chosen = ((file, [lines for f, lines in functions(file) if f in wanted]) for file in files)
    return [restricted(file, lines) for file, lines in chosen if lines]
