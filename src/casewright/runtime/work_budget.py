"""A limit on a search that counts its work, so that the result does not depend on the load."""

from __future__ import annotations


class WorkBudget:
    """A unit of work takes about a microsecond. What is spent counts for `within` too."""

    def __init__(self, units: float, *, within: WorkBudget | None = None) -> None:
        self._left, self._outer = units, within

    @classmethod
    def of_seconds(cls, seconds: float) -> WorkBudget:
        return cls(seconds * 1e6)

    @property
    def left(self) -> float:
        return max(0, min(self._left, self._outer.left) if self._outer else self._left)

    def spend(self, units: float) -> None:
        self._left -= units
        if self._outer:
            self._outer.spend(units)

    def share(self, fraction: float) -> WorkBudget:
        """A smaller budget, which leaves the rest for later steps."""
        return WorkBudget(self.left * fraction, within=self)
