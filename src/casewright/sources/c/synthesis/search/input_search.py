"""A coverage-guided search for scripts that meet goals.

It is bounded by counted runs and draws from a seeded generator, so load does not change it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import Protocol

from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, items_in, meets
from casewright.model.c_scripts import CScript
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.drafts import Draft, Numbers, parts_of
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.runs import Fault, Run
from casewright.sources.c.synthesis.search.corpus import Corpus, Entry, Place, function_of, place_of
from casewright.sources.c.synthesis.search.crashes import (
    Crash,
    broken_contract,
    is_our_mistake,
    is_outside_memory,
    unstated_buffers,
)
from casewright.sources.c.synthesis.search.mutation import Mutation
from casewright.sources.c.synthesis.search.shrinking import shrunk, trimmed

_SANITIZED_COST = 4
_STEPS_OF_A_RUN = 2_000
"""A run that passes this many probes costs as much as another run."""
_SMALL = 30
"""The size up to which a script is kept as it is found."""
_BATCH = 8
"""The runs that are spent on one place before the next is chosen."""
_AMPLE = 4096
"""The elements that a buffer of unstated length gets when the code has run past its end."""


class ScriptRunner(Protocol):
    def run(self, script: CScript) -> Run: ...

    def sanitized(self, script: CScript) -> Run: ...


class InputSearch:
    """The search of one unit. What it has found for one function serves the others."""

    def __init__(self, harness: Harness, runner: ScriptRunner, seed: int = 0) -> None:
        self.corpus = Corpus()
        self.spent = 0
        """The work so far, in quick runs."""
        self._harness, self._interface = harness, harness.interface
        self._runner, self._random = runner, Random(seed)
        self._started: set[str] = set()
        self._given_time: set[str] = set()
        self._crashes: dict[tuple[str, int, str], tuple[tuple[bool, int], Crash]] = {}
        self._rejections = Counter[object]()

    def pursue(self, goals: Sequence[CoverageGoal], runs: int, patience: int = 300) -> None:
        """Search until the goals are met, or about so many runs are spent.

        A decision or a statement is given up after `patience` runs that were aimed at it, with no
        new coverage in its function. So a second call goes on where the first has stopped.
        """
        end, effort = self.spent + runs, Counter[Place]()
        known = -1
        while self.spent < end:
            if known != len(self.corpus.covered):
                known = len(self.corpus.covered)
                goals = [goal for goal in goals if not meets(goal, self.corpus.covered)]
                places = self._places(items_in(goals) - self.corpus.covered)
            place = min(places, key=effort.__getitem__, default=None)
            if place is None or effort[place] >= patience:
                return
            spent, gained = self.spent, self._aim_at(place)
            effort[place] += max(self.spent - spent, 1)
            advanced = {function_of(place_of(item)) for item in gained}
            for each in effort if advanced else ():
                if function_of(each) in advanced:
                    effort[each] //= 2

    def _places(self, items: Iterable[CoverageItem]) -> list[Place]:
        """Where to aim. All that no script has reached in one function is one place."""
        places = set()
        for place in set(map(place_of, items)):
            procedure = self._interface.program.procedures.get(function := function_of(place))
            if procedure and self._interface.entries(procedure):
                places.add(place if self.corpus.has_reached(place) else ("function", function))
        return sorted(places)

    def _aim_at(self, place: Place) -> set[CoverageItem]:
        """Run a batch of scripts that may come to a place. The result is what they first cover."""
        subject, random = self._interface.program.procedures[function_of(place)], self._random
        gained = set[CoverageItem]()
        if subject.name not in self._started:
            self._started.add(subject.name)
            for script in self._harness.first_scripts(subject.name):
                gained |= self._try(self._harness.draft(script))
        for _ in range(_BATCH):
            parent = self._parent(place, subject) if random.random() < 0.9 else None
            if parent:
                draft = Mutation(parent, subject, self._harness, self.corpus, random).draft()
            else:
                entries = self._interface.entries(subject)
                entry = entries[min(random.randrange(len(entries)) for _ in range(2))]
                Builder(self._interface, draft := Draft(), subject, random).add_call(entry, 0)
            gained |= self._try(draft)
        return gained

    def _parent(self, place: Place, subject: Procedure) -> Entry | None:
        """A script that reaches a place, or else its function, or else one of its callers."""
        corpus, random = self.corpus, self._random
        if parent := corpus.parent(place, random) or corpus.parent(subject.name, random):
            return parent
        callers = [each.name for each in self._interface.calls.callers(subject)]
        reached = [name for name in callers if corpus.has_reached(name)]
        return corpus.parent(random.choice(reached), random) if reached else None

    def add(self, script: CScript) -> Entry | None:
        """Take in a script from elsewhere, fitted to its lengths. None is for one with a fault."""
        draft = self._harness.draft(script)
        script = self._harness.script(draft)
        return self._admit(draft, script, self._run(script))

    def _run(self, script: CScript, *, sanitized: bool = False) -> Run:
        run = self._runner.sanitized(script) if sanitized else self._runner.run(script)
        self.spent += (_SANITIZED_COST if sanitized else 1) * (1 + run.steps // _STEPS_OF_A_RUN)
        return run

    def _try(self, draft: Draft) -> frozenset[CoverageItem]:
        """Run a draft, and keep it if it shows something new. The result is its new coverage."""
        run = self._run(script := self._harness.script(draft))
        new = self.corpus.new_items(run)
        if run.fault:
            last = draft.calls[min(run.fault.call, len(draft.calls) - 1)].procedure
            is_wanted = self._is_due((run.fault.kind, run.fault.line, last, new))
        else:
            is_wanted = self._is_due(new) if new else self.corpus.is_progress(run)
        if is_wanted and not run.fault and _size(draft) > _SMALL:
            script, run = self._trimmed(script, run, new)
            draft = self._harness.draft(script)
        if is_wanted and self._admit(draft, script, run):
            return new
        if is_wanted and not (new or run.fault):
            self.corpus.note_progress(run)
        return frozenset()

    def _trimmed(self, script: CScript, run: Run, new: Coverage) -> tuple[CScript, Run]:
        """A script without what its news does not need, so that changes hit what matters."""

        def is_still_news(candidate: CScript) -> bool:
            nonlocal run
            tried = self._run(candidate)
            holds = new <= tried.coverage if new else self.corpus.is_progress(tried)
            if holds and not tried.fault:
                run = tried
            return run is tried

        return trimmed(script, is_still_news, self._harness, 40 if new else 8), run

    def _is_due(self, outcome: object) -> bool:
        """Whether to look again at what has come to nothing before. It is done ever less often."""
        self._rejections[outcome] += 1
        return self._rejections[outcome] <= 4 or math.sqrt(self._rejections[outcome]).is_integer()

    def _admit(self, draft: Draft, script: CScript, run: Run) -> Entry | None:
        if run.fault and not run.fault.is_defect:
            return None
        if run.fault and run.fault.kind == "timeout":
            self._note_endless_run(draft, script, run.fault)
            return None
        fault = run.fault or self._run(script, sanitized=True).fault
        if not fault:
            self.corpus.add(entry := Entry(script, run, _size(draft) + run.steps // 50))
            return entry
        short = [each for each in unstated_buffers(parts_of(draft)) if each.length < _AMPLE]
        if short and is_outside_memory(fault):
            for buffer in short:
                buffer.length = min(buffer.length * 8, _AMPLE)
            return self._admit(draft, script := self._harness.script(draft), self._run(script))
        self._note_crash(draft, script, fault)
        return None

    def _note_endless_run(self, draft: Draft, script: CScript, fault: Fault) -> None:
        """A quick run is cut short early. So the first of each function is given more time."""
        function = draft.calls[-1].procedure.name
        if function not in self._given_time and not is_our_mistake(draft, fault, self._interface):
            self._given_time.add(function)
            if last := self._runner.sanitized(script).fault:
                self._note_crash(draft, script, last)

    def _note_crash(self, draft: Draft, script: CScript, fault: Fault) -> None:
        if fault.is_defect and not is_our_mistake(draft, fault, self._interface):
            crash = Crash(script, fault, broken_contract(draft, fault, self._interface))
            key, rank = _site(fault), (crash.contract is not None, _size(draft))
            if key not in self._crashes or rank < self._crashes[key][0]:
                self._crashes[key] = rank, crash

    def crashes(self, tries: int = 100) -> list[Crash]:
        """The smallest script for each place and kind of fault, in the order of the source."""
        found = [
            self._plainest(crash, tries // 4 if crash.contract else tries)
            for _, crash in self._crashes.values()
        ]
        found.sort(key=lambda crash: crash.contract is None)  # So that the plainly valid are kept.
        distinct = {_site(crash.fault): crash for crash in found}
        return [distinct[site] for site in sorted(distinct)]

    def _plainest(self, crash: Crash, tries: int) -> Crash:
        """The crash with a shrunk script, and as the sanitizers name it."""
        is_endless = crash.fault.kind == "timeout"
        named = None if is_endless else self._runner.sanitized(crash.script).fault
        crash = crash._replace(fault=named or crash.fault)

        def fails_alike(script: CScript) -> bool:
            nonlocal crash
            fault = self._run(script, sanitized=bool(named)).fault
            draft = self._harness.draft(script)
            if not fault or _site(fault) != _site(crash.fault):
                return False
            contract = broken_contract(draft, fault, self._interface)
            if is_our_mistake(draft, fault, self._interface) or (contract and not crash.contract):
                return False
            crash = Crash(script, fault, contract)
            return True

        shrunk(crash.script, fails_alike, self._harness, tries)
        return crash

    def shrink(self, script: CScript, holds: Callable[[Run], bool], tries: int = 150) -> CScript:
        """A plainer script with no fault, of whose run something still holds."""

        def is_good(candidate: CScript, *, sanitized: bool) -> bool:
            run = self._run(candidate)
            return not run.fault and holds(run) and (not sanitized or self._is_clean(candidate))

        best = shrunk(script, partial(is_good, sanitized=False), self._harness, tries)
        if best is script or self._is_clean(best):
            return best
        return shrunk(script, partial(is_good, sanitized=True), self._harness, tries)

    def _is_clean(self, script: CScript) -> bool:
        return self._run(script, sanitized=True).fault is None


def _site(fault: Fault) -> tuple[str, int, str]:
    return fault.file, fault.line, fault.kind


def _size(draft: Draft) -> int:
    """About how much there is to read in a draft, and to run."""
    parts = parts_of(draft)
    elements = sum(len(each.values) for each in parts if isinstance(each, Numbers))
    return len(parts) + elements + sum(8 + call.repeats // 8 for call in draft.calls)
