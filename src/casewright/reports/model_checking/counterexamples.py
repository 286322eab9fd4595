"""The trace of each property that fails, in full."""

from casewright.model.results import Extras, Result
from casewright.reports.terminal import Screen
from casewright.reports.terminal.verdicts import verdict_lines


def render(result: Result, extras: Extras) -> bytes:
    failed = (each for each in result.properties if each.verdict == "fails")
    lines = (line for each in failed for line in verdict_lines(each, Screen(detail="all")))
    return "".join(f"{line}\n" for line in lines).encode()
