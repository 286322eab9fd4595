"""Infers the state variables and inputs of the machines, with their types and assumed ranges."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.domains import simplest_value
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, Gate, Not, Var
from casewright.core.printing import show
from casewright.core.typecheck.checker import check
from casewright.core.typecheck.inference import infer
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number, String, Type
from casewright.core.values import Numeric, Value, is_number
from casewright.model.statecharts.semantics import Assign, Role, StateVariable, stored_value
from casewright.sources.statecharts.readers.ctl_file import CtlVariable
from casewright.sources.statecharts.semantics.action_language import ParsedAssignment, is_unknown

_OTHER = "other"


def _equation(assignment: ParsedAssignment | Assign) -> Expr:
    return Compare("=", Var(assignment.variable), assignment.value)


def _numeric_names(exprs: Collection[Expr], declared: Iterable[str]) -> set[str]:
    """The names in arithmetic, in an ordering, or equated with a number that is no truth value."""
    names, equated = {*declared}, []
    for node in exp.walk(*exprs):
        if isinstance(node, Compare) and isinstance(node.left, Var) and isinstance(node.right, Var):
            equated.append({node.left.name, node.right.name})
        ordered = isinstance(node, Compare) and node.relation not in ("=", "!=")
        large = isinstance(node, Compare) and any(
            is_number(constant) and constant not in (0, 1) for constant in exp.constants_in(node)
        )
        if ordered or large or isinstance(node, Apply):
            names.update(exp.names_in(node))
    while joined := [pair for pair in equated if len(pair - names) == len(pair & names) == 1]:
        names = names.union(*joined)
    return names


def _as_in_c(guard: Expr, numbers: Collection[str]) -> Expr:
    """The guard with each number that stands as a condition compared with zero, as C does."""
    if isinstance(guard, Gate | Not):
        return exp.with_children(guard, [_as_in_c(child, numbers) for child in exp.children(guard)])
    is_numeric = isinstance(guard, Var) and guard.name in numbers
    return Compare("!=", guard, Const(0)) if is_numeric else guard


class VariableTable:
    """The variables of a system, with the typed form of each guard and assignment."""

    def __init__(
        self,
        guards: Collection[Expr],
        assignments: Collection[ParsedAssignment],
        *,
        disturbed: Iterable[str],
        initial: Mapping[str, ParsedAssignment],
        declared: Mapping[str, CtlVariable],
        given: Mapping[str, Type],
    ) -> None:
        """Actions that are not understood change `disturbed` names. `given` ones do not vary."""
        self._declared = declared
        known = {**given, **{name: variable.type for name, variable in declared.items()}}
        writes = [*assignments, *initial.values()]
        numbers = (name for name in known if isinstance(known[name], Number))
        numeric = _numeric_names([*guards, *map(_equation, writes)], numbers)
        tests = {guard: _as_in_c(guard, numeric) for guard in guards}
        exprs = [*tests.values(), *map(_equation, writes)]
        # A name that is assigned is a variable, even where it looks like a value of another.
        assigned = {write.variable for write in writes} - known.keys()
        exprs += [Compare("=", Var(name), Var(name)) for name in assigned]
        self.types = {**infer([exprs], known)[0], **known}
        """The type of each name, without any range that is only assumed."""
        self.guards = {guard: self._guard(tests[guard]) for guard in guards}
        self.assigns = {write: self._assign(write) for write in writes}
        untyped = (write.variable for write in writes if not self.assigns[write])
        self._unmodelled = {*disturbed, *untyped}
        self._assigned_values: defaultdict[str, list[Expr]] = defaultdict(list)
        for assign in filter(None, map(self.assigns.get, assignments)):
            self._assigned_values[assign.variable].append(assign.value)
        self._initial = {
            name: var.initial for name, var in declared.items() if var.initial is not None
        }
        for name, start in initial.items():
            self._initialise(name, self.assigns[start])
        typed = [*self.guards.values(), *map(_equation, filter(None, self.assigns.values()))]
        self.related_constants = _related_constants(typed)
        self._signed = {name for node in exp.walk(*typed) for name in _tested_for_sign(node)}
        names = dict.fromkeys([*declared, *exp.names_in(*typed)])
        self.all = {name: self._variable(name) for name in names if name not in given}
        self.maybe_fractional = self._maybe_fractional()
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

    def _guard(self, expr: Expr) -> Expr:
        """The typed guard. A condition that cannot be typed becomes an unknown."""
        if isinstance(expr, Gate | Not):
            return exp.with_children(expr, [*map(self._guard, exp.children(expr))])
        with contextlib.suppress(InputError):
            return check(expr, SourceText(""), self.types)
        self.types[name := f"({show(expr)})"] = Boolean()
        return Var(name)

    def _assign(self, assignment: ParsedAssignment) -> Assign | None:
        try:
            typed = check(_equation(assignment), SourceText(""), self.types)
        except InputError:
            return None
        target, value = exp.children(typed)
        return Assign(assignment.variable, value) if target == Var(assignment.variable) else None

    def _initialise(self, name: str, assign: Assign | None) -> None:
        """Records an initial value. If it is not known, an undeclared variable becomes an input."""
        known = assign and self._initial.keys() >= {*exp.names_in(assign.value)}
        value = try_evaluate(assign.value, self._initial) if assign and known else None
        if (value := stored_value(value, self.types[name])) is not None:
            self._initial.setdefault(name, value)
        else:
            self._unmodelled.add(name)

    def constants(self, name: str) -> list[Value] | None:
        """Every value that a state variable can have if it is only set to constants; else None."""
        variable, exprs = self.all.get(name), self._assigned_values.get(name, ())
        if not variable or variable.role != "variable" or exp.names_in(*exprs):
            return None
        values = (try_evaluate(expr, {}) for expr in exprs)
        return [variable.initial, *(value for value in values if value is not None)]

    def _variable(self, name: str) -> StateVariable:
        if line := self._declared.get(name):
            initial = self._initial.get(name, simplest_value(line.type))
            return StateVariable(
                name, line.type, "input" if line.is_input else "variable", initial, True
            )
        value = self._initial.get(name)
        has_value = name in self._assigned_values or value is not None
        is_set = has_value and name not in self._unmodelled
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
                cast = int if integral else Fraction
                return Number(integral, cast(low - (low < 0 or name in self._signed)), cast(high))
            case Enumeration() | String():
                values = dict.fromkeys(value for value in constants if isinstance(value, str))
                spare = [] if is_set and values else [_OTHER]
                return Enumeration((*dict.fromkeys([*spare, *values]),))
        return Boolean()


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
