"""Searches for inputs: by mutation guided by branch distance, and then by symbolic execution."""

import ast
import inspect
import math
import re
import statistics
from collections import Counter
from collections.abc import Hashable, Sequence, Set
from typing import Any, TypeVar

from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, items_in, meets
from casewright.model.call_scripts import Imported
from casewright.runtime.clock_deadline import ClockDeadline
from casewright.sources.python.syntax.ast_queries import mentioned_in
from casewright.sources.python.synthesis import jobs
from casewright.sources.python.synthesis.jobs import EntryFunction, SearchJob
from casewright.sources.python.synthesis.worker.call_limits import CallLimiter
from casewright.sources.python.synthesis.worker.domains import (
    Domain,
    ScalarDomain,
    ValueTree,
    crossed,
    mutated,
    one_of,
)
from casewright.sources.python.synthesis.worker.harness import Candidate, Harness
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.random_values import RandomValues, difference
from casewright.sources.python.synthesis.worker.script_domains import ScriptDomains
from casewright.sources.python.synthesis.worker.script_runner import resolve
from casewright.sources.python.synthesis.worker.type_domains import TypeDomains, Unbuildable
from casewright.sources.python.synthesis.worker.type_inference import TypeInference
from casewright.sources.python.synthesis.worker.value_usage import text_of

T = TypeVar("T", bound=Hashable)
_STALL_LIMIT = 6000
"""The calls allowed without progress. Counting them, and not seconds, makes runs repeatable."""
_MOST_SYMBOLIC_ITEMS = 80
"""Calls that cover more items than this are too long for CrossHair to get through a few paths."""
_PATIENCE = 60
"""After this many tries in vain, an aim is chosen half as often."""
_FEW_PARENTS = 8
_HUGE = 10**5
_SMALL = 100
"""The size of an input that is as good a parent as any smaller one."""
_EXTRA_CALLS = 400
"""Calls after every goal is met, in which to find inputs that meet more at once."""


def guided_search(job: SearchJob, loaded: LoadedModule, deadline: ClockDeadline) -> "GuidedSearch":
    """The search after it has mutated inputs towards the goals. May raise `Unbuildable`."""
    module = ast.parse(loaded.source)
    with loaded.limiter.limiting(jobs.IMPORT_SECONDS):
        inference = TypeInference(module, vars(loaded.module), loaded.environment.is_private)
    domain = _domain(job, types := TypeDomains(inference))
    harness = Harness(loaded, job, _mentioned(job, inference), types)
    rng = _seeded_values(job, loaded, inference, harness.settings.varying)
    guided = GuidedSearch(job, harness, domain, rng, loaded.limiter)
    guided.is_guessed = types.guessed
    guided.mutate(_STALL_LIMIT, deadline.share(0.3 if types.guessed else 0.5))
    if guided.open_goals and types.guessed:
        types.loose = True
        guided.mutate(_STALL_LIMIT, deadline.share(0.5))
        types.loose = False
    return guided


def finish_search(
    guided: "GuidedSearch", job: SearchJob, loaded: LoadedModule, deadline: ClockDeadline
) -> None:
    """Try symbolic execution on the goals that are left, and mutate what it finds."""
    if job.symbolic and guided.is_solvable:
        guided.solve(guided.domain, loaded, deadline.share(0.25 if guided.is_guessed else 0.6))
    guided.mutate(_STALL_LIMIT // 3, deadline)


def _domain(job: SearchJob, types: TypeDomains) -> Domain:
    domains, failures = [], []
    callers = (entry for given in job.entries for entry in _public_callers(given, job.module.name))
    for entry in dict.fromkeys(callers):
        try:
            domains.append(ScriptDomains(types, job.module.name).for_entry_function(entry))
        except Unbuildable as error:
            failures.append(error)
    if not domains:
        raise failures[0]
    return one_of(domains)


def _public_callers(entry: EntryFunction, module: str) -> list[EntryFunction]:
    """For a private method, the public ones that reach it, even by inheritance. Or else itself."""
    owner, _, name = entry.name.rpartition(".")
    if not owner or not name.startswith("_") or name.endswith("__"):
        return [entry]
    try:
        members = inspect.getmembers_static(resolve(Imported(module, owner)), inspect.isfunction)
    except AttributeError:
        return [entry]
    names, wider = set[str](), {name}
    while wider != names:
        names = wider
        wider = names | {key for key, f in members if not names.isdisjoint(f.__code__.co_names)}
    return [EntryFunction(f"{owner}.{key}") for key in sorted(names) if key[0] != "_"] or [entry]


def _mentioned(job: SearchJob, inference: TypeInference) -> set[str]:
    """The names in the entries, and in the functions of the file that they name in turn."""
    names, wider = set[str](), {entry.name.rpartition(".")[2] for entry in job.entries}
    while wider != names:
        names = wider
        wider = names | mentioned_in(*(f for f in inference.by_line.values() if f.name in names))
    return names


def _seeded_values(
    job: SearchJob, loaded: LoadedModule, inference: TypeInference, varying: Set[str]
) -> RandomValues:
    """A source of random values that knows the module's constants and patterns."""
    rng = RandomValues(loaded.environment.is_private)
    names = {entry.name.rpartition(".")[2] for entry in job.entries}
    for node in (function for function in inference.by_line.values() if function.name in names):
        rng.learn_constants(node, near=True)
    for text in (text for entry in job.entries for text in job.module.preconditions.get(entry, ())):
        rng.learn_constants(ast.parse(text), near=True)
    rng.learn_constants(inference.module)
    classes = (value for value in vars(loaded.module).values() if isinstance(value, type))
    spaces = map(vars, (loaded.module, *classes))
    for value in (v for s in spaces for n, v in s.items() if n[:2] != "__" and n not in varying):
        for member in value[:20] if type(value) in (list, tuple) else [value]:
            if isinstance(member, re.Pattern):
                rng.patterns.append(str(text_of(member)))
        rng.learn(value)
    return rng


def _decisions_in(goals: Sequence[CoverageGoal]) -> set[str]:
    return {item.where for item in items_in(goals) if item.kind == "vector"}


class GuidedSearch:
    def __init__(
        self,
        job: SearchJob,
        harness: Harness,
        domain: Domain,
        rng: RandomValues,
        limiter: CallLimiter,
    ) -> None:
        self._limiter, self._tries = limiter, Counter[Hashable]()
        """How often each comparison, decision and input of the corpus was aimed at in vain."""
        self._job, self.harness, self.domain, self.rng = job, harness, domain, rng
        self._aim: Hashable = None
        self.is_guessed = False
        """Whether some type is a guess, so that most symbolic paths end in a `TypeError`."""
        self._wanted = items_in(job.goals)
        self.open_goals, self._covered = list(job.goals), set[CoverageItem]()
        self._corpus: list[Candidate] = []
        self._nearest: dict[tuple[int, int], tuple[float, Candidate]] = {}
        """The least branch distance so far and its input, by comparison and sign."""
        self._candidates: dict[tuple[Coverage, bool], Candidate] = {}
        self._frontier: dict[str, dict[str, Candidate]] = {}
        """For each decision with an open goal, a small input for each vector that it has had."""
        self._open_decisions = _decisions_in(self.open_goals)
        self.try_input(simplest := domain.simplest())
        self._is_constant = simplest.is_fixed and domain.draw(rng).is_fixed

    def try_input(self, tree: ValueTree) -> bool:
        """Try an input. Says whether it made progress."""
        candidate = self.harness.execute(tree)
        if self._limiter.obstacle:
            self._limit_numbers(candidate.tree)
            if self._corpus:  # A stopped call is costly, and so would its mutations be.
                self._tries[self._aim] += 4 * _PATIENCE
                return False
        progress = not candidate.coverage <= self._covered
        if progress:
            self._covered |= candidate.coverage
            self._corpus.append(candidate)
            known = self._covered | self._job.kept
            self.open_goals = [goal for goal in self.open_goals if not meets(goal, known)]
            self._open_decisions = _decisions_in(self.open_goals)
            self._frontier = {k: v for k, v in self._frontier.items() if k in self._open_decisions}
        self._note_frontier(candidate)
        if shown := candidate.coverage & self._wanted:
            rival = self._candidates.setdefault((shown, candidate.crashed), candidate)
            if rival is not candidate and tree.size() < rival.tree.size():
                self._candidates[shown, candidate.crashed] = candidate
        for slot, left, right in candidate.compared:
            progress |= self._note_distance(slot, left, right, candidate)
        return progress

    def _note_frontier(self, candidate: Candidate) -> None:
        """Keep the input for the open decisions that it reaches: if new there, or now and then."""
        is_refreshing = not candidate.crashed and not self.rng.choice(16)
        vectors = (i for i in candidate.coverage if i.where in self._open_decisions)
        for kind, decision, vector in sorted(vectors):
            if kind == "vector":
                inputs = self._frontier.setdefault(decision, {})
                self._tries[decision] *= vector in inputs
                rival = inputs.setdefault(vector, candidate)
                if is_refreshing and candidate.tree.size() <= max(_SMALL, rival.tree.size()):
                    inputs[vector] = candidate

    def _note_distance(self, slot: int, left: Any, right: Any, candidate: Candidate) -> bool:
        if type(left) is str and type(right) in (str, tuple, list, set, frozenset, dict):
            # Text has no sides. It is equal or not, and `_swapped` makes it so in one step.
            equal = left == right or (type(right) is not str and left in right)
            for sign in [0] if equal else [1, -1]:
                self._nearest.setdefault((slot, sign), (0, candidate))
            return False
        if (gap := difference(left, right)) is None:
            return False
        key = slot, (gap > 0) - (gap < 0)
        best = self._nearest[key][0] if key in self._nearest else math.inf
        if abs(gap) < best:
            self._nearest[key] = abs(gap), candidate
            self._tries[key] *= abs(gap) >= best * 0.9
            self.rng.learn(right)
        return abs(gap) < best * 0.9

    def _is_settled(self, slot: int, sign: int) -> bool:
        return (slot, 0) in self._nearest and (slot, -sign) in self._nearest

    def next_input(self) -> ValueTree:
        """A new input. Most aim at a one-sided comparison or an open decision, while that pays."""
        rng, nearest, self._aim = self.rng, self._nearest, None
        keys = (key for key in nearest if key[1] and not self._is_settled(*key))
        if rng.choice(2) and (key := self._promising(list(keys))):
            parent = nearest[key][1]
            rng.compared = [logged for logged in parent.compared if logged[0] == key[0]]
            return mutated(parent.tree, rng)
        if rng.choice(2) and (decision := self._promising(list(self._frontier))):
            parent = rng.pick([*self._frontier[decision].values()])
        elif self._corpus and rng.choice(8):
            at = min((rng.choice(len(self._corpus)) for _ in range(2)), key=self._tries.__getitem__)
            self._tries[at] += 1
            parent, self._aim = self._corpus[at], at
        else:
            rng.compared = ()
            return self.domain.draw(rng)
        rng.compared = parent.compared
        if len(self._corpus) > _FEW_PARENTS and not rng.choice(5):
            return crossed(parent.tree, rng.pick(self._corpus).tree, rng)
        return mutated(parent.tree, rng)

    def _promising(self, aims: Sequence[T]) -> T | None:
        """One of the aims or none. The more often one was tried in vain, the less it is chosen."""
        for aim in (self.rng.pick(aims) for _ in range(2 * bool(aims))):
            if self.rng.choice(_PATIENCE + self._tries[aim]) < _PATIENCE:
                self._tries[aim] += 1
                self._aim = aim
                return aim
        return None

    def _limit_numbers(self, tree: ValueTree) -> None:
        """If a call was stopped only for a huge number, draw none so large in its place again."""
        scalars = ((p, t) for p, t in tree.subtrees() if isinstance(t.domain, ScalarDomain))
        numbers = [(p, t) for p, t in scalars if type(t.value) in (int, float)]
        path, part = max(numbers, key=lambda pair: abs(pair[1].value), default=((), None))
        if part and isinstance(part.domain, ScalarDomain) and abs(part.value) > _HUGE:
            self.harness.execute(tree.replaced(path, part.domain.simplest()))
            if not self._limiter.obstacle:
                part.domain.largest = _HUGE

    def mutate(self, stall_limit: int, deadline: ClockDeadline) -> None:
        idle = 0
        has_setup = any(not candidate.tree.is_fixed for candidate in self._corpus)
        stall_limit *= has_setup or not self._is_constant
        while idle < (stall_limit if self.open_goals else _EXTRA_CALLS) and not deadline.passed:
            was_open = bool(self.open_goals)
            idle = 0 if self.try_input(self.next_input()) and was_open else idle + 1

    @property
    def is_solvable(self) -> bool:
        """Whether there is an input to solve for, and calls are short enough to follow."""
        sizes = [len(candidate.coverage) for candidate in self._corpus]
        return not self._is_constant and statistics.median(sizes or [0]) <= _MOST_SYMBOLIC_ITEMS

    def solve(self, domain: Domain, loaded: LoadedModule, deadline: ClockDeadline) -> None:
        from casewright.sources.python.synthesis.worker.symbolic_inputs import symbolic_inputs

        for tree in symbolic_inputs(domain, loaded, deadline):
            self.try_input(tree)
            if not self.open_goals:
                break

    @property
    def candidates(self) -> list[Candidate]:
        """The smallest input found for each set of wanted coverage items."""
        return list(self._candidates.values())

    @property
    def corpus(self) -> list[Candidate]:
        """The inputs that covered something new, or came nearest to a side of a comparison."""
        return [*self._corpus, *(candidate for _, candidate in self._nearest.values())]
