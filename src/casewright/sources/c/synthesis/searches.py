"""Settles the obligations of a unit's functions, by the cheapest means first.

The compiled search meets most. The prover is asked of what it leaves open, and the solver of what
is open still. The search then goes on from the solver's answers.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from casewright.coverage.generation.obligations import CodeObligation
from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, items_in, meets
from casewright.coverage.outline import ParsedScope
from casewright.model.c_scripts import CScript
from casewright.model.suites import Status
from casewright.sources.c.file_proofs import quoting
from casewright.sources.c.synthesis import solving
from casewright.sources.c.synthesis.containment import REPORT_IT, contained
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.obligations import obligations_of
from casewright.sources.c.synthesis.obstacles import ObstacleLog
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.probe_items import ProbeItems
from casewright.sources.c.synthesis.running import Runner
from casewright.sources.c.synthesis.search.corpus import function_of, place_of
from casewright.sources.c.synthesis.search.input_search import InputSearch
from casewright.sources.c.synthesis.solving.volatile_reads import described
from casewright.sources.c.unit_file import UnitFile

_FIRST_RUNS, _FIRST_PATIENCE = 500, 64
_LATER_RUNS, _LATER_PATIENCE = 2500, 400
_SOLVING, _SOLVING_AGAIN, _FINDING_READS, _FINDING_FAULTS = 0.2, 0.1, 0.05, 0.01
"""The shares of a function's time limit."""
_MOST_SHAPES = 2
_NO_ENTRY = "no function with external linkage calls it, so no test can"


class Searches:
    def __init__(
        self,
        file: UnitFile,
        scopes: Sequence[ParsedScope],
        runner: Runner,
        options: SynthesisOptions,
    ) -> None:
        self._file, self._options, self._items = file, options, ProbeItems(file)
        self.kept, self.obstacles = self._items.kept, ObstacleLog(runner)
        self.harness = Harness(file.host.program)
        self.inputs = InputSearch(self.harness, self.obstacles)
        self._unproved_file = unproved = file.rescored(file.recorded, with_proofs=False)
        self._unproved = {scope: self._scored(unproved, scope) for scope in scopes}
        self.obligations = {scope: found for scope, found in self._unproved.items() if found}
        """One is `missing` unless the existing tests, a proof or a pragma have settled it."""
        procedures = file.host.program.procedures
        self._in_order = sorted(self.obligations, key=lambda s: not procedures[s.name].is_external)
        """Callers come first, since their tests cover much of the static functions."""
        self._solved: dict[ParsedScope, list[CScript]] = {scope: [] for scope in scopes}
        """The shapes that the solver has been given."""
        self._covered = 0, self.kept
        self._pools = {s: options.pool(s, len(scopes)) for s in (_SOLVING, _SOLVING_AGAIN)}
        self._refuted: set[CoverageItem] = set()
        self._reads: dict[CoverageItem, str] = {}
        """For what only changing hardware can cover: the reads that it needs."""

    def _scored(self, file: UnitFile, scope: ParsedScope) -> list[CodeObligation]:
        return obligations_of(file, scope, self._items, paths=self._options.criterion == "path")

    @property
    def covered(self) -> Coverage:
        found = self.inputs.corpus.covered
        if self._covered[0] != len(found):
            self._covered = len(found), self.kept | found
        return self._covered[1]

    def run(self) -> None:
        stages: list[tuple[str, Callable[[ParsedScope], None], float]] = [
            ("searching for tests of", self._search_briefly, 0.15),
            ("proving", self._prove, 0.15),
            ("solving for tests of", self._solve_first, 0.15),
            ("searching for tests of", self._search_on, 0.2),
            ("looking for undefined behaviour in", self._find_faults, 0.05),
        ]
        for step, work, share in stages:
            for scope in self._in_order:
                with contained(self._file, scope, step):
                    work(scope)
                self._options.advance(share)
        self.withdraw_wrong_proofs()

    def _search_briefly(self, scope: ParsedScope) -> None:
        self._pursue(scope, _FIRST_RUNS, _FIRST_PATIENCE)

    def _solve_first(self, scope: ParsedScope) -> None:
        self._solve(scope, _SOLVING)
        self._find_reads(scope)

    def _search_on(self, scope: ParsedScope) -> None:
        self._pursue(scope, _LATER_RUNS, _LATER_PATIENCE)
        self._solve(scope, _SOLVING_AGAIN)

    def _open_goals(self, scope: ParsedScope) -> list[CoverageGoal]:
        """The goals that are not met, without what is covered or cannot be."""
        covered, hopeless, goals = self.covered, {*self._refuted, *self._reads}, []
        for obligation in self.obligations[scope]:
            if obligation.status == Status.MISSING and not meets(obligation.goal, covered):
                options = (
                    tuple(side - hopeless for side in option if side.isdisjoint(covered))
                    for option in obligation.goal
                )
                goals.append([option for option in options if all(option)])
        return [goal for goal in goals if goal]

    def _is_open(self, scope: ParsedScope) -> bool:
        return bool(self._open_goals(scope))

    def _wanted(self, scope: ParsedScope) -> Coverage:
        """What the solver should reach. It knows no paths, so it gets the branches of those."""
        wanted = items_in(self._open_goals(scope))
        if any(item.kind == "path" for item in wanted):
            branches = obligations_of(self._unproved_file, scope, self._items, paths=False)
            return items_in([each.goal for each in branches]) - self.covered - self._refuted
        return wanted

    def _pursue(self, scope: ParsedScope, runs: int, patience: int) -> None:
        scaled = self._options.runs
        self.inputs.pursue(self._open_goals(scope), scaled(runs), scaled(patience))

    def _prove(self, scope: ParsedScope) -> None:
        covered, engine = self.covered, self._file.engine
        unmet = (o for o in self.obligations[scope] if not meets(o.goal, covered))
        if all(obligation.status == Status.INFEASIBLE for obligation in unmet):
            return
        own = frozenset(item for item in covered if function_of(place_of(item)) == scope.name)
        for item in sorted(item for item in own if item.kind == "vector"):
            engine.note_vector(scope.name, _number(item), item.what)
        scored = self._scored(self._items.file_with(own), scope)
        settled = {o.id: o for o in scored if o.status in (Status.INFEASIBLE, Status.JUSTIFIED)}
        self.obligations[scope] = [settled.get(o.id, o) for o in self.obligations[scope]]
        vectors = sorted(item for item in self._wanted(scope) if item.kind == "vector")
        self._refuted.update(
            item for item in vectors if engine.against_vector(scope.name, _number(item), item.what)
        )

    def shapes(self, function: str, wanted: Coverage = frozenset()) -> list[CScript]:
        """Scripts whose numbers a solver may change: plain calls, and those that come nearest."""
        corpus, places = self.inputs.corpus, {*map(place_of, wanted)}
        reaching = [
            entry for entry in corpus.entries if function in _functions_in(entry.run.coverage)
        ]
        nearest: list[CScript] = []
        while reaching and len(nearest) < _MOST_SHAPES:
            best = max(
                reaching, key=lambda e: (len(places & {*map(place_of, e.run.coverage)}), -e.size)
            )
            nearest.append(best.script)
            if not (left := places - {*map(place_of, best.run.coverage)}) or left == places:
                break
            places = left
        plain = self.harness.first_scripts(function)
        is_called = any(script.calls[-1].function == function for script in plain)
        return [*plain[:1], *nearest] if is_called else [*nearest, *plain]

    def _solve(self, scope: ParsedScope, share: float) -> None:
        if not (wanted := self._wanted(scope)):
            return
        later = self._in_order[self._in_order.index(scope) :]
        waiting = sum(map(self._is_open, later))
        unit, solved = self._file.host, self._solved[scope]
        shapes = [shape for shape in self.shapes(scope.name, wanted) if shape not in solved]
        solved += shapes
        with self._pools[share].drawn(waiting) as deadline:
            for shape in shapes:
                if not (wanted := self._wanted(scope)) or not deadline.work_left:
                    return
                part = deadline.share(1 if shape is shapes[-1] else 0.7)
                for script in solving.scripts_reaching(unit, self.harness, [shape], wanted, part):
                    self.inputs.add(script)

    def _find_reads(self, scope: ParsedScope) -> None:
        if wanted := self._wanted(scope):
            shapes, deadline = (
                self.shapes(scope.name, wanted),
                self._options.deadline(_FINDING_READS),
            )
            needed = solving.changing_reads(self._file.host, self.harness, shapes, wanted, deadline)
            quote = quoting(self._file.host)
            self._reads |= {item: described(reads, quote) for item, reads in needed.items()}

    def _find_faults(self, scope: ParsedScope) -> None:
        """Run what the solver expects to have undefined behaviour, so that it becomes a finding."""
        plain = self.harness.first_scripts(scope.name)[:1]
        shapes = [script for script in plain if script.calls[-1].function == scope.name]
        deadline = self._options.deadline(_FINDING_FAULTS)
        found = solving.undefined_scripts(self._file.host, self.harness, shapes, deadline)
        for script in found.values():
            self.inputs.add(script)

    def withdraw_wrong_proofs(self, confirmed: Coverage = frozenset()) -> None:
        """If anything that was ruled out has run, no proof about the unit can be trusted."""
        seen = confirmed | self.inputs.corpus.covered
        if not (wrong := next((s for s in self.obligations if self._is_refuted(s, seen)), None)):
            return
        message = f"nothing is proved here, since a run of `{wrong.name}` has refuted a proof"
        self._file.log.warn("unproved", message, self._file.place(wrong.lines.start), REPORT_IT)
        self._refuted.clear()
        for scope in self.obligations:
            self.obligations[scope] = [
                replace(o, status=Status.MISSING, reason=None)
                if o.status == Status.INFEASIBLE
                else o
                for o in self._unproved[scope]
            ]

    def _is_refuted(self, scope: ParsedScope, seen: Coverage) -> bool:
        obligations, against = self.obligations[scope], self._file.engine.against_vector
        goals = [o.goal for o in obligations if o.status == Status.INFEASIBLE]
        vectors = sorted(item for item in items_in(goals) & seen if item.kind == "vector")
        return (
            any(meets(goal, seen) for goal in goals)
            or any(against(scope.name, _number(item), item.what) for item in vectors)
            or not self._refuted.isdisjoint(seen & items_in([o.goal for o in obligations]))
        )

    def why_open(self, scope: ParsedScope, obligation: CodeObligation, confirmed: Coverage) -> str:
        """Why an obligation is neither covered nor proved infeasible."""
        lacking = items_in([obligation.goal]) - confirmed - self.kept - self._refuted
        if not self.harness.entries(scope.name):
            return _NO_ENTRY
        if reads := next(filter(None, map(self._reads.get, sorted(lacking))), None):
            return f"only changing hardware can give it, such as where {reads}"
        if fault := self.obstacles.fault_after(lacking):
            where = f" ({Path(fault.file).name}, line {fault.line})" if fault.line else ""
            return f"the inputs that reach it make no test: {fault.message}{where}"
        if obligation.reason:
            return obligation.reason
        tried = self._file.engine.why_undecided(scope.name)
        entries = self._file.host.program.procedures
        if scope.name in entries and entries[scope.name].type.is_variadic:
            return f"a test passes nothing for `...`, no other input was found, and {tried}"
        return f"no input was found within the time limit, and {tried}"


def _number(item: CoverageItem) -> int:
    """The number of an item's decision."""
    return int(item.where.rpartition(":")[2])


@lru_cache(maxsize=1 << 12)
def _functions_in(coverage: Coverage) -> frozenset[str]:
    return frozenset(function_of(place_of(item)) for item in coverage)
