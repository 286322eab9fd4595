"""What saving a file comes to: new contents, or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from casewright.core.diagnostics import Diagnostic, InputError, Place, refusal
from casewright.core.values import listed

FORCE = "write to another name, or give --force to replace it"
UNMARKED = "it has no checksums, so a change to a cell that casewright wrote cannot be seen"
_LISTED_CASES = 100


@dataclass(frozen=True, slots=True)
class Replacement:
    data: bytes
    warnings: Sequence[Diagnostic] = ()
    backup: str = ""
    """Why a copy of the earlier file must be kept, if it must."""
    companions: Mapping[Path, bytes] = field(default_factory=dict)
    """Files that take over a part of the earlier one."""


def would_lose(message: str, place: Place, hint: str = FORCE) -> InputError:
    return refusal("overwrite", message, place, hint)


def not_ours(place: Place) -> InputError:
    return would_lose("this file exists, and was not written by casewright as it stands", place)


def no_longer_applies(labels: Sequence[str], place: Place, hint: str) -> Diagnostic:
    """The warning that names the cases, or rows, whose results are not carried over."""
    names = [*dict.fromkeys(labels)]
    if more := names[_LISTED_CASES:]:
        names[_LISTED_CASES:] = [f"{len(more):,} more"]
    message = f"what was entered for {listed(names)} no longer applies"
    return Diagnostic("retired", message, place, hint, "warning")
