"""Remembers the faults that have kept runs from being tests."""

from collections.abc import Iterable

from casewright.coverage.items import Coverage, CoverageItem
from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.running import Runner
from casewright.sources.c.synthesis.runs import Fault, Run

_OF_THE_SCRIPT = ("precondition", "invalid-script")


class ObstacleLog:
    """A runner that notes, for each item, the first fault of a run that had covered it."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._noted = runner, set[Coverage]()
        self._faults: dict[CoverageItem, Fault] = {}

    def run(self, script: CScript) -> Run:
        return self._noting(self._runner.run(script))

    def sanitized(self, script: CScript) -> Run:
        return self._noting(self._runner.sanitized(script))

    def _noting(self, run: Run) -> Run:
        if run.fault:
            self.note(run.coverage, run.fault)
        return run

    def note(self, coverage: Coverage, fault: Fault) -> None:
        if coverage not in self._noted and fault.kind not in _OF_THE_SCRIPT:
            self._noted.add(coverage)
            for item in coverage:
                known = self._faults.setdefault(item, fault)
                if fault.line and not known.line:
                    self._faults[item] = fault

    def fault_after(self, items: Iterable[CoverageItem]) -> Fault | None:
        """What has gone wrong in a run that covered one of some items."""
        return next(filter(None, map(self._faults.get, sorted(items))), None)
