"""Works out the variables of some machines from their guards and actions, and types those."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

from casewright.core.diagnostics import InputError, Source
from casewright.core.domains import plainest
from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Not,
    Var,
    children,
    constants_in,
    names_in,
    walk,
    with_children,
)
from casewright.core.printing import show
from casewright.core.typecheck.checker import check
from casewright.core.typecheck.inference import infer
from casewright.core.types import Boolean, Enumeration, Number, String, Type
from casewright.core.values import Numeric, Value, is_number
from casewright.model.statecharts.designs import Assign, Quantity, Role, stored
from casewright.sources.statecharts.declarations import Declared
from casewright.sources.statecharts.phrases import Assignment, is_unknown

_OTHER = "other"


def _equation(assignment: Assignment) -> Expr:
    return Compare("=", Var(assignment.variable), assignment.value)


def _counted(exprs: Collection[Expr], declared: Iterable[str]) -> set[str]:
    """The names in arithmetic, in an ordering, or equated with a number that is no truth value."""
    names, equated = {*declared}, []
    for node in walk(*exprs):
        if isinstance(node, Compare) and isinstance(node.left, Var) and isinstance(node.right, Var):
            equated.append({node.left.name, node.right.name})
        ordered = isinstance(node, Compare) and node.relation not in ("=", "!=")
        large = isinstance(node, Compare) and any(
            is_number(n) and n not in (0, 1) for n in constants_in(node)
        )
        if ordered or large or isinstance(node, Apply):
            names.update(names_in(node))
    while joined := [each for each in equated if len(each - names) == len(each & names) == 1]:
        names = names.union(*joined)
    return names


def _as_in_c(guard: Expr, numbers: Collection[str]) -> Expr:
    """A number that stands as a condition is true unless it is zero."""
    if isinstance(guard, Gate | Not):
        return with_children(guard, [_as_in_c(child, numbers) for child in children(guard)])
    return (
        Compare("!=", guard, Const(0))
        if isinstance(guard, Var) and guard.name in numbers
        else guard
    )


class Quantities:
    def __init__(
        self,
        guards: Collection[Expr],
        assignments: Collection[Assignment],
        *,
        disturbed: Iterable[str],
        initial: Mapping[str, Assignment],
        declared: Mapping[str, Declared],
        given: Mapping[str, Type],
    ) -> None:
        """Actions that are not understood change `disturbed` names. `given` ones do not vary."""
        self._declared = declared
        known = {**given, **{name: each.type for name, each in declared.items()}}
        every = [*assignments, *initial.values()]
        numbers = (name for name, each in known.items() if isinstance(each, Number))
        counted = _counted([*guards, *map(_equation, every)], numbers)
        tests = {guard: _as_in_c(guard, counted) for guard in guards}
        exprs = [*tests.values(), *map(_equation, every)]
        # A name that is assigned is a variable, even where it looks like a value of another.
        exprs += [
            Compare("=", Var(name), Var(name))
            for name in {e.variable for e in every} - known.keys()
        ]
        self.types = {**infer([exprs], known)[0], **known}
        """Without the ranges that are assumed."""
        self.guards = {guard: self._guard(tests[guard]) for guard in guards}
        self.assigns = {each: self._assign(each) for each in every}
        self._loose = {
            *disturbed,
            *(each.variable for each, own in self.assigns.items() if not own),
        }
        self._stores: defaultdict[str, list[Expr]] = defaultdict(list)
        for each in filter(None, map(self.assigns.get, assignments)):
            self._stores[each.variable].append(each.value)
        self._initial = {n: e.initial for n, e in declared.items() if e.initial is not None}
        for name, start in initial.items():
            self._start(name, self.assigns[start])
        typed = [
            *self.guards.values(),
            *(Compare("=", Var(e.variable), e.value) for e in self.assigns.values() if e),
        ]
        self.marks = _marks(typed)
        self._signed = {name for node in walk(*typed) for name in _tested_for_sign(node)}
        names = (
            name for name in dict.fromkeys([*declared, *names_in(*typed)]) if name not in given
        )
        self.all = {name: self._quantity(name) for name in names}
        self.maybe_fractional = self._maybe_fractional()
        """The numbers that are only guessed to be whole."""

    def _maybe_fractional(self) -> set[str]:
        """Undeclared inputs, and variables that are set from them."""
        guessed = {
            name
            for name, quantity in self.all.items()
            if not quantity.declared
            and isinstance(quantity.type, Number)
            and quantity.type.integral
        }
        found = {name for name in guessed if self.all[name].role != "variable"}
        while more := {n for n in guessed - found if found & {*names_in(*self._stores.get(n, ()))}}:
            found |= more
        return found

    def widest_type(self, name: str) -> Type:
        """The type for a proof: with no assumed range, and with fractions if it may have them."""
        return Number(integral=False) if name in self.maybe_fractional else self.types[name]

    def _guard(self, expr: Expr) -> Expr:
        """A condition that cannot be typed becomes an unknown."""
        if isinstance(expr, Gate | Not):
            return with_children(expr, [*map(self._guard, children(expr))])
        with contextlib.suppress(InputError):
            return check(expr, Source(""), self.types)
        self.types[name := f"({show(expr)})"] = Boolean()
        return Var(name)

    def _assign(self, assignment: Assignment) -> Assign | None:
        try:
            typed = check(_equation(assignment), Source(""), self.types)
        except InputError:
            return None
        target, value = children(typed)
        return Assign(assignment.variable, value) if target == Var(assignment.variable) else None

    def _start(self, name: str, assign: Assign | None) -> None:
        """A variable whose first value is not known is an input, unless it is declared."""
        known = assign and self._initial.keys() >= {*names_in(assign.value)}
        value = attempt(assign.value, self._initial) if assign and known else None
        if (value := stored(value, self.types[name])) is not None:
            self._initial.setdefault(name, value)
        else:
            self._loose.add(name)

    def constants(self, name: str) -> list[Value] | None:
        """Every value that a variable can have, if it is only ever set to constants."""
        quantity, values = self.all[name], self._stores[name]
        if quantity.role != "variable" or names_in(*values):
            return None
        return [quantity.initial, *(v for value in values if (v := attempt(value, {})) is not None)]

    def _quantity(self, name: str) -> Quantity:
        if own := self._declared.get(name):
            initial = self._initial.get(name, plainest(own.type))
            return Quantity(name, own.type, "input" if own.is_input else "variable", initial, True)
        value = self._initial.get(name)
        is_set = (name in self._stores or value is not None) and name not in self._loose
        declared = self._finite(name, is_set=is_set and value is not None)
        role: Role = "unknown" if is_unknown(name) else "variable" if is_set else "input"
        return Quantity(name, declared, role, plainest(declared) if value is None else value, False)

    def _finite(self, name: str, *, is_set: bool) -> Type:
        marks = [*self.marks[name], self._initial.get(name)]
        match self.types[name]:
            case Number(integral):
                numbers: list[Numeric] = [0, *(mark for mark in marks if is_number(mark))]
                low, high = math.floor(min(numbers)), math.ceil(max(numbers)) + 1
                cast = int if integral else Fraction
                return Number(integral, cast(low - (low < 0 or name in self._signed)), cast(high))
            case Enumeration() | String():
                values = dict.fromkeys(mark for mark in marks if isinstance(mark, str))
                spare = [] if is_set and values else [_OTHER]
                return Enumeration((*dict.fromkeys([*spare, *values]),))
        return Boolean()


def _tested_for_sign(node: Expr) -> list[str]:
    match node:
        case Compare("<" | ">=", Var(name), Const(0)) | Compare(">" | "<=", Const(0), Var(name)):
            return [name]
    return []


def _marks(exprs: Iterable[Expr]) -> defaultdict[str, list[Value]]:
    """For each variable, the constants that it meets, directly or through other variables."""
    groups: dict[str, tuple[list[str], list[Value]]] = {}
    for each in (node for node in walk(*exprs) if not isinstance(node, Gate | Not | Var | Const)):
        own = [groups.setdefault(name, ([name], [])) for name in names_in(each)]
        for other in own[1:]:
            if other is not (first := groups[own[0][0][0]]):
                first[0].extend(other[0])
                first[1].extend(other[1])
                groups |= dict.fromkeys(other[0], first)
        if own:
            groups[own[0][0][0]][1].extend(constants_in(each))
    return defaultdict(list, {name: values for name, (_, values) in groups.items()})
