from functools import partial
from pathlib import Path

from casewright.core.diagnostics import Place, SourceText
from casewright.core.syntax import parse
from casewright.core.types import Boolean, Variable
from casewright.logic.generation.suites import generate_suite
from casewright.model.decisions import Decision
from casewright.model.existing_tests import SuiteRequest
from casewright.model.result import Result
from casewright.runtime.files import read_bytes
from casewright.sources.base.decision_invocation import DecisionInvocation


def read(request):
    run, decisions = DecisionInvocation(request), []
    for path in map(Path, request.files):
        for number, line in enumerate(read_bytes(path, run.log).decode().splitlines(), 1):
            if not line.startswith("#"):
                text, place = " and ".join(line.split()), Place(str(path), number)
                switches = tuple(Variable(name, Boolean()) for name in line.split())
                predicate = parse(SourceText(text), "standard", flags=None)
                decisions.append(Decision(f"L{number}", text, predicate, switches, place=place))
    run.choose(decisions)
    return run


def diagnose(request):
    return read(request).finish(Result())


def generate(request):
    run = read(request)
    work = partial(
        generate_suite, criterion=run.criterion, seconds=run.seconds, faults=request.faults
    )
    suites = run.results(work, [(decision, SuiteRequest(decision)) for decision in run.chosen])
    return run.finish(Result(suites=tuple(suites)))
