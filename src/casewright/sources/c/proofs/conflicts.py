"""Finds the fewest outcomes and premises that rule a goal out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

from casewright.runtime.deadline import Deadline
from casewright.solve.smt.incremental import Core
from casewright.solve.smt.terms import Term, TermNode
from casewright.sources.c.proofs.abstract_run import EFFORT, AbstractRun, Occurrence
from casewright.sources.c.proofs.events import Defined, Inductive, Premise, Test
from casewright.sources.c.proofs.houdini import breaking
from casewright.sources.c.symbolic.state import Guard
from casewright.sources.c.symbolic.trace import Site

_EFFORT_TO_DROP = EFFORT // 4
_MOST_OPTIONS = 4


class Outcome(NamedTuple):
    site: Site
    value: bool
    is_label: bool = False

    @classmethod
    def of(cls, test: Test, value: bool) -> "Outcome":
        return cls(test.site, value, not test.probe)


class Either(NamedTuple):
    """That one of these holds. A lone one lists the outcomes of what is too long to tell."""

    options: tuple["Conjunction", ...]


Conjunction = tuple[Outcome | Either, ...]


class Conflict(NamedTuple):
    outcomes: Conjunction
    """What each way to the goal needs. They cannot all hold, given the premises."""
    premises: list[Premise]


def _minimal(
    run: AbstractRun, fact: Term, assumptions: Sequence[Term], deadline: Deadline
) -> list[Term]:
    """The assumptions that are needed to rule a fact out. The later ones are preferred."""
    needed = [*assumptions]
    for tried in [None, *assumptions]:
        if tried is None or tried in needed:
            others = [each for each in needed if each is not tried]
            effort = EFFORT if tried is None else _EFFORT_TO_DROP
            answer = run.executor.solver.check([fact], others, [], deadline, effort)
            if isinstance(answer, Core):
                needed = answer.assumptions
            elif not answer:
                break
    return needed


def support_of(run: AbstractRun, premise: Inductive, deadline: Deadline) -> list[Premise]:
    """The other premises that a run needs to keep an invariant."""
    checks = (each for each in run.points if each[1].is_check and each[1].scope == premise.scope)
    broken = run.smt.any_(breaking(run, *each, [premise.invariant]) for each in checks)
    premises = run.premises()
    order = sorted(premises, key=lambda term: (premises[term] == premise, _rank(premises[term])))
    return [premises[term] for term in _minimal(run, broken, order, deadline)]


def _rank(premise: Premise) -> int:
    """Premises of a lower rank are the first to be dropped."""
    if isinstance(premise, Inductive):
        return 2 if len(premise.invariant) > 1 else 3
    return 1 if isinstance(premise, Defined) else 0


class ConflictFinder:
    """Each outcome on the way to a goal binds only if its switch is on, so a core can name it."""

    def __init__(self, run: AbstractRun, occurrences: Sequence[Occurrence]) -> None:
        self._run, self._smt, self._occurrences = run, run.smt, occurrences
        self._alternatives = run.executor.branching.alternatives
        self._switches = defaultdict[Outcome, Term](lambda: run.smt.fresh("Bool"))
        self._sources = defaultdict[Term, list[tuple[Test, bool]]](list)
        """The tests that can have put each conjunct into a guard."""
        for test in (each for each in run.events if isinstance(each, Test)):
            if isinstance(run.executor.branching.under(test.guard, test.truth), TermNode):
                for value in (True, False):
                    self._sources[run.literal(test, value)].append((test, value))
        self._relaxed_merge, self._needs_of_merge = (
            cache(self._relax_merge),
            cache(self._merge_needs),
        )
        self._kept: set[Outcome] = set()

    def _outcomes(
        self, path: Guard, merge: TermNode | None
    ) -> Iterator[tuple[TermNode, Outcome | None]]:
        """The conjuncts of a whole guard or of one way into a merge, each with its source."""
        context = self._run.executor.branching.contexts[merge] if merge else ()
        for at, conjunct in enumerate(path):
            sources, before = self._sources.get(conjunct), {*context, *path[:at]}
            nearest = sources and min(sources, key=lambda each: len(before ^ {*each[0].guard}))
            yield conjunct, Outcome.of(*nearest) if nearest else None

    def _relaxed(self, path: Guard, merge: TermNode | None = None) -> Iterator[Term]:
        for conjunct, outcome in self._outcomes(path, merge):
            if conjunct in self._alternatives:
                yield self._relaxed_merge(conjunct)
            else:
                yield self._smt.implies(self._switches[outcome], conjunct) if outcome else conjunct

    def _relax_merge(self, merge: TermNode) -> Term:
        smt = self._smt
        return smt.any_(smt.all_(self._relaxed(path, merge)) for path in self._alternatives[merge])

    def _relaxed_occurrence(self, occurrence: Occurrence) -> Term:
        smt, conjuncts = self._smt, [*self._relaxed(occurrence.guard)]
        for test, value in occurrence.tests:
            literal = self._run.literal(test, value)
            conjuncts.append(smt.implies(self._switches[Outcome.of(test, value)], literal))
        return self._run.at(occurrence.time, *conjuncts)

    def conflict(self, premises: Iterable[Term], deadline: Deadline) -> Conflict:
        """`premises` are enough to rule the goal out."""
        run, named = self._run, self._run.premises()
        relaxed = self._smt.any_(map(self._relaxed_occurrence, self._occurrences))
        order = sorted(premises, key=lambda term: _rank(named[term]))
        needed = _minimal(run, relaxed, [*order, *self._switches.values()], deadline)
        self._kept = {outcome for outcome, switch in self._switches.items() if switch in needed}
        outcomes = _one_of(map(self._occurrence_needs, self._occurrences))
        return Conflict(outcomes, [named[term] for term in needed if term in named])

    def _needs(self, path: Guard, merge: TermNode | None = None) -> Conjunction:
        """A conjunction, with only the outcomes that are kept."""
        parts: list[Outcome | Either] = []
        for conjunct, outcome in self._outcomes(path, merge):
            if conjunct in self._alternatives:
                parts += self._needs_of_merge(conjunct)
            elif outcome in self._kept:
                parts.append(outcome)
        return tuple(dict.fromkeys(parts))

    def _merge_needs(self, merge: TermNode) -> Conjunction:
        return _one_of(self._needs(path, merge) for path in self._alternatives[merge])

    def _occurrence_needs(self, occurrence: Occurrence) -> Conjunction:
        own = (Outcome.of(*each) for each in occurrence.tests)
        kept = (outcome for outcome in own if outcome in self._kept)
        return tuple(dict.fromkeys([*self._needs(occurrence.guard), *kept]))


def outcomes_in(parts: Conjunction) -> dict[Outcome, None]:
    nested = (
        (part,) if isinstance(part, Outcome) else [o for c in part.options for o in outcomes_in(c)]
        for part in parts
    )
    return {outcome: None for each in nested for outcome in each}


def _options_of(parts: Conjunction) -> Sequence[Conjunction]:
    is_choice = len(parts) == 1 and isinstance(parts[0], Either) and len(parts[0].options) > 1
    return cast(Either, parts[0]).options if is_choice else [parts]


def _one_of(conjunctions: Iterable[Conjunction]) -> Conjunction:
    """A disjunction, with what its options share taken out."""
    options = [*dict.fromkeys(conjunctions)]
    shared = tuple(part for part in options[0] if all(part in each for each in options))
    rests = [tuple(part for part in each if part not in shared) for each in options]
    if not all(rests):
        return shared
    rests = [*dict.fromkeys(option for each in rests for option in _options_of(each))]
    rests = [each for each in rests if not any({*other} < {*each} for other in rests)]
    if len(rests) == 1 and not isinstance(rests[0][0], Either):
        return (*shared, *rests[0])
    if len(rests) > _MOST_OPTIONS or any(isinstance(p, Either) for each in rests for p in each):
        return (*shared, Either((tuple(outcomes_in(sum(rests, ()))),)))
    return (*shared, Either(tuple(rests)))
