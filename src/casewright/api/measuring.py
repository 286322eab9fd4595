"""Reporting on measured runs of code."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from casewright.api.reported_files import ReportedFiles
from casewright.core.diagnostics import Log, Place, suggestion
from casewright.coverage import data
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
    only, omit, exclude_also = map(as_text_list, (only, omit, exclude_also))
    taken, lacks_data = dict[str, str](), False
    with log.catching(), no_collection():
        languages = code_languages()
        recorded = _recorded(folder, data_file, languages, log)
        # Git knows only the originals.
        if has_package_twice(recorded) or (compare_branch and has_installed_copies(recorded)):
            recorded = Checkout(folder, languages).localise(recorded)
        config = str(coverage_config) if coverage_config else None
        scope = ReportScope(
            folder, recorded, log, config=config, omit=omit, exclude_also=exclude_also
        )
        project = MeasuredProject(folder, recorded, languages)
        chosen = ReportedFiles(project, scope, folder, paths, omit, log)
        taken = scope.settings | {"tests left out": "; ".join(chosen.tests_left_out)}
        if compare_branch:
            chosen.keep_changes_since(compare_branch)
        if criterion not in SHORT_CIRCUIT and "clauses" not in recorded.options:
            message = f"{criterion} needs the values that short-circuit skips"
            hint = "run with --clauses, or pytest with --mcdc-clauses"
            hint = "for C, choose masking or unique-cause" if chosen.are_compiled else hint
            log.warn("unmeasured", f"{message}, and no run recorded them", hint=hint)
        options = ScoringOptions(
            criterion, recorded.options, module_paths, time_limit * prove, scope.lines, build
        )
        files += chosen.scored(options, progress)
        taken |= {f"flags of {name}": flags for name, flags in options.used_flags.items()}
        files = _only_functions(files, only, log) if only else files
        lacks_data = not only and chosen.check_for_unbuilt()
        if thresholds:
            lacks_data = chosen.check_evidence(files, thresholds, has_unbuilt=lacks_data)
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
        part=CoveragePart(tuple(files), thresholds, lacks_data, folder),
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
