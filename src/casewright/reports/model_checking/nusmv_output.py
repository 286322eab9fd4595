"""What NuSMV printed."""

from casewright.model.results import Extras, Result


def render(result: Result, extras: Extras) -> bytes:
    return (result.nusmv_output or "").encode(errors="backslashreplace")
