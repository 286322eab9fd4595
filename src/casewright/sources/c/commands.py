"""`generate`, `check` and `explain` where the sources are C files."""

from casewright.model.result import Result
from casewright.sources.base.request import Request
from casewright.sources.c.invocation import CInvocation


def generate(request: Request) -> Result:
    from casewright.sources.c.synthesis.generation import generate_suites

    return generate_suites(CInvocation(request))
