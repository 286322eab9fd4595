"""Looks for inputs: by mutation, guided by how near each comparison came, and then symbolically."""

import ast
import math
import re
from collections.abc import Iterator, Set
from typing import Any

from casewright.runtime.deadline import Deadline
from casewright.sources.python.synthesis.jobs import (
    IMPORT_SECONDS,
    Found,
    Item,
    Items,
    Search,
    meets,
)
from casewright.sources.python.synthesis.worker.domains import Domain, Draft, either, mutated
from casewright.sources.python.synthesis.worker.harness import Bench, Trial
from casewright.sources.python.synthesis.worker.import_settings import Configuration
from casewright.sources.python.synthesis.worker.loader import Loaded
from casewright.sources.python.synthesis.worker.minimisation import fewest, shrunk
from casewright.sources.python.synthesis.worker.random_values import Dice, difference
from casewright.sources.python.synthesis.worker.script_domains import Calls
from casewright.sources.python.synthesis.worker.type_domains import Kinds, Unbuildable
from casewright.sources.python.synthesis.worker.type_inference import Uses

_PATIENCE = 6000
"""Calls without progress. Counting them, and not seconds, makes the result repeatable."""
_POLISH = 400
"""Calls after every goal is met, in which to find inputs that meet more at once."""


def search(job: Search, loaded: Loaded) -> Iterator[Found]:
    """Each answer is better than the one before, so that a crash loses little."""
    yield Found()  # The import has worked.
    tree, deadline = ast.parse(loaded.source), Deadline(job.seconds)
    with loaded.guard.watching(IMPORT_SECONDS):
        uses = Uses(tree, vars(loaded.module))
    try:
        domain = _domain(job, kinds := Kinds(uses, loose=False))
    except Unbuildable as error:
        yield Found(obstacle=str(error))
        return
    configuration = Configuration(loaded.environment)
    bench = Bench(loaded, job, configuration, _mentioned(job, uses), guessed=kinds.guessed)
    hunt = _Hunt(job, bench, domain, _dice(job, loaded, uses, tree, configuration.varying))
    hunt.mutate(_PATIENCE, deadline.share(0.3 if kinds.guessed else 0.5))
    if hunt.open and kinds.guessed:
        hunt.domain = _domain(job, Kinds(uses, loose=True))
        hunt.mutate(_PATIENCE, deadline.share(0.5))
    if hunt.open and hunt.bench.is_worth_solving:
        yield hunt.answer(Deadline(0))
        from casewright.sources.python.synthesis.worker.symbolic_inputs import explore

        for draft in explore(domain, loaded, deadline.share(0.6)):
            hunt.consider(draft)
            if not hunt.open:
                break
        hunt.mutate(_PATIENCE // 3, deadline.share(0.7))
    yield hunt.answer(Deadline(max(deadline.remaining, job.seconds / 4)))


def _domain(job: Search, kinds: Kinds) -> Domain:
    domains, failures = [], []
    for entry in job.entries:
        try:
            domains.append(Calls(kinds, job.module.name).of(entry))
        except Unbuildable as error:
            failures.append(error)
    if not domains:
        raise failures[0]
    return either(domains)


def _mentioned(job: Search, uses: Uses) -> set[str]:
    """The names in the entries, and in the functions of the file that they name in turn."""
    names, wider = set[str](), {entry.name.rpartition(".")[2] for entry in job.entries}
    while wider != names:
        names = wider
        nodes = (n for f in uses.by_line.values() if f.name in names for n in ast.walk(f))
        wider = names | {getattr(node, "id", "") or getattr(node, "attr", "") for node in nodes}
    return names


def _dice(job: Search, loaded: Loaded, uses: Uses, tree: ast.Module, varying: Set[str]) -> Dice:
    dice = Dice(loaded.environment.is_private)
    names = {entry.name.rpartition(".")[2] for entry in job.entries}
    for node in (function for function in uses.by_line.values() if function.name in names):
        dice.read(node, near=True)
    for text in (text for entry in job.entries for text in job.module.preconditions.get(entry, ())):
        dice.read(ast.parse(text), near=True)
    dice.read(tree)
    spaces = [
        vars(loaded.module),
        *(vars(v) for v in vars(loaded.module).values() if isinstance(v, type)),
    ]
    for value in (v for s in spaces for n, v in s.items() if n[:2] != "__" and n not in varying):
        for member in value[:20] if type(value) in (list, tuple) else [value]:
            if isinstance(member, re.Pattern) and isinstance(member.pattern, str):
                dice.patterns.append("(?x)" * bool(member.flags & re.VERBOSE) + member.pattern)
        dice.learn(value)
    return dice


class _Hunt:
    def __init__(self, job: Search, bench: Bench, domain: Domain, dice: Dice) -> None:
        self._job, self.bench, self.domain, self._dice = job, bench, domain, dice
        self._wanted = frozenset(
            item for need in job.needs for option in need for side in option for item in side
        )
        self.open, self._shown = list(job.needs), set[Item]()
        self._corpus: list[Trial] = []
        self._nearest: dict[tuple[int, int], tuple[float, Trial]] = {}
        """By comparison and sign: the input that brought its two sides closest."""
        self._pool: dict[tuple[Items, bool], Trial] = {}
        self.consider(domain.simplest())

    def consider(self, draft: Draft) -> bool:
        """Try an input. Says whether it made progress."""
        trial = self.bench.attempt(draft)
        progress = not trial.items <= self._shown
        if progress:
            self._shown |= trial.items
            self._corpus.append(trial)
            known = self._shown | self._job.kept
            self.open = [need for need in self.open if not meets(need, known)]
        if shown := trial.items & self._wanted:
            rival = self._pool.setdefault((shown, trial.crashed), trial)
            if rival is not trial and draft.size() < rival.draft.size():
                self._pool[shown, trial.crashed] = trial
        for slot, left, right in trial.compared:
            progress |= self._compare(slot, left, right, trial)
        return progress

    def _compare(self, slot: int, left: Any, right: Any, trial: Trial) -> bool:
        if type(left) is str and type(right) in (str, tuple, list, set, frozenset, dict):
            # Text has no sides. It is equal or not, and `_swapped` makes it so in one step.
            equal = left == right or (type(right) is not str and left in right)
            for sign in [0] if equal else [1, -1]:
                self._nearest.setdefault((slot, sign), (0, trial))
            return False
        if (gap := difference(left, right)) is None:
            return False
        key = slot, (gap > 0) - (gap < 0)
        best = self._nearest[key][0] if key in self._nearest else math.inf
        if abs(gap) < best:
            self._nearest[key] = abs(gap), trial
            self._dice.learn(right)
        return abs(gap) < best * 0.9

    def _next(self) -> Draft:
        """Half the time it works on a comparison that has gone only one way, or was never equal."""
        dice, nearest = self._dice, self._nearest
        keys = (
            key
            for key in nearest
            if key[1] and not ((key[0], 0) in nearest and (key[0], -key[1]) in nearest)
        )
        if dice.choice(2) and (unsettled := list(keys)):
            slot, _ = key = dice.pick(unsettled)
            parent = nearest[key][1]
            dice.compared = [logged for logged in parent.compared if logged[0] == slot]
        elif self._corpus and dice.choice(8):
            parent = dice.pick(self._corpus)
            dice.compared = parent.compared
        else:
            dice.compared = ()
            return self.domain.draw(dice)
        return mutated(parent.draft, dice)

    def mutate(self, patience: int, deadline: Deadline) -> None:
        idle = 0
        while idle < (patience if self.open else _POLISH) and not deadline.passed:
            was_open = bool(self.open)
            idle = 0 if self.consider(self._next()) and was_open else idle + 1

    def answer(self, deadline: Deadline) -> Found:
        chosen = fewest(list(self._pool.values()), self._job.needs, self._job.kept)
        trials = [
            shrunk(trial, duties, self.bench, deadline.share(1 / (len(chosen) - at)))
            for at, (trial, duties) in enumerate(chosen)
        ]
        scripts = tuple((trial.script, trial.items) for trial in trials)
        return Found(scripts, self.bench.obstacle, self.bench.unpinned)
