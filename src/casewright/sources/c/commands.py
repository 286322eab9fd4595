"""`generate`, `check` and `explain` where the sources are C files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from casewright.core.diagnostics import Diagnostic, Log
from casewright.core.values import listed
from casewright.coverage.data import FileData
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.model.result import Result
from casewright.model.result_parts import CodePart
from casewright.sources.base.code_invocation import is_older_than_data
from casewright.sources.base.request import Request
from casewright.sources.c.building.measured_builds import MeasuredBuilds
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.compiler.build_command import BuildCommand
from casewright.sources.c.inspection.explanations import explain_function
from casewright.sources.c.inspection.findings import check_function
from casewright.sources.c.invocation import ChosenFile, CInvocation
from casewright.sources.c.recording.locations import project_folders
from casewright.sources.c.unit_file import UnitFile

T = TypeVar("T")
_MOST_NAMED = 10
_Work = Callable[[UnitFile, ParsedScope], T]


def generate(request: Request) -> Result:
    from casewright.sources.c.synthesis.generation import generate_suites

    return generate_suites(CInvocation(request))


def check(request: Request) -> Result:
    invocation = CInvocation(request)
    results = _inspected(invocation, check_function)
    findings = tuple(finding for _, checked in results for finding in checked.findings)
    if names := [f"`{name}`" for name, checked in results if checked.lacks_context]:
        more = [f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
        which = listed([*names[:_MOST_NAMED], *more])
        message = f"the limit ended the search through other functions and static data for {which}"
        invocation.log.warn("unproved", message, hint="a higher --time-limit may find more")
    subjects = tuple(name for name, _ in results)
    return invocation.finish(Result(command="check", findings=findings, subjects=subjects))


def explain(request: Request) -> Result:
    invocation = CInvocation(request)
    functions = tuple(each for _, each in _inspected(invocation, explain_function) if each)
    subjects = tuple(function.name for function in functions)
    return invocation.finish(Result(command="explain", part=CodePart(functions), subjects=subjects))


def may_count_tests_in(tests: Path, keep: Sequence[Path]) -> bool:
    roots = (path if path.is_dir() else path.parent for path in keep)
    builds = MeasuredBuilds(folder for root in roots for folder in project_folders(root))
    return builds.has_compiled(tests) or is_older_than_data(tests, keep)


@dataclass(frozen=True, slots=True)
class _FileJob:
    """Some functions of a file. They share their proofs, so one process takes them all in turn."""

    path: Path
    command: BuildCommand
    assumptions: Sequence[str]
    seconds: float
    indices: Sequence[int]
    file: UnitFile | None = None
    progress: Callable[[int, int], object] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A unit does not pickle, so a worker reads the file again."""
        return _FileJob, (self.path, self.command, self.assumptions, self.seconds, self.indices)

    def read(self) -> UnitFile:
        unit = read_unit(self.path, *self.command, assumptions=self.assumptions)
        return UnitFile(unit, FileData(), ScoringOptions(proof_seconds=self.seconds), Log())


def _inspected(invocation: CInvocation, work: _Work[T]) -> list[tuple[str, T]]:
    """For each chosen function, its name and the result of `work`."""
    results = list[tuple[str, T]]()
    with invocation.log.catching(), deep_stack():
        files = invocation.files(ScoringOptions(proof_seconds=invocation.seconds))
        jobs = [_job_for(chosen, invocation, is_alone=len(files) == 1) for chosen in files]
        names = [file.name for file, _ in files]
        for outcome in invocation.outcomes(partial(_inspect, work), jobs, names):
            if isinstance(outcome, Diagnostic):
                invocation.log.add(outcome)
                continue
            results += outcome[0]
            for diagnostic in outcome[1]:
                invocation.log.add(diagnostic)
    return results


def _job_for(chosen: ChosenFile, invocation: CInvocation, *, is_alone: bool) -> _FileJob:
    file, unit = chosen.file, chosen.file.unit
    command = BuildCommand(unit.compiler, unit.flags, unit.keywords)
    indices = [*map(file.functions.index, chosen.functions)]
    progress = invocation.progress if is_alone else None
    return _FileJob(
        unit.path, command, invocation.assume, invocation.seconds, indices, file, progress
    )


def _inspect(work: _Work[T], job: _FileJob) -> tuple[list[tuple[str, T]], list[Diagnostic]]:
    results, log = list[tuple[str, T]](), Log()
    with deep_stack():
        file = job.file or job.read()
        for done, index in enumerate(job.indices):
            if job.progress:
                job.progress(done, len(job.indices))
            with log.catching():
                results.append(((scope := file.functions[index]).name, work(file, scope)))
    return results, [*log]
