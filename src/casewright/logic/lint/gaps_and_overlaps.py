"""Finds gaps and overlaps in a group of rules: inputs that none covers, or that two both do.

A rule applies where its own assumptions hold and its predicate is true.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from casewright.core.definedness import has_value, total
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Gate
from casewright.core.formulas import Cube, Formula, any_of
from casewright.core.types import Enumeration, Variable
from casewright.core.values import Inputs, counted, listed
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.generation.boundary_values import inputs_of
from casewright.logic.generation.completion import require_consistent
from casewright.logic.goals import BOOLEANS, Point
from casewright.logic.lint.constant_and_dead import Severity, finding, undecided
from casewright.model.decisions import (
    NO_NEGATIVE_ROOT,
    NO_UNDEFINED_BEHAVIOUR,
    Assumption,
    Decision,
    for_both_arithmetics,
    variables_of,
)
from casewright.model.findings import Finding
from casewright.runtime.deadline import Deadline

_MOST_GAPS = 5
_MOST_OVERLAPS = 100


def check_group(rules: Sequence[Decision], *, seconds: float, whole: bool) -> list[Finding]:
    """The gaps and overlaps. `whole` says that no rule can have been lost to a reading error."""
    group = _GroupChecker(rules, Deadline(seconds))
    return [*group.gaps(whole), *group.overlaps()]


class _GroupChecker:
    def __init__(self, rules: Sequence[Decision], deadline: Deadline) -> None:
        self._rules = rules
        self._predicates = [total(rule.predicate) for rule in rules]
        self._scopes = [rule.scope for rule in rules]
        self._decision = Decision(
            subject=str(rules[0].group),
            text="",
            predicate=Gate("or", (*self._predicates, *self._scopes)),  # It gathers the clauses.
            variables=variables_of(rules),
            assumptions=(
                *dict.fromkeys(a for r in rules for a in r.assumptions if _is_shared_fact(a)),
            ),
            place=rules[0].place,
            notation=rules[0].notation,
        )
        if target := next((rule.target for rule in rules if rule.target), None):
            both = for_both_arithmetics(self._decision, target)
            safe = (a for r in rules for a in r.assumptions if a.text == NO_UNDEFINED_BEHAVIOUR)
            self._decision = replace(
                both, assumptions=(*dict.fromkeys((*both.assumptions, *safe)),)
            )
        self._space = SearchSpace(Structure(self._decision), deadline)
        require_consistent(self._space)
        formula = self._space.structure.formula
        self._true = [formula(predicate) for predicate in self._predicates]
        self._in_scope = [formula(scope) for scope in self._scopes]
        self._applies = [a & b for a, b in zip(self._true, self._in_scope, strict=True)]

    def _applying(self, inputs: Inputs) -> list[Decision]:
        """The rules that apply to `inputs`, by plain evaluation."""
        assert self._decision.why_invalid(inputs) is None
        valid = (rule for rule in self._rules if rule.why_invalid(inputs) is None)
        return [rule for rule in valid if evaluate(rule.predicate, inputs)]

    def _witness(self, vector: int, where: Formula) -> Inputs:
        clauses = tuple(range(len(self._space.structure.clauses)))
        return inputs_of(vector, self._space, Point(where), clauses)

    def _finding(self, code: str, message: str, witness: Inputs, caveats: Sequence[str]) -> Finding:
        severity: Severity = "warning" if caveats else "error"
        bare = finding(code, severity, self._decision, "; ".join([message, *caveats]))
        return replace(bare, witness=witness)

    def gaps(self, whole: bool) -> Iterator[Finding]:
        scope = any_of(self._in_scope)
        gap = unreported = scope & ~any_of(self._applies)
        for _ in range(_MOST_GAPS):
            # Where a rule is true but its assumption is not, the inputs may well be impossible.
            answer = self._space.search(Point(unreported & ~any_of(self._true)))
            answer = answer if isinstance(answer, tuple) else self._space.search(Point(unreported))
            if not isinstance(answer, tuple):
                if answer is None:
                    yield undecided(self._space, "whether the rules leave a gap")
                return
            region = self._widen(answer[0], scope & ~gap)
            witness = self._witness(answer[0], region.formula() & unreported)
            assert not self._applying(witness)
            names = self._space.structure.names
            where = listed([f"`{names[i]}` is {BOOLEANS[value]}" for i, value in region.literals()])
            message = f"no rule applies{where and ' when '}{where}"
            yield self._finding("gap", message, witness, self._caveats(witness, whole))
            unreported &= ~region.formula()
        if not isinstance(self._space.search(Point(unreported)), Infeasible):
            message = f"there may be more gaps than these {_MOST_GAPS}"
            yield finding("gap", "warning", self._decision, message)

    def _widen(self, vector: int, covered: Formula) -> Cube:
        """The values of `vector` that are enough to keep it out of `covered`."""
        cube = Cube.of(vector, (1 << len(self._space.structure.clauses)) - 1)
        for clause, _ in reversed(cube.literals()):
            wider = cube.without(clause)
            if isinstance(self._space.search(Point(wider.formula() & covered)), Infeasible):
                cube = wider
        return cube

    def _caveats(self, witness: Inputs, whole: bool) -> list[str]:
        """The reasons why a gap need not be a mistake."""
        caveats = [] if whole else ["a row that could not be read may cover it"]
        for rule, predicate in zip(self._rules, self._predicates, strict=True):
            if evaluate(predicate, witness):
                caveats.append(f"{rule.subject} would, but for its assumption")
            elif not evaluate(has_value(rule.predicate), witness):
                caveats.append(f"{rule.subject} {_why_undefined(rule)}")
        return caveats + _guesses(self._decision.variables, witness)

    def overlaps(self) -> Iterator[Finding]:
        reported = unsettled = 0
        rules = zip(self._rules, self._applies, strict=True)
        for (first, first_applies), (second, second_applies) in itertools.combinations(rules, 2):
            if not _have_different_actions(first, second):
                continue
            answer = self._space.search(Point(both := first_applies & second_applies))
            unsettled += answer is None
            if not isinstance(answer, tuple):
                continue
            if (reported := reported + 1) > _MOST_OVERLAPS:
                message = f"there are more overlaps than these {_MOST_OVERLAPS}"
                yield finding("overlap", "warning", self._decision, message)
                return
            witness = self._witness(answer[0], both)
            assert first in self._applying(witness) and second in self._applying(witness)
            names = " and ".join(f"{r.subject} ({r.action})" for r in (first, second))
            caveats = _guesses(dict.fromkeys((*first.variables, *second.variables)), witness)
            overlap = self._finding("overlap", f"{names} both apply", witness, caveats)
            yield replace(overlap, place=second.place)
        if unsettled:
            pairs = counted(unsettled, "pair")
            yield undecided(self._space, f"whether {pairs} of rules overlap")


def _guesses(variables: Collection[Variable], witness: Inputs) -> list[str]:
    """The reasons why the witness may not be able to occur."""
    caveats = [
        f"`{variable.name}` has no declared type, and may be an integer"
        for variable in variables
        if variable.has_guessed_fraction(witness[variable.name])
    ]
    for variable in (variable for variable in variables if variable.inferred):
        kind = variable.type
        if "(" in variable.name:
            caveats.append(f"`{variable.name}` is opaque, and may never have this value here")
        elif isinstance(kind, Enumeration) and witness[variable.name] not in kind.values:
            caveats.append(f"`{variable.name}` is not declared, and may have no other value")
    return caveats


def _is_shared_fact(assumption: Assumption) -> bool:
    return assumption.shared and assumption.role != "machine"


def _why_undefined(rule: Decision) -> str:
    has_other_cause = not {NO_NEGATIVE_ROOT, NO_UNDEFINED_BEHAVIOUR}.isdisjoint(rule.assumed)
    return "would have no value" if has_other_cause else "would divide by zero"


def _have_different_actions(first: Decision, second: Decision) -> bool:
    if not (first.action and second.action):
        return False
    return first.action.casefold().split() != second.action.casefold().split()
