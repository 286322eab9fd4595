"""Keeps the plainest script for each place and kind of fault that a search meets."""

from typing import Protocol

from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.harness.drafts import size_of
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.runs import Fault, Run
from casewright.sources.c.synthesis.search.crashes import Crash, broken_contract, is_our_mistake
from casewright.sources.c.synthesis.search.shrinking import shrunk

_SHRINKING_TRIES = 100
_Site = tuple[str, int, str]


class ScriptRunner(Protocol):
    def run(self, script: CScript) -> Run: ...

    def sanitized(self, script: CScript) -> Run: ...


class CrashLog:
    def __init__(self, harness: Harness, runner: ScriptRunner) -> None:
        self._harness, self._runner = harness, runner
        self._kept: dict[_Site, tuple[tuple[bool, int], Crash]] = {}
        self._given_time: set[str] = set()

    def note(self, script: CScript, fault: Fault) -> None:
        if (crash := self._judged(script, fault)) and fault.kind == "timeout":
            crash = self._with_more_time(script)
        if crash:
            rank = crash.contract is not None, size_of(self._harness.draft(script))
            if (site := _site(crash)) not in self._kept or rank < self._kept[site][0]:
                self._kept[site] = rank, crash

    def _judged(self, script: CScript, fault: Fault | None) -> Crash | None:
        """The crash, if there is one and it says something of the code."""
        draft, interface = self._harness.draft(script), self._harness.interface
        if not fault or not fault.is_defect or is_our_mistake(draft, fault, interface):
            return None
        return Crash(script, fault, broken_contract(draft, fault, interface))

    def _with_more_time(self, script: CScript) -> Crash | None:
        """A quick run is stopped early. So the first of each function is run again for longer."""
        if (function := script.calls[-1].function) in self._given_time:
            return None
        self._given_time.add(function)
        return self._judged(script, self._runner.sanitized(script).fault)

    def crashes(self) -> list[Crash]:
        """Each with a shrunk script, and as the sanitizers name it, in the order of the source.

        A contract that a function's callers must keep is given once, however many faults show it.
        """
        found = [self._plainest(crash) for _, crash in self._kept.values()]
        by_site: dict[_Site, Crash] = {}
        for crash in sorted(found, key=lambda crash: crash.contract is not None):
            by_site.setdefault(_site(crash), crash)
        distinct: dict[object, Crash] = {}
        for site, crash in sorted(by_site.items()):
            distinct.setdefault((_called(crash), crash.contract) if crash.contract else site, crash)
        return list(distinct.values())

    def _plainest(self, crash: Crash) -> Crash:
        is_endless = crash.fault.kind == "timeout"
        quick_fault = self._runner.run(crash.script).fault
        run = self._runner.run if quick_fault else self._runner.sanitized
        best = first = crash._replace(fault=quick_fault or crash.fault)

        def fails_alike(script: CScript) -> bool:
            nonlocal best
            found = self._judged(script, run(script).fault)
            if found and _site(found) == _site(first) and (best.contract or not found.contract):
                best = found
            return best is found

        shrunk(crash.script, fails_alike, self._harness, _SHRINKING_TRIES // (1 + 4 * is_endless))
        return self._judged(best.script, self._runner.sanitized(best.script).fault) or crash


def _called(crash: Crash) -> str:
    calls = crash.script.calls
    return calls[min(crash.fault.call, len(calls) - 1)].function


def _site(crash: Crash) -> _Site:
    """Where a fault is. An endless loop is stopped at any line, and some faults have none."""
    fault = crash.fault
    if fault.kind == "timeout" or not fault.line:
        return _called(crash), 0, fault.kind
    return fault.file, fault.line, fault.kind
