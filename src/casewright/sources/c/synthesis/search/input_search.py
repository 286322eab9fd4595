"""A coverage-guided search for scripts that meet goals.

It is bounded by counted runs and draws from a seeded generator, so load does not change it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, items_in, meets
from casewright.model.c_scripts import CScript
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.drafts import Draft, parts_of, size_of
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.runs import Run
from casewright.sources.c.synthesis.search.corpus import Corpus, Entry, Place, function_of, place_of
from casewright.sources.c.synthesis.search.crash_log import CrashLog, ScriptRunner
from casewright.sources.c.synthesis.search.crashes import (
    Crash,
    is_outside_memory,
    unstated_buffers,
)
from casewright.sources.c.synthesis.search.mutation import Mutation
from casewright.sources.c.synthesis.search.shrinking import trimmed

_SANITIZED_COST = 4
_STEPS_TO_READ, _STEPS_TO_RUN = 1_000, 25_000
"""The steps that cost as much as a run: the first few, whose comparisons are read, and others."""
_SMALL = 30
"""The size up to which a script is kept as it is found."""
_BATCH = 8
"""The runs that are spent on one place before the next is chosen."""
_AMPLE = 4096
"""The elements that a buffer of unstated length gets when the code has run past its end."""


class InputSearch:
    """The search of one unit. What it has found for one function serves the others."""

    def __init__(self, harness: Harness, runner: ScriptRunner, seed: int = 0) -> None:
        self.corpus = Corpus()
        self.spent = 0
        """The work so far, in quick runs."""
        self._harness, self._interface = harness, harness.interface
        self._runner, self._random = runner, Random(seed)
        self._started: set[str] = set()
        self._unfinished = Corpus()
        """Scripts that got somewhere new before a fault, such as past one more assertion."""
        self._crash_log = CrashLog(harness, runner)
        self._rejections = Counter[object]()

    def pursue(self, goals: Sequence[CoverageGoal], runs: int, patience: int = 300) -> None:
        """Search until the goals are met, or about so many runs are spent.

        A decision or a statement is given up after `patience` runs that were aimed at it, with no
        new coverage in its function.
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
            effort[place] += min(self.spent - spent, 3 * _BATCH)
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
            if parent and not (parent.run.fault and random.random() < 0.2):
                corpus = self._unfinished if parent.run.fault else self.corpus
                draft = Mutation(parent, subject, self._harness, corpus, random).draft()
            else:
                entries = self._interface.entries(subject)
                entry = entries[min(random.randrange(len(entries)) for _ in range(2))]
                Builder(self._interface, draft := Draft(), subject, random).add_call(entry, 0)
            gained |= self._try(draft)
        return gained

    def _parent(self, place: Place, subject: Procedure) -> Entry | None:
        """A script that reaches a place, or else its function, or else one of its callers."""
        random = self._random
        corpora = [self.corpus, self._unfinished][:: 1 if random.random() < 0.8 else -1]
        for where in (place, subject.name):
            for corpus in corpora:
                if parent := corpus.parent(where, random):
                    return parent
        for callers in self._interface.callers_by_distance(subject):
            reached = [
                (c, each.name) for c in corpora for each in callers if c.has_reached(each.name)
            ]
            if reached:
                corpus, name = random.choice(reached)
                return corpus.parent(name, random)
        return None

    def add(self, script: CScript) -> Entry | None:
        """Take in a script from elsewhere, fitted to its lengths. None is for one with a fault."""
        draft = self._harness.draft(script)
        script = self._harness.script(draft)
        return self._admit(draft, script, self._run(script))

    def _run(self, script: CScript, *, sanitized: bool = False) -> Run:
        run = self._runner.sanitized(script) if sanitized else self._runner.run(script)
        cost = 1 + min(run.steps // _STEPS_TO_READ, 4) + run.steps // _STEPS_TO_RUN
        self.spent += cost * (_SANITIZED_COST if sanitized else 1)
        return run

    def _try(self, draft: Draft) -> frozenset[CoverageItem]:
        """Run a draft, and keep it if it shows something new. The result is its new coverage."""
        run = self._run(script := self._harness.script(draft))
        new = self.corpus.new_items(run)
        if run.fault:
            last = draft.calls[min(run.fault.call, len(draft.calls) - 1)].procedure
            self._keep_unfinished(draft, script, run, last)
            is_wanted = self._is_due((run.fault.kind, run.fault.line, last, new))
        else:
            is_wanted = self._is_due(new) if new else self.corpus.is_progress(run)
        if is_wanted and not run.fault and size_of(draft) > _SMALL:
            script, run = self._trimmed(script, run, new)
            draft = self._harness.draft(script)
        if is_wanted and self._admit(draft, script, run):
            return new
        if is_wanted and not (new or run.fault):
            self.corpus.note_progress(run)
        return frozenset()

    def _keep_unfinished(self, draft: Draft, script: CScript, run: Run, last: Procedure) -> None:
        """Keep a script with a fault to build on, if it gets further than others have."""
        ahead = run.coverage - self.corpus.covered
        is_stuck = ahead or not self.corpus.has_reached(last.name)
        if not is_stuck:
            return
        run = replace(run, coverage=ahead | {CoverageItem("call", f"{last.name}:")})
        is_quick, unfinished = run.steps < _STEPS_TO_RUN, self._unfinished
        if unfinished.new_items(run) or (is_quick and unfinished.is_progress(run)):
            unfinished.add(Entry(script, run, size_of(draft) + run.steps // 50))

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
        fault = run.fault or self._run(script, sanitized=True).fault
        if not fault:
            self.corpus.add(entry := Entry(script, run, size_of(draft) + run.steps // 50))
            return entry
        short = [each for each in unstated_buffers(parts_of(draft)) if each.length < _AMPLE]
        if short and is_outside_memory(fault):
            for buffer in short:
                buffer.length = min(buffer.length * 8, _AMPLE)
            return self._admit(draft, script := self._harness.script(draft), self._run(script))
        self._crash_log.note(script, fault)
        return None

    def crashes(self) -> list[Crash]:
        """The smallest script for each place and kind of fault, in the order of the source."""
        return self._crash_log.crashes()
