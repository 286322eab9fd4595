"""`generate`, `check` and `explain` where the sources are Python files."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar

from casewright.core.diagnostics import Diagnostic, Log, Place
from casewright.coverage.data import CoverageData, FileData
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.coverage.scoring.arguments import read_data, scorable_criterion
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.model.result_parts import CodePart
from casewright.model.suites import Suite
from casewright.runtime.files import read_bytes
from casewright.sources.base.code_invocation import CodeInvocation, is_older_than_data, prefixed
from casewright.sources.base.request import Request
from casewright.sources.python.inspection import check_function, explain_function
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.proofs.codebase import Codebase
from casewright.sources.python.proofs.module_names import ModuleContext
from casewright.sources.python.recording.selection import PythonSelection
from casewright.sources.python.synthesis.jobs import Job
from casewright.sources.python.synthesis.options import SynthesisOptions
from casewright.sources.python.synthesis.preconditions import parse_condition
from casewright.sources.python.synthesis.suites import PythonSuiteBuilder
from casewright.sources.python.synthesis.worker_process import WorkerAnswers, Workers, run_job

T = TypeVar("T")
_WAITING_THREADS = 32
"""The threads that wait on an executor, each for one job at a time."""


class _PythonInvocation(CodeInvocation):
    nameable = "function or class"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._texts: dict[Path, bytes] = {}
        self.root = Path(request.root or ".").resolve()
        self._context_of = cache(Codebase(self.root, self.paths).context_of)

    def files_in(self, folder: Path) -> Iterator[Path]:
        return PythonSelection(folder, ["."], ()).files()

    def parsed(
        self, options: ScoringOptions, kept: CoverageData | None = None
    ) -> Iterator[tuple[Path, PythonFile]]:
        for path in self.paths:
            with self.log.catching():
                source = self._texts[path] = read_bytes(path, self.log)
                recorded, lack = self.kept_data(path, source, kept) if kept else (FileData(), "")
                if lack and b"def " in source:
                    self.warn_nothing_kept(path, lack)
                context = self._context_of(path)
                yield path, PythonFile(str(path), source, recorded, options, self.log, context)

    def inspected(self, work: Callable[[PythonFile, ParsedScope], T]) -> list[tuple[str, T]]:
        """For each chosen function, its name and the result of `work`."""
        names, functions = [], []
        with deep_stack():
            for path, file in self.parsed(ScoringOptions()):
                numbered = [(scope.name, index) for index, scope in enumerate(file.functions)]
                for index in self.chosen(path, numbered):
                    names.append(file.functions[index].name)
                    functions.append((str(path), self._texts[path], self._context_of(path), index))
        results = []
        outcomes = self.outcomes(partial(_inspect, work, self.seconds), functions, names)
        for name, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, Diagnostic):
                self.log.add(outcome)
            else:
                results.append((name, outcome))
        _parse.cache_clear()
        return results


@lru_cache(maxsize=1)
def _parse(name: str, source: bytes, context: ModuleContext, seconds: float) -> PythonFile:
    options = ScoringOptions(proof_seconds=seconds)
    return PythonFile(name, source, FileData(), options, Log(), context)


def _inspect(
    work: Callable[[PythonFile, ParsedScope], T],
    seconds: float,
    function: tuple[str, bytes, ModuleContext, int],
) -> T:
    """The result of `work` on a function. A parsed file does not pickle, so this parses it."""
    name, source, context, index = function
    with deep_stack():
        file = _parse(name, source, context, seconds)
        return work(file, file.functions[index])


def check(request: Request) -> Result:
    files = _PythonInvocation(request)
    results = files.inspected(check_function)
    findings = tuple(finding for _, of_function in results for finding in of_function)
    subjects = tuple(name for name, _ in results)
    return files.finish(Result(command="check", findings=findings, subjects=subjects))


def explain(request: Request) -> Result:
    files = _PythonInvocation(request)
    results = tuple(function for _, function in files.inspected(explain_function) if function)
    subjects = tuple(function.name for function in results)
    return files.finish(Result(command="explain", part=CodePart(results), subjects=subjects))


def generate(request: Request) -> Result:
    criterion = scorable_criterion(request.criterion, "path")
    files, kept = _PythonInvocation(request), CoverageData()
    keep, invalid, allow_side_effects = request.tests, request.invalid, request.allow_side_effects
    log, texts, suites = files.log, files.assume, list[Suite]()
    findings: list[Finding] = []
    done, total, executor = itertools.count(1), 0, files.executor
    threads = _WAITING_THREADS if executor else files.jobs

    def run(job: Job, seconds: float, variables: Mapping[str, str]) -> WorkerAnswers:
        task = partial(run_job, job, seconds, variables)
        return executor.submit(task).result() if executor else task()

    with log.catching(), deep_stack(), ThreadPoolExecutor(threads) as pool:
        for path in keep:
            kept.merge(read_data(path, str(path), log))
        synthesis_options = SynthesisOptions(
            root=files.root,
            criterion=criterion,
            assumptions=[parse_condition(text, Place("--assume")) for text in texts],
            invalid=invalid,
            side_effects=allow_side_effects,
            faults=request.faults,
            seconds=files.seconds,
            workers=Workers(run, pool.map),
            done=lambda: files.progress(next(done), total),
        )
        scored_by = "masking" if criterion == "path" else criterion
        recorded = kept.options - {"asserts"} | {"clauses"}
        options = ScoringOptions(scored_by, recorded, proof_seconds=files.seconds / 2)
        applied, parsed = set(), list(files.parsed(options, kept if keep else None))
        planned = []
        for path, file in parsed:
            with log.catching():
                builder = PythonSuiteBuilder(file, path.resolve(), synthesis_options)
                chosen = files.chosen(path, [(s.name, s) for s in builder.subjects])
                planned.append((path, builder, chosen))
        total = sum(len(chosen) for _, _, chosen in planned)
        files.progress(0, total)
        for path, builder, chosen in planned:
            with log.catching():
                new = builder.suites(chosen, directly=files.is_narrowed(path))
                suites += [prefixed(suite, path) for suite in new] if len(parsed) > 1 else new
                applied |= builder.assumed
                findings += builder.findings
        for text, assumption in zip(texts, synthesis_options.assumptions, strict=True):
            if assumption not in applied and not log.failed:
                message = f"no function has the parameters that '{text}' speaks of"
                log.error("unknown-name", message, Place("--assume"))
                suites.clear()
    subjects = tuple(suite.subject for suite in suites)
    return files.finish(
        Result(
            command="generate", suites=tuple(suites), findings=tuple(findings), subjects=subjects
        ),
        criterion=criterion,
        invalid="inputs too" if invalid else "",
        side_effects="allowed" if allow_side_effects else "",
    )


def may_count_tests_in(tests: Path, keep: Sequence[Path]) -> bool:
    return is_older_than_data(tests, keep)


def default_root(sources: Sequence[Path], outputs: Sequence[Path]) -> Path | None:
    """The folder that the tests share with their module, and so import it from, if there is one."""
    if any(map(Path.is_dir, sources)) or all(path.suffix != ".py" for path in outputs):
        return None
    folders = {path.resolve().parent for path in (*sources, *outputs) if path.suffix == ".py"}
    return folders.pop() if len(folders) == 1 else None
