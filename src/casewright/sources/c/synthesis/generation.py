"""`generate` for C files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from casewright.core.diagnostics import Diagnostic, Place, UsageError
from casewright.core.values import listed
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.coverage.scoring.arguments import scorable_criterion
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.sources.base.code_invocation import prefixed
from casewright.sources.base.request import Request
from casewright.sources.c.invocation import ChosenFile, CInvocation
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.running import Runner, Unrunnable
from casewright.sources.c.synthesis.suites import CSuiteBuilder

_CRITERIA = (*SHORT_CIRCUIT, "path")


class _Generated(NamedTuple):
    """What one file gives."""

    suites: Sequence[Suite] = ()
    findings: Sequence[Finding] = ()
    diagnostics: Sequence[Diagnostic] = ()
    """Those that are not yet in the command's log."""


def generate_suites(invocation: CInvocation) -> Result:
    request, suites, findings = invocation.request, list[Suite](), list[Finding]()
    criterion = _criterion(request)
    with invocation.log.catching(), deep_stack():
        files = _files(invocation)
        is_shared = invocation.executor or (invocation.jobs > 1 and len(files) > 1)
        results = (_in_workers if is_shared else _in_turn)(invocation, files)
        for (file, _), generated in zip(files, results, strict=True):
            has_others = len(invocation.paths) > 1
            suites += (prefixed(s, file.unit.path) if has_others else s for s in generated.suites)
            findings += generated.findings
            for diagnostic in generated.diagnostics:
                invocation.log.add(diagnostic)
    subjects = tuple(suite.subject for suite in suites)
    result = Result(suites=tuple(suites), findings=tuple(findings), subjects=subjects)
    side_effects = "allowed" if request.allow_side_effects else ""
    return invocation.finish(result, criterion=criterion, side_effects=side_effects)


def _criterion(request: Request) -> str:
    if (criterion := scorable_criterion(request.criterion, "path")) not in _CRITERIA:
        why = f"{criterion} needs the values of conditions that C skips"
        raise UsageError(f"{why}; the criteria for C are {listed([*_CRITERIA])}")
    return criterion


def _files(invocation: CInvocation) -> list[ChosenFile]:
    criterion = _criterion(invocation.request)
    scored_by = "masking" if criterion == "path" else criterion
    scoring = ScoringOptions(scored_by, proof_seconds=invocation.seconds)
    return [chosen for chosen in invocation.files(scoring) if chosen.functions]


def _in_turn(invocation: CInvocation, files: Sequence[ChosenFile]) -> Iterator[_Generated]:
    done, total = 0.0, sum(len(chosen.functions) for chosen in files)

    def advance(share: float) -> None:
        nonlocal done
        before, done = done, done + share
        if int(done) > int(before):
            invocation.progress(int(done), total)

    options = SynthesisOptions(
        criterion=_criterion(invocation.request),
        seconds=invocation.seconds,
        faults=invocation.request.faults,
        side_effects=invocation.request.allow_side_effects,
        advance=advance,
    )
    invocation.progress(0, total)
    for chosen in files:
        finished = int(done) + len(chosen.functions)
        generated = _generated(chosen, options)
        invocation.progress(done := finished, total)
        yield generated


def _generated(chosen: ChosenFile, options: SynthesisOptions) -> _Generated:
    file, functions = chosen
    try:
        with Runner(file.host, allow_side_effects=options.side_effects) as runner:
            if not runner.has_sanitizers:
                message = "its tests are run without sanitizers, which may hide undefined behaviour"
                hint = "install clang or GCC with their sanitizer libraries"
                file.log.warn("installation", message, Place(file.name), hint)
            builder = CSuiteBuilder(file, functions, runner, options)
            return _Generated(builder.suites(), builder.findings())
    except Unrunnable as problem:
        file.log.error("unsupported", f"its tests cannot be run: {problem}", Place(file.name))
        return _Generated()


def _in_workers(invocation: CInvocation, files: Sequence[ChosenFile]) -> Iterator[_Generated]:
    """The functions of a file share a corpus, so a worker takes a whole file."""
    requests = [_request_for(chosen, invocation) for chosen in files]
    for outcome in invocation.outcomes(_work, requests, [chosen.file.name for chosen in files]):
        yield _Generated(diagnostics=[outcome]) if isinstance(outcome, Diagnostic) else outcome


def _request_for(chosen: ChosenFile, invocation: CInvocation) -> Request:
    """What a worker needs to read a file again, since a unit does not pickle."""
    unit, options = chosen.file.unit, invocation.request.options.copy()
    assume = [text for text in invocation.assume if text not in unit.misfits]
    options.update({"assume": assume, "only": (), "executor": None, "progress": None})
    names = [f"{unit.path}::{scope.name}" for scope in chosen.functions]
    return replace(invocation.request, files=names, options=options)


def _work(request: Request) -> _Generated:
    invocation = CInvocation(request)
    with deep_stack():
        generated = next(_in_turn(invocation, _files(invocation)), _Generated())
    return generated._replace(diagnostics=[*invocation.log])
