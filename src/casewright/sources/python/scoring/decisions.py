"""The coverage of each decision in a file."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from casewright.core.diagnostics import InputError
from casewright.logic.goals import BOTH
from casewright.model.coverage import ConditionCoverage, DecisionCoverage, Wanted
from casewright.model.suites import Score, Status
from casewright.sources.python.clauses import readable_clauses
from casewright.sources.python.decisions import Site
from casewright.sources.python.outline import Scope
from casewright.sources.python.scoring.pragmas import Pragma
from casewright.sources.python.scoring.survey import Survey
from casewright.sources.python.scoring.verdicts import SHORT_CIRCUIT, Rule

NESTED = "its value is tested a second time, and a probe could change how often"
_RULED_OUT = "the form of the decision rules it out"


class Ruling(NamedTuple):
    status: Status
    reason: str | None = None


def hearings(survey: Survey, scope: Scope) -> Iterator["Hearing"]:
    """One for each decision that counts."""
    for site in filter(survey.waivers.counts, scope.sites):
        try:
            yield Hearing(survey, scope, site)
        except InputError as error:
            message = f"{survey.standard.criterion} cannot score this: {error.diagnostic.message}"
            survey.log.error("too-large", message, survey.place(site.node), "use masking")


class Hearing:
    """Settles each obligation of one decision: by what ran, by proof, and then by pragma."""

    def __init__(self, survey: Survey, scope: Scope, site: Site) -> None:
        self._survey, self._scope, self.site = survey, scope, site
        self.text, self.extent = survey.text.locate(site)
        self.conditions = [survey.text.locate(site, leaf) for leaf in site.conditions]
        self._whole = survey.standard.criterion not in SHORT_CIRCUIT
        self._tests = readable_clauses(site, scope) if self._whole else None
        clauses = [repr(each) for each in self._tests or range(len(self.conditions))]
        self.judge = survey.standard.judge(site.shape, tuple(map(clauses.index, clauses)))
        self._seen = survey.facts.vectors.get(site.key, {})
        self._vectors = frozenset(
            [*self._seen, *(survey.facts.clauses.get(site.key, ()) if self._tests else ())]
        )
        extents = [extent for _, extent in self.conditions]
        self._pragmas: list[Pragma | None] = survey.waivers.justifying_conditions(
            site, extents, evaluated=bool(self._seen)
        )
        self.rulings = {rule: self.ruling(rule) for rule in self.judge.rules}

    def ruling(self, rule: Rule) -> Ruling:
        if rule in self.judge.met(self._vectors):
            return Ruling(Status.COVERED)
        if rule.impossible:
            return Ruling(Status.INFEASIBLE, _RULED_OUT)
        prover = self._survey.prover(self._scope)
        if prover and (why := self.judge.refute(rule, partial(prover.against_vector, self.site))):
            return Ruling(Status.INFEASIBLE, why)
        pragmas = [self._pragmas[at] for at in rule.about]
        if pragmas[0] and all(pragmas):
            return Ruling(Status.JUSTIFIED, self._survey.waivers.use(pragmas[0]))
        return Ruling(Status.MISSING, self.obstacle)

    @property
    def obstacle(self) -> str | None:
        """Why running the right vectors might not be enough."""
        if self._scope.compiled or not self.site.measurable:
            return f"not measured: {'numba compiles it' if self._scope.compiled else NESTED}"
        if any("?" in each for each in self._seen):
            last, _ = self.conditions[-1]
            return f"`{last}` is not observable: its truth would take a call of its own code"
        if not self._whole or len(self.conditions) == 1:
            return None
        if not self._tests:
            return "skipped values cannot be read: a condition may have side effects"
        if self._seen and "clauses" not in self._survey.standard.options:
            return "skipped values were not recorded: run with --clauses or --mcdc-clauses"
        whole = [vector for vector in self._vectors if "-" not in vector]
        if any(
            not any(all(m in ("-", w) for m, w in zip(each, row, strict=True)) for row in whole)
            for each in self._seen
        ):
            return "some skipped values could not be read: they are not built-in, or would raise"
        return None

    def coverage(self) -> DecisionCoverage:
        missing = [rule for rule, ruling in self.rulings.items() if ruling.status == Status.MISSING]
        vectors = self.judge.wanted(self._vectors) if missing else {}
        conditions = tuple(map(self._condition, range(len(self.conditions))))
        statuses = {condition.status for condition in conditions}
        spared = Status.JUSTIFIED in statuses and Status.MISSING not in statuses
        outcomes = {value: self.ruling(rule).status for value, rule in self.judge.outcomes.items()}
        return DecisionCoverage(
            text=self.text,
            extent=self.extent,
            seen={vector: tuple(sorted(self._seen[vector])) for vector in sorted(self._seen)},
            outcomes={
                v: Status.JUSTIFIED if spared and s == Status.MISSING else s
                for v, s in outcomes.items()
            },
            conditions=conditions,
            wanted=tuple(
                dict.fromkeys(Wanted(v, rule.pivot) for rule in missing for v in vectors[rule])
            ),
            obligations=Score.of(each.status for each in self.rulings.values()),
        )

    def _condition(self, at: int) -> ConditionCoverage:
        """It is infeasible if it cannot show both its values, or meet anything at all."""
        own = {rule.goal.id: ruling for rule, ruling in self.rulings.items() if at in rule.about}
        halves = {value: own.get(f"c{at + 1}.{word}") for value, word in BOTH.items()}
        having = {ruling.status: ruling for ruling in own.values()}
        hopeless = next((h for h in halves.values() if h and h.status == Status.INFEASIBLE), None)
        ranked = (
            having.get(Status.MISSING),
            having.get(Status.JUSTIFIED),
            hopeless,
            having.get(Status.COVERED),
            having.get(Status.INFEASIBLE),
        )
        status, reason = next(filter(None, ranked), Ruling(Status.INFEASIBLE, _RULED_OUT))
        shown = (
            v for v, half in halves.items() if Status.COVERED in (status, half and half.status)
        )
        text, extent = self.conditions[at]
        return ConditionCoverage(
            text=text, extent=extent, status=status, shown=frozenset(shown), reason=reason
        )
