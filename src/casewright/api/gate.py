"""Puts the result of `assess` under a threshold, which passes only on evidence."""

from dataclasses import replace

from casewright.model.result import Result

_WITHOUT_EVIDENCE = ("dead", "undecided")
"""The findings that something can never apply, or that a case was not run or not judged."""


def gated(result: Result, fail_under: float) -> Result:
    """The result with its threshold, and an error for each finding that voids its score."""
    findings = tuple(
        replace(finding, severity="error") if finding.code in _WITHOUT_EVIDENCE else finding
        for finding in result.findings
    )
    settings = {**result.settings, "fail under": f"{fail_under:g}%"}
    return replace(result, findings=findings, fail_under=fail_under, settings=settings)
