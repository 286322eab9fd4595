"""What running a script on compiled code shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from casewright.coverage.items import Coverage, CoverageItem

_NO_DEFECTS = {"precondition", "invalid-script", "side-effect", "abort", "assertion"}
_NO_DEFECTS |= {"unrepeatable", "memory-limit", "failed-check", "compile-error"}


def vector_item(function: str, decision: int, vector: str) -> CoverageItem:
    """A vector such as `TF-`. Decisions are numbered as in `tree.Function.decisions`."""
    return CoverageItem("vector", f"{function}:{decision}", vector)


def statement_item(function: str, kind: str, number: int) -> CoverageItem:
    """What a `StatementProbe` of this kind and number records."""
    return CoverageItem(kind, f"{function}:{number}")


def path_item(function: str, segment: str, digits: str) -> CoverageItem:
    """A path of the segment that has this key in `ProbePlan.paths`."""
    return CoverageItem("path", f"{function}:{segment}", digits)


class Fault(NamedTuple):
    """Why a script is no test: a crash, undefined behaviour, or another early end of its run."""

    kind: str
    """Such as `heap-buffer-overflow`, `signed-integer-overflow`, `timeout` or `abort`."""
    message: str
    file: str = ""
    line: int = 0
    address: int | None = None
    """For `null-dereference` and `invalid-address`: the address that could not be used."""
    call: int = 0
    """The position of the script's call in which it came."""

    @property
    def is_defect(self) -> bool:
        """Whether the code went wrong. It did not if it chose to stop, or if we stopped it."""
        return self.kind not in _NO_DEFECTS


class Comparison(NamedTuple):
    """Two integers, or the bits of two floats, that the code has compared."""

    site: int
    size: int
    left: int
    right: int
    is_float: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    coverage: Coverage
    """Runs that cover the same mostly share one object, so a set finds it quickly."""
    fault: Fault | None = None
    comparisons: Sequence[Comparison] = ()
    """The first few at each site, and the last. They are decoded only when they are read."""
    stub_counts: tuple[tuple[str, int], ...] = ()
    """How often each stub was called, whether or not the script has it."""
    compared_bytes: Sequence[tuple[bytes, bytes]] = ()
    """The starts of what `strcmp`, `memcmp` and their kin were given."""
    hits: frozenset[int] = frozenset()
    """A number for each probe that was passed more than once, with roughly how often."""
    state: frozenset[int] = frozenset()
    """A number for each of the first bytes of static data that changed, with roughly its value."""
    ended_by: str = ""
    """A function that never returns, such as `exit`, if it was called. A test can expect that."""
    steps: int = 0
    """The work that it took: about the number of probes that it passed."""
