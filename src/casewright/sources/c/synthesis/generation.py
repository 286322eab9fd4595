"""`generate` for C files."""

from casewright.core.diagnostics import Place, UsageError, refusal
from casewright.core.values import listed
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.coverage.scoring.arguments import scorable_criterion
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.sources.base.code_invocation import prefixed
from casewright.sources.c.invocation import ChosenFile, CInvocation
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.running import Runner, Unrunnable
from casewright.sources.c.synthesis.suites import CSuiteBuilder

_CRITERIA = (*SHORT_CIRCUIT, "path")
_PROOF_SHARE = 0.5


def generate_suites(invocation: CInvocation) -> Result:
    request, log = invocation.request, invocation.log
    criterion, suites, findings = _criterion(request.criterion), list[Suite](), list[Finding]()
    scored_by = "masking" if criterion == "path" else criterion
    with log.catching(), deep_stack():
        scoring = ScoringOptions(scored_by, proof_seconds=invocation.seconds * _PROOF_SHARE)
        files = invocation.files(scoring)
        done, total = 0.0, sum(len(functions) for _, functions in files)

        def advance(share: float) -> None:
            nonlocal done
            done += share
            invocation.progress(int(done), total)

        options = SynthesisOptions(
            criterion=criterion,
            seconds=invocation.seconds,
            faults=request.faults,
            side_effects=request.allow_side_effects,
            advance=advance,
        )
        for chosen in (chosen for chosen in files if chosen.functions):
            with log.catching():
                new, of_file = _generated(chosen, options)
                suites += (prefixed(s, chosen.file.unit.path) for s in new) if files[1:] else new
                findings += of_file
        invocation.progress(total, total)
    subjects = tuple(suite.subject for suite in suites)
    result = Result(suites=tuple(suites), findings=tuple(findings), subjects=subjects)
    side_effects = "allowed" if request.allow_side_effects else ""
    return invocation.finish(result, criterion=criterion, side_effects=side_effects)


def _criterion(asked: str) -> str:
    if (criterion := scorable_criterion(asked, "path")) not in _CRITERIA:
        why = f"{criterion} needs the values of conditions that C skips"
        raise UsageError(f"{why}; the criteria for C are {listed([*_CRITERIA])}")
    return criterion


def _generated(chosen: ChosenFile, options: SynthesisOptions) -> tuple[list[Suite], list[Finding]]:
    file, functions = chosen
    try:
        with Runner(file.host, allow_side_effects=options.side_effects) as runner:
            builder = CSuiteBuilder(file, functions, runner, options)
            return builder.suites(), builder.findings()
    except Unrunnable as problem:
        raise refusal(
            "unsupported", f"its tests cannot be run: {problem}", Place(file.name)
        ) from None
