"""`generate`, `check` and `explain` where the sources are C files."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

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
from casewright.sources.c.invocation import CInvocation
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


class _Recipe(NamedTuple):
    """What a worker needs to read a file again, since a unit does not pickle."""

    path: Path
    command: BuildCommand
    assumptions: tuple[str, ...]
    seconds: float


def _inspected(invocation: CInvocation, work: _Work[T]) -> list[tuple[str, T]]:
    """For each chosen function, its name and the result of `work`."""
    results = list[tuple[str, T]]()
    with invocation.log.catching(), deep_stack():
        files = invocation.files(ScoringOptions(proof_seconds=invocation.seconds))
        functions = [(file, scope) for file, scopes in files for scope in scopes]
        if invocation.jobs == 1 and not invocation.executor:
            outcomes = invocation.outcomes(lambda pair: work(*pair), functions)
        else:
            jobs = [(_recipe(file, invocation), file.functions.index(s)) for file, s in functions]
            outcomes = invocation.outcomes(partial(_inspect, work), jobs)
        for (_, scope), outcome in zip(functions, outcomes, strict=True):
            if isinstance(outcome, Diagnostic):
                invocation.log.add(outcome)
            else:
                results.append((scope.name, outcome))
    _read.cache_clear()
    return results


def _recipe(file: UnitFile, invocation: CInvocation) -> _Recipe:
    unit = file.unit
    command = BuildCommand(unit.compiler, unit.flags, unit.keywords)
    return _Recipe(unit.path, command, tuple(invocation.assume), invocation.seconds)


@lru_cache(maxsize=1)
def _read(recipe: _Recipe) -> UnitFile:
    unit = read_unit(recipe.path, *recipe.command, assumptions=recipe.assumptions)
    return UnitFile(unit, FileData(), ScoringOptions(proof_seconds=recipe.seconds), Log())


def _inspect(work: _Work[T], job: tuple[_Recipe, int]) -> T:
    recipe, index = job
    with deep_stack():
        file = _read(recipe)
        return work(file, file.functions[index])
