"""The state variables and inputs of the machines, with the ranges that are assumed for them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

from casewright.core import expressions as exp
from casewright.core.domains import simplest_value
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, Gate, Not, Var
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number, String, Type
from casewright.core.values import Numeric, Value, is_number
from casewright.model.statecharts.diagrams import Transition
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    Role,
    StateVariable,
    flattened,
    stored_value,
)
from casewright.sources.statecharts.action_language.expressions import BIT_OPERATORS
from casewright.sources.statecharts.action_language.names import is_unknown
from casewright.sources.statecharts.readers.ctl_file import CtlVariable

_OTHER = "other"
_LARGEST_ORBIT = 16


class VariableTable:
    """The variables of a system, with a finite type for each that is not declared."""

    def __init__(
        self,
        types: Mapping[str, Type],
        guards: Collection[Expr],
        actions: Collection[Action],
        *,
        initial: Mapping[str, Value],
        declared: Mapping[str, CtlVariable],
        given: Collection[str],
        private: Collection[str],
        handshakes: Iterable[tuple[Transition, str]],
    ) -> None:
        """The `given` names, which are tests of states, are no variables.

        Only the machines can change the `private` names.
        """
        self.types, self._declared = types, declared
        """The type of each name, without any range that is only assumed."""
        assigns = [action for action in flattened(actions) if isinstance(action, Assign)]
        self._assigned_values: defaultdict[str, list[Expr]] = defaultdict(list)
        for assign in assigns:
            self._assigned_values[assign.variable].append(assign.value)
        self._with_assumed_start = {assign.variable for assign in assigns} - initial.keys()
        self._initial, self._closed = initial, {*declared, *private}
        self.awaited = {t: name for t, name in handshakes if name not in self._closed}
        """The undeclared variable that some other code has to change, for a transition to fire."""
        self._orbits: dict[str, list[Value]] = {}
        self._tests = tests = [*guards, *(a.test for a in flattened(actions) if isinstance(a, If))]
        stores = [(assign.variable, assign.value) for assign in assigns]
        stores += ((name, Const(initial[name])) for name in initial if name not in declared)
        typed = [*tests, *(Compare("=", Var(name), value) for name, value in stores)]
        self.related_constants = _related_constants(typed)
        self._signed = {name for node in exp.walk(*typed) for name in _tested_for_sign(node)}
        masks = (n for n in exp.walk(*typed) if isinstance(n, Apply) and n.name in BIT_OPERATORS)
        self.words = {*exp.names_in(*masks)}
        """The names whose bits are read."""
        names = dict.fromkeys([*declared, *exp.names_in(*typed)])
        self.all = {name: self._variable(name) for name in names if name not in given}
        self.maybe_fractional = self._maybe_fractional() - self.words
        """The names of the numbers that are only guessed to be whole."""

    def _maybe_fractional(self) -> set[str]:
        """The undeclared integer inputs, and the undeclared integers that are set from them."""
        types = {name: var.type for name, var in self.all.items() if not var.declared}
        numeric = {name: kind for name, kind in types.items() if isinstance(kind, Number)}
        guessed = {name for name, kind in numeric.items() if kind.integral}
        reads = {name: exp.names_in(*self._assigned_values.get(name, ())) for name in guessed}
        tainted = {name for name in guessed if self.all[name].role != "variable"}
        while more := {name for name in guessed - tainted if tainted.intersection(reads[name])}:
            tainted |= more
        return tainted

    def widest_type(self, name: str) -> Type:
        """The type for a proof: with no assumed range, and with fractions if it may have them."""
        return Number(integral=False) if name in self.maybe_fractional else self.types[name]

    def constants(self, name: str) -> list[Value] | None:
        """Every value that a state variable can have, if its assignments tell; else None."""
        variable, exprs = self.all.get(name), self._assigned_values.get(name, ())
        if not variable or variable.role != "variable":
            return None
        if exp.names_in(*exprs):
            orbit = self._orbit(name)
            return orbit if orbit and all(value in variable.type for value in orbit) else None
        values = (try_evaluate(expr, {}) for expr in exprs)
        return [variable.initial, *(value for value in values if value is not None)]

    def _orbit(self, name: str) -> list[Value]:
        """The values of an undeclared variable that is set only from itself, as by `flags &= ~4`.

        One outside the assumed range is not followed further. If they are many, none is given.
        """
        if name not in self.all:  # A subsystem has the tests of all, but only its own variables.
            return []
        if name not in self._orbits:
            exprs = dict.fromkeys(self._assigned_values.get(name, ()))
            is_own = exp.names_in(*exprs) == [name] and name not in self._closed
            values = self._orbits[name] = [self.all[name].initial] if is_own else []
            for value in (value for value in values if value in self.all[name].type):
                results = (try_evaluate(expr, {name: value}) for expr in exprs)
                stored = dict.fromkeys(stored_value(r, self.types[name]) for r in results)
                values += [new for new in stored if new is not None and new not in values]
                if len(values) > _LARGEST_ORBIT:
                    values.clear()
        return self._orbits[name]

    def maybe_set_outside(self) -> list[str]:
        """The undeclared variables on which some condition could never change its value.

        Such as a flag or a bit that the diagram only clears, or a count that it only lowers.
        Probably an interrupt or other code sets it.
        """
        suspects: list[str] = []
        for condition in (c for test in self._tests for c in exp.conditions_in(test)):
            name, *others = read = exp.names_in(condition) or [""]
            fixed = (n for n in read if len({*(self.constants(n) or ())}) == 1)
            suspects += (
                n
                for n in fixed
                if others and n not in self._closed and n in self._with_assumed_start
            )
            values = None if others or name in self._closed else self.constants(name)
            if not values and isinstance(condition, Compare) and _has_no_arithmetic(condition):
                values = None if others else self._orbit(name)
            if len({try_evaluate(condition, {name: value}) for value in values or ()}) == 1:
                suspects.append(name)
        return [*dict.fromkeys(suspects)]

    def _variable(self, name: str) -> StateVariable:
        if line := self._declared.get(name):
            initial = self._initial.get(name, simplest_value(line.type))
            return StateVariable(
                name, line.type, "input" if line.is_input else "variable", initial, True
            )
        value = self._initial.get(name)
        is_set = name in self._assigned_values or value is not None
        assumed = self._assumed_type(name, is_set=is_set and value is not None)
        role: Role = "unknown" if is_unknown(name) else "variable" if is_set else "input"
        initial = simplest_value(assumed) if value is None else value
        return StateVariable(name, assumed, role, initial, False)

    def _assumed_type(self, name: str, *, is_set: bool) -> ClosedScalar:
        """A finite type for an undeclared name, just wide enough for the constants it meets."""
        constants = [*self.related_constants[name], self._initial.get(name)]
        match self.types[name]:
            case Number(integral):
                numbers: list[Numeric] = [0, *(value for value in constants if is_number(value))]
                low, high = math.floor(min(numbers)), math.ceil(max(numbers)) + 1
                if name in self.words:  # Every pattern of the masks, also above the last constant.
                    low, high = 0, (2 << max(abs(low), high - 1).bit_length()) - 1
                cast = int if integral else Fraction
                return Number(integral, cast(low - (low < 0 or name in self._signed)), cast(high))
            case Enumeration() | String():
                values = dict.fromkeys(value for value in constants if isinstance(value, str))
                spare = [] if is_set and values else [_OTHER]
                return Enumeration((*dict.fromkeys([*spare, *values]),))
        return Boolean()


def _has_no_arithmetic(comparison: Compare) -> bool:
    return {type(comparison.left), type(comparison.right)} == {Var, Const}


def _tested_for_sign(node: Expr) -> list[str]:
    """The variable, if `node` tests whether one is negative."""
    match node:
        case Compare("<" | ">=", Var(name), Const(0)) | Compare(">" | "<=", Const(0), Var(name)):
            return [name]
    return []


def _related_constants(exprs: Iterable[Expr]) -> defaultdict[str, list[Value]]:
    """For each variable, the constants that it meets, directly or through other variables."""
    groups: dict[str, tuple[list[str], list[Value]]] = {}
    for node in exp.walk(*exprs):
        if isinstance(node, Gate | Not | Var | Const) or not (names := exp.names_in(node)):
            continue
        first, *others = [groups.setdefault(name, ([name], [])) for name in names]
        members, constants = first
        for other in others:
            if other is not first:
                members += other[0]
                constants += other[1]
                groups |= dict.fromkeys(other[0], first)
        constants += exp.constants_in(node)
    return defaultdict(list, {name: values for name, (_, values) in groups.items()})
