"""What running a script on compiled code shows."""

from dataclasses import dataclass
from typing import NamedTuple

from casewright.coverage.items import Coverage, CoverageItem


def vector_item(function: str, decision: int, vector: str) -> CoverageItem:
    """A vector such as `TF-`. Decisions are numbered as in `tree.Function.decisions`."""
    return CoverageItem("vector", f"{function}:{decision}", vector)


def statement_item(function: str, kind: str, number: int) -> CoverageItem:
    """What a `StatementProbe` of this kind and number records."""
    return CoverageItem(kind, f"{function}:{number}")


class Fault(NamedTuple):
    """A crash, undefined behaviour, or a run that does not end."""

    kind: str
    """Such as `heap-buffer-overflow`, `signed-integer-overflow` or `timeout`."""
    message: str
    file: str = ""
    line: int = 0


class Comparison(NamedTuple):
    """Two integers, or the bits of two floats, that the code has compared."""

    site: int
    size: int
    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Run:
    coverage: Coverage
    fault: Fault | None = None
    comparisons: tuple[Comparison, ...] = ()
    stub_counts: tuple[tuple[str, int], ...] = ()
    """How often each stub was called."""
