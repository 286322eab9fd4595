"""The parts of a group on which a criterion sets goals, and when the effect of each is seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple, Protocol

from casewright.core.expressions import (
    TRUE,
    conditions_in,
    disjunction,
    names_in,
)
from casewright.core.formulas import Formula
from casewright.core.types import Boolean
from casewright.core.values import Inputs
from casewright.logic.boolean_structure import Condition, Structure
from casewright.logic.criteria import Criterion
from casewright.logic.feasibility.search_space import Feasibility
from casewright.logic.goals import Goal, GoalSet, Point
from casewright.logic.rule_groups.hit_policies import any_predicate, context_of
from casewright.model.decisions import Decision
from casewright.model.rule_groups import GroupRequest, RuleGroup
from casewright.runtime.deadline import Deadline

APPLIES, FIRES = "applies", "fires"
"""The ids of the goals that a rule applies with an effect on the outputs, and without one."""


class RuleStructure(Structure):
    """A rule's structure, in which a condition counts only where it alone decides the predicate.

    Short-circuit would be content with any case in which an early condition is false. Such a case
    gives the same outputs whatever that condition is.
    """

    def unmasked(self, condition: Condition) -> Formula:
        return self.deciding[condition.position]

    def paired(self, condition: Condition) -> Formula:
        return self.unmasked(condition)


@dataclass(frozen=True, eq=False)
class GroupPart:
    """A rule's predicate, a condition that it assigns to an output, or the inputs as a whole.

    A case shows a `predicate` if the outputs depend on whether its rule applies. It shows an
    `output`, or the predicate as `firing`, if its rule applies and none overrides it. Any valid
    case shows the `inputs`.
    """

    kind: Literal["predicate", "firing", "output", "inputs"]
    rule: int
    """The position of its rule, which for the default is one past the others."""
    prefix: str
    criterion: Criterion | None
    """None for a rule without conditions, which only has to apply."""
    structure: Structure
    output: str | None = None
    repeats: int | None = None
    """The earlier rule of which its own is a duplicate."""
    ignored: frozenset[int] = frozenset()
    """The later duplicates of its rule, which are taken not to be there."""

    @cached_property
    def firing(self) -> "GroupPart":
        return replace(self, kind="firing")

    @property
    def key(self) -> str:
        """What names it in `ExistingTest.masked`."""
        return self.prefix + FIRES * (self.kind == "firing")

    def goals(self, space: Feasibility) -> GoalSet:
        if self.criterion:
            return self.criterion.goals_for(space)
        return GoalSet([applying_goal(self.structure)])


def applying_goal(structure: Structure) -> Goal:
    return Goal(APPLIES, "the rule applies", Point(structure.outcome), (), "it never does")


class PartGoal(NamedTuple):
    """A goal in the atoms of its part."""

    part: GroupPart
    goal: Goal

    @property
    def id(self) -> str:
        return self.part.prefix + self.goal.id


class GroupCompletion(NamedTuple):
    rows: list[Inputs]
    bound: int
    """No fewer rows would do."""
    plan: dict[PartGoal, tuple[int, ...]]
    """The new rows that are meant for each goal."""
    infeasible: dict[PartGoal, str]
    why_undecided: dict[PartGoal, str]


class CaseSearch(Protocol):
    """Finds the cases of a group, or proves that there are none."""

    def view(self, part: GroupPart) -> Feasibility:
        """The valid cases that show a part, in its own atoms."""

    def complete(self, goals: Sequence[PartGoal], justified: frozenset[str]) -> GroupCompletion:
        """The fewest rows found that meet the goals, except those whose ids are `justified`."""


def parts_of(
    request: GroupRequest,
    criteria: Sequence[Criterion],
    duplicates: Mapping[int, int],
    deadline: Deadline,
) -> Iterator[GroupPart]:
    group, of_rules = request.group, [c for c in criteria if not c.of_inputs]
    for at, rule in enumerate(group.every_rule if of_rules else ()):
        if request.only is not None and rule.subject not in request.only:
            continue
        prefix = f"{rule.subject}."
        ignored = frozenset(later for later, first in duplicates.items() if first == at)
        part = partial(
            GroupPart, "predicate", at, prefix, repeats=duplicates.get(at), ignored=ignored
        )
        if rule is group.default or not conditions_in(rule.predicate):
            bare = rule if rule is not group.default else replace(rule, predicate=TRUE)
            yield part(None, Structure(bare))
        else:
            for criterion in of_rules:
                structure = criterion.structure_of(rule, deadline, RuleStructure)
                yield part(criterion, structure)
        for name, decision in assigned_conditions(group, rule):
            for criterion in of_rules:
                structure = criterion.structure_of(decision, deadline, RuleStructure)
                yield GroupPart("output", at, f"{prefix}{name}.", criterion, structure, name)
    for criterion in (criterion for criterion in criteria if criterion.of_inputs):
        assigned = (d for rule in group.every_rule for _, d in assigned_conditions(group, rule))
        tested = disjunction(any_predicate(group), *(decision.predicate for decision in assigned))
        whole = context_of(group, tested)
        yield GroupPart("inputs", -1, "", criterion, criterion.structure_of(whole, deadline))


def assigned_conditions(group: RuleGroup, rule: Decision) -> Iterator[tuple[str, Decision]]:
    """Each truth value that a rule calculates, as a decision, with the name of its output."""
    for output in group.outputs:
        expr = rule.outputs.get(output.name, TRUE)
        if isinstance(output.type, Boolean) and names_in(expr):
            yield output.name, replace(rule, predicate=expr, text=rule.show(expr))


def unseen_reason(part: GroupPart, group: RuleGroup, *, has_conflicts: bool) -> str:
    """Why a goal is infeasible that the rule alone could meet."""
    conflict = "rules conflict" * has_conflicts
    if part.kind == "inputs":
        return f"wherever it holds, {conflict or 'some rule has no value'}"
    subject = group.every_rule[part.rule].subject
    if part.rule == len(group.rules):
        is_output = part.kind == "output"
        return (
            "wherever it holds, another rule applies"
            if is_output
            else "the other rules leave it nothing"
        )
    if part.kind == "output":
        masked = f"{subject} does not apply, or gives way to another rule"
    elif part.repeats is not None:
        first = group.rules[part.repeats].subject
        masked = f"the outputs do not depend on {subject}, which repeats {first}"
    else:
        masked = f"the outputs are the same whether or not {subject} applies"
    return f"wherever it holds, {masked}{conflict and ', or '}{conflict}"
