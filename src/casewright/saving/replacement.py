"""The new contents of a file that is saved over, and the errors and warnings of saving."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from casewright.core.diagnostics import Diagnostic, InputError, Place, refusal
from casewright.core.values import listed

_FORCE = "write to another name, or give --force to replace it"
NO_CHECKSUMS = "it has no checksums, so a change to a cell that casewright wrote cannot be seen"
_LISTED_CASES = 100


@dataclass(frozen=True, slots=True)
class Replacement:
    """The bytes that are to replace a file, and what else must be written or said."""

    data: bytes
    warnings: Sequence[Diagnostic] = ()
    backup: str = ""
    """Why a copy of the earlier file must be kept, if it must."""
    companions: Mapping[Path, bytes] = field(default_factory=dict)
    """Files that take over a part of the earlier one."""


def would_lose(message: str, place: Place, remedy: str = "") -> InputError:
    """The refusal to replace a file. Its hint offers `remedy`, and then `--force`."""
    return refusal("overwrite", message, place, f"{remedy}; or {_FORCE}" if remedy else _FORCE)


def not_ours(place: Place) -> InputError:
    return would_lose("this file exists, and was not written by casewright as it stands", place)


def retired_warning(labels: Sequence[str], place: Place, hint: str) -> Diagnostic:
    """The warning that names the cases, or rows, whose results are not carried over."""
    names = [*dict.fromkeys(labels)]
    if more := names[_LISTED_CASES:]:
        names[_LISTED_CASES:] = [f"{len(more):,} more"]
    message = f"what was entered for {listed(names)} no longer applies"
    return Diagnostic("retired", message, place, hint, "warning")
