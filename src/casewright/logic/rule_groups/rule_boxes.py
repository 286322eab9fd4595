"""A group whose rules are boxes, and a search among them that stays quick for thousands.

It is DPLL on boxes: split a box along the faces of a rule, until the rules that matter each hold
all of it or none. Rules are bit sets, so that one step handles them all. In these sets the rules
stand in order of precedence, and the default has the bit after them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import accumulate
from operator import and_, or_, xor
from typing import NamedTuple, cast

from casewright.core.expressions import TRUE, Const, Expr, conditions_in, conjuncts, names_in
from casewright.core.formulas import lowest_bit, set_bits, union
from casewright.core.values import Numeric, is_number
from casewright.logic.feasibility.search_space import Infeasible
from casewright.logic.rule_groups import hit_policies
from casewright.logic.rule_groups.axes import Axes, Box, around, axes_for
from casewright.model.decisions import HAS_A_VALUE, Decision
from casewright.model.rule_groups import HitPolicy, RuleGroup
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_BLOCK = 32
_STEPS_PER_CHECK = 256
_WORK_PER_STEP, _WORK_PER_AXIS, _WORK_PER_CELL = 8, 1.5, 0.0005


class Split(NamedTuple):
    """Some rules, one of which has to be settled before there is a verdict on a box."""

    rules: int
    inside_first: bool = False
    """Whether to try first where it applies."""


Verdict = bool | Split
"""Whether all of a box will do, or none of it, or else how to go on."""
Question = Callable[[Box, int, int], Verdict]
"""Gives a verdict on a box, from the rules that apply somewhere in it and everywhere in it."""
Found = Box | Infeasible | None


class _AxisIndex:
    """Finds the rules that allow some of a set of values on one axis, and those that allow all."""

    def __init__(self, size: int, values_by_rule: Sequence[int]) -> None:
        changes, by_values = [0] * (size + 1), defaultdict[int, int](int)
        for rule, values in enumerate(values_by_rule):
            by_values[values] |= 1 << rule
        for values, rules in by_values.items():
            for at in set_bits(values ^ values << 1):
                changes[at] ^= rules
        self._allowing = [*accumulate(changes, xor)]
        self.rules, self._in_block = cache(self._rules), cache(self._rules_in_block)

    def _rules(self, values: int) -> tuple[int, int]:
        starts = range(0, values.bit_length(), _BLOCK)
        spend(3 + len(starts))
        blocks = ((start, values >> start & (1 << _BLOCK) - 1) for start in starts)
        some, every = zip(*(self._in_block(*block) for block in blocks if block[1]), strict=True)
        return reduce(or_, some), reduce(and_, every)

    def _rules_in_block(self, start: int, values: int) -> tuple[int, int]:
        allowing = [self._allowing[start + at] for at in set_bits(values)]
        return reduce(or_, allowing), reduce(and_, allowing)


class RuleBoxes:
    def __init__(
        self, group: RuleGroup, axes: Axes, boxes: Sequence[Box], deadline: Deadline
    ) -> None:
        """`boxes` are those of the group's rules. One with an empty side never applies."""
        self.group, self.axes, self.deadline = group, axes, deadline
        self.order = _in_order_of_precedence(group)
        """The rule at each bit."""
        self.bit_of = {rule: bit for bit, rule in enumerate(self.order)} | {len(boxes): len(boxes)}
        self.boxes = [boxes[rule] for rule in self.order]
        self.everything = union(1 << bit for bit, box in enumerate(self.boxes) if all(box))
        sides = ([box[at] for box in self.boxes] for at in range(len(axes)))
        self._indices = [
            _AxisIndex(len(a.points), s).rules for a, s in zip(axes, sides, strict=True)
        ]
        self.default = 1 << len(boxes)
        """The bit of the default rule, or of the blanks if there is none."""
        self._rules = [group.rules[rule] for rule in self.order]
        self._blanks = _values_of(group, None)
        self.values = [_values_of(group, rule) for rule in (*self._rules, group.default)]
        """What each rule gives the outputs where it applies alone. The default is last."""
        self._giving = [defaultdict[Expr, int](int) for _ in group.outputs]
        self._assigning = [0] * len(group.outputs)
        for bit, values in enumerate(self.values):
            for at, value in enumerate(values):
                self._giving[at][value] |= 1 << bit
        for bit, rule in enumerate(self._rules):
            for at, output in enumerate(group.outputs):
                self._assigning[at] |= (output.name in rule.outputs) << bit

    def touching(self, box: Box) -> int:
        """The rules that apply somewhere in a box."""
        sides = (index(values)[0] for index, values in zip(self._indices, box, strict=True))
        return reduce(and_, sides, self.everything)

    def holding(self, box: Box) -> int:
        """The rules that apply everywhere in a box."""
        sides = (index(values)[1] for index, values in zip(self._indices, box, strict=True))
        return reduce(and_, sides, self.everything)

    def alike(self, bit: int) -> int:
        """The rules that assign what this one does, and the default if it does."""
        sets = [giving[value] for giving, value in zip(self._giving, self.values[bit], strict=True)]
        # Where rules can conflict, to assign a blank is not to assign nothing.
        if self.group.policy.forbids_conflicts:
            sets += (rules if rules >> bit & 1 else ~rules for rules in self._assigning)
        return reduce(and_, sets)

    def assignments(self, bit: int) -> Iterator[tuple[bool, int, int]]:
        """For each of a rule's assignments: whether it is blank, and who agrees and disagrees."""
        for at, value in enumerate(self.values[bit]):
            if (assigning := self._assigning[at]) >> bit & 1:
                giving = self._giving[at][value]
                yield value == self._blanks[at], assigning & giving, assigning & ~giving

    def preceding(self, bit: int) -> int:
        """The rules that take precedence over this one."""
        is_ranked = self.group.policy.takes_first or self.group.policy.takes_extreme
        return (1 << bit) - 1 if is_ranked else 0

    def overriding(self, bit: int) -> int:
        """The rules that keep this one from giving the outputs, where they apply."""
        return self.preceding(bit) & ~(self.alike(bit) if self.group.policy.takes_extreme else 0)

    @cached_property
    def conflicts(self) -> dict[int, int]:
        """For each rule that has any: the rules with which it overlaps against the hit policy."""
        policy, found = self.group.policy, {}
        for bit in set_bits(self.everything if policy.forbids_conflicts else 0):
            barred = ~(1 << bit)
            if policy is HitPolicy.ANY:
                barred = union(disagreeing for *_, disagreeing in self.assignments(bit))
            if rivals := self.touching(self.boxes[bit]) & barred:
                found[bit] = rivals
        return found

    @cached_property
    def conflicting(self) -> int:
        """The rules that have `conflicts`."""
        return union(1 << bit for bit in self.conflicts)

    @cached_property
    def computing(self) -> int:
        """The rules, and the default, that assign something other than constants."""
        constant = (all(isinstance(value, Const) for value in values) for values in self.values)
        return union(1 << bit for bit, is_constant in enumerate(constant) if not is_constant)

    def search(self, box: Box, question: Question, *, most_steps: int | None = None) -> Found:
        """A box inside `box` all of which will do, or a proof that no point does. Else None."""
        pending, steps = [iter([box])], 0
        cost = _WORK_PER_STEP + len(box) * (_WORK_PER_AXIS + _WORK_PER_CELL * len(self.boxes))
        while pending:
            if (part := next(pending[-1], None)) is None:
                pending.pop()
                continue
            steps += 1
            spend(cost)
            if steps == most_steps or (not steps % _STEPS_PER_CHECK and self.deadline.passed):
                return None
            somewhere = everywhere = self.everything
            holding = []
            for index, values in zip(self._indices, part, strict=True):
                some, every = index(values)
                somewhere, everywhere = somewhere & some, everywhere & every
                holding.append(every)
            verdict = question(part, somewhere, everywhere)
            if verdict is True:
                return part
            if verdict is not False:
                rule = self.boxes[_nearest_to_holding(verdict.rules, holding)]
                pending.append(_split(part, rule, inside_first=verdict.inside_first))
        return Infeasible()


def _nearest_to_holding(rules: int, holding: Sequence[int]) -> int:
    """The one of some rules that holds the box on the most axes, as `holding` has them."""
    none = one = two = three = rules  # Those that fail to on at most so many axes.
    for every in holding:
        none, one, two, three = (
            none & every,
            one & every | none,
            two & every | one,
            three & every | two,
        )
    return lowest_bit(one or two or three or rules)


def _split(box: Box, rule: Box, *, inside_first: bool) -> Iterator[Box]:
    """Disjoint boxes that make up `box`, each inside or outside a rule that overlaps it."""
    inside = tuple(map(and_, box, rule))
    if inside_first:
        yield inside
    yield from around(box, inside)
    if not inside_first:
        yield inside


def _values_of(group: RuleGroup, rule: Decision | None) -> tuple[Expr, ...]:
    """What a rule gives each output. Constants are worked out, so that equal ones are equal."""
    exprs = (hit_policies.assigned(group, rule, output.name) for output in group.outputs)
    return tuple(e if names_in(e) else Const(hit_policies.value_of(e, {})) for e in exprs)


def _in_order_of_precedence(group: RuleGroup) -> list[int]:
    order = hit_policies.by_precedence(group, range(len(group.rules)))
    if group.policy.takes_extreme:
        exprs = (hit_policies.assigned(group, rule, group.outputs[0].name) for rule in group.rules)
        values = [cast(Numeric, hit_policies.value_of(expr, {})) for expr in exprs]
        order.sort(key=values.__getitem__, reverse=group.policy is HitPolicy.MAX)
    return order


def as_boxes(group: RuleGroup, more_atoms: Sequence[Expr], deadline: Deadline) -> RuleBoxes | None:
    """The group as boxes whose axes also decide `more_atoms`, or None if it has no such form."""
    if not _is_plain_table(group):
        return None
    cells = [conjuncts(hit_policies.applies(rule)) for rule in group.rules]
    distinct = dict.fromkeys(cell for of_rule in cells for cell in of_rule)
    atoms = [*dict.fromkeys([*(a for cell in distinct for a in conditions_in(cell)), *more_atoms])]
    if not all(map(names_in, atoms)):
        return None
    context = hit_policies.context_of(group, hit_policies.any_predicate(group))
    if (axes := axes_for(context, atoms, deadline.share(0.3))) is None:
        return None
    sides: dict[Expr, tuple[int, int]] = {}
    for cell in distinct:
        at, *others = {axes.atoms[atom][0] for atom in conditions_in(cell)} or [0]
        if others or not axes:
            return None
        sides[cell] = at, axes[at].where(cell)
    boxes = []
    for of_rule in cells:
        box = [*axes.whole]
        for at, values in map(sides.__getitem__, of_rule):
            box[at] &= values
        boxes.append(tuple(box))
    rules = RuleBoxes(group, axes, boxes, deadline)
    turns_on_values = group.policy is HitPolicy.ANY and rules.conflicting & rules.computing
    return None if turns_on_values else rules


def _is_plain_table(group: RuleGroup) -> bool:
    """Whether no rule has a scope, all predicates have values, and what is aggregated is plain."""
    rules, policy = group.rules, group.policy
    if not group.outputs or any(rule.scope != TRUE for rule in group.every_rule):
        return False
    if any(a.text in HAS_A_VALUE and not a.shared for rule in rules for a in rule.assumptions):
        return False
    if policy is not HitPolicy.SUM and not policy.takes_extreme:
        return True
    values = [value for rule in rules for value in _values_of(group, rule)]
    numbers = [value for value in values if isinstance(value, Const) and is_number(value.value)]
    if policy is HitPolicy.SUM:
        return len(numbers) == sum(isinstance(value, Const) for value in values)
    return len(numbers) == len(values) and len(group.outputs) == 1
