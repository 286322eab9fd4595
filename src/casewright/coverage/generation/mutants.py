"""Mutants of functions. Detecting one is a coverage item, so one cover serves both ends."""

from dataclasses import dataclass

from casewright.coverage.items import Coverage, CoverageItem


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class CodeMutant:
    """A function with one small mistake in it."""

    id: str
    kind: str
    text: str
    label: str
    """Names a test that is there only to detect it."""
    reached_by: Coverage
    """The statements of which a call has to run one to detect it."""
    decision: str | None = None
    """For a negation: the key of its decision."""

    @property
    def detected(self) -> CoverageItem:
        return CoverageItem("detects", self.id)

    def is_reached(self, coverage: Coverage) -> bool:
        return not self.reached_by.isdisjoint(coverage)

    def detected_with(self, coverage: Coverage) -> Coverage:
        """The items for detecting a negation by a call that has one of these vectors."""
        vectors = (i.what for i in coverage if i.where == self.decision and i.kind == "vector")
        return frozenset(CoverageItem("detects", self.id, vector) for vector in vectors)

    def detections(self, coverage: Coverage) -> Coverage:
        """The items that a call with this coverage earns if it detects the mutant."""
        if not self.is_reached(coverage):
            return frozenset()
        return frozenset([self.detected, *(self.detected_with(coverage) if self.decision else ())])
