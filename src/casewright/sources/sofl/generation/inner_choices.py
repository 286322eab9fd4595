"""The choices inside conditions and definitions, which no criterion on a guard can see.

They are the tests of `if` and `case`, in the functions that are called too, predicates that give
a result, the comparisons inside quantifiers and comprehensions, and the cases of the operators
that join collections.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from casewright.core.definedness import holds
from casewright.core.expressions import (
    FALSE,
    TRUE,
    UNDEFINED,
    Apply,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Definition,
    Expr,
    Gate,
    Not,
    Var,
    children,
    conditions_in,
    conjunction,
    conjuncts,
    names_in,
    rewritten,
    unbound_in,
    walk,
)
from casewright.core.types import Boolean, unnamed
from casewright.model.processes import Process, Scenario
from casewright.sources.sofl.analysis.boundaries import Boundary, only_just
from casewright.sources.sofl.semantics.finite_domains import negated

DEEPEST_CALL = 3
_OPERAND_SETS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("union", "inter", "diff"), (None, None)),
    **dict.fromkeys(("domrt", "domrb"), (None, "dom")),
    **dict.fromkeys(("rngrt", "rngrb"), ("rng", None)),
    "override": ("dom", "dom"),
}
"""For each operator, what gives the set that it sees in each operand."""


class ChoiceFinder:
    """Lists the choices inside the expressions of a process, each side as a boundary."""

    def __init__(self, process: Process) -> None:
        self._show, self._inputs = process.show, {variable.name for variable in process.inputs}
        self._scenarios = process.scenarios
        self.too_deep = False
        """Whether `choices` has passed over a call that lies too deep."""

    def choices(self) -> Iterator[Boundary]:
        """Every choice, without an id. One that is reached in several ways comes once for each."""
        for scenario in self._scenarios:
            yield from self._choices_in(scenario.guard, (), ())
            yield from self._choices_in(scenario.defines, (scenario.guard,), ())
            yield from self._store_changes(scenario)

    def _depends_on_inputs(self, expr: Expr) -> bool:
        names = {*names_in(expr)}
        return bool(names) and names <= self._inputs and not unbound_in(expr)

    def _choices_in(
        self, expr: Expr, path: Sequence[Expr], calls: Sequence[Definition]
    ) -> Iterator[Boundary]:
        """The choices in an expression that is reached where `path` holds, inside `calls`."""
        match expr:
            case Conditional(test, then, otherwise) if self._depends_on_inputs(test):
                for taken, branch in ((test, then), (negated(test), otherwise)):
                    if branch != UNDEFINED:
                        yield self._side(taken, path)
                        yield from self._choices_in(branch, (*path, taken), calls)
                return
            case Compare("=" | "!=") | Gate("iff", (_, _)) if not self._depends_on_inputs(expr):
                for side in filter(_is_predicate, children(expr)):
                    if self._depends_on_inputs(side):
                        yield from self._conditions(side, path)
            case Gate("and" | "or" | "implies" as kind, operands):
                for operand in operands:  # As short-circuit evaluation reaches them.
                    yield from self._choices_in(operand, path, calls)
                    if self._depends_on_inputs(operand):
                        path = (*path, negated(operand) if kind == "or" else operand)
                return
            case Call(function, arguments) if function not in calls:
                if len(calls) >= DEEPEST_CALL:
                    self.too_deep = True
                elif body := _inlined(function, arguments):
                    yield from self._choices_in(body, path, (*calls, function))
            case Binding() if self._depends_on_inputs(expr):
                yield from self._thresholds(expr, path)
            case Apply() if self._depends_on_inputs(expr):
                yield from self._overlaps(expr, path)
        for child in children(expr):
            yield from self._choices_in(child, path, calls)

    def _store_changes(self, scenario: Scenario) -> Iterator[Boundary]:
        """That a store which is set anew had another value, or code that ignores it would pass."""
        for conjunct in conjuncts(scenario.defines):
            match conjunct:
                case Compare("=", Var(name), value) if self._is_reset(name, value):
                    differs = Compare("!=", Var(f"~{name}"), value, numeric=False)
                    text = f"`{name}` is not `{self._show(value)}` already"
                    yield Boundary("", text, holds(conjunction(scenario.guard, differs)))

    def _is_reset(self, name: str, value: Expr) -> bool:
        names = {*names_in(value)}
        return f"~{name}" in self._inputs and names <= self._inputs - {f"~{name}"}

    def _overlaps(self, operation: Apply, path: Sequence[Expr]) -> Iterator[Boundary]:
        """Boundaries where the operands share a member or key, and where one has a further one."""
        if not (views := _OPERAND_SETS.get(operation.name)):
            return
        pairs = zip(views, operation.arguments, strict=True)
        sets = [Apply(view, (operand,)) if view else operand for view, operand in pairs]
        inner, outer = sets if operation.name.startswith("dom") else sets[::-1]
        shown = f"in `{self._show(operation)}`,"
        ways: dict[Any, str] = {"inter": "the two overlap", "diff": "something is not in both"}
        for name, words in ways.items():
            size = Apply("card", (Apply(name, (inner, outer)),))
            non_empty = Compare(">", size, Const(0))
            yield Boundary("", f"{shown} {words}", holds(conjunction(*path, non_empty)))

    def _side(self, test: Expr, path: Sequence[Expr]) -> Boundary:
        """The boundary where a test only just holds, if it is an inequality, or else holds."""
        plain = Boundary("", f"`{self._show(test)}` holds", holds(conjunction(*path, test)))
        if not (near := only_just(test)):
            return plain
        text = f"`{self._show(test)}` only just holds"
        return Boundary("", text, holds(conjunction(*path, near)), fallback=plain)

    def _conditions(self, predicate: Expr, path: Sequence[Expr]) -> Iterator[Boundary]:
        """Boundaries where each condition decides, both ways, a predicate that gives a result."""
        for condition in conditions_in(predicate):
            outcomes = tuple(_replaced(predicate, condition, truth) for truth in (TRUE, FALSE))
            decides = Gate("xor", outcomes)
            for side in (condition, negated(condition)):
                yield self._side(side, path if condition is predicate else (*path, decides))

    def _thresholds(self, binding: Binding, path: Sequence[Expr]) -> Iterator[Boundary]:
        """Boundaries where a `forall` is not vacuous, or an off-by-one comparison would show."""
        if binding.kind == "forall":
            premise = binding.condition.operands[0] if _is_implication(binding.condition) else TRUE
            non_vacuous = replace(binding, kind="exists", condition=premise)
            text = f"`{self._show(binding)}` holds, and not for want of elements"
            yield Boundary("", text, holds(conjunction(*path, binding, non_vacuous)))
        for node in walk(binding.condition):
            if isinstance(node, Compare) and only_just(node) and len(unbound_in(node)) < 2:
                for step, word in ((-1, "lower"), (1, "higher")):
                    moved = replace(node, right=Apply("+", (node.right, Const(step))))
                    differs = Compare("!=", binding, _replaced(binding, node, moved))
                    text = f"it matters that the threshold in `{self._show(node)}` is not {word}"
                    yield Boundary("", text, holds(conjunction(*path, differs)))


def _is_implication(expr: Expr) -> TypeGuard[Gate]:
    return isinstance(expr, Gate) and expr.kind == "implies"


def _is_predicate(expr: Expr) -> bool:
    match expr:
        case Binding(kind):
            return kind in ("forall", "exists", "exists!")
        case Apply(name):
            return name in ("inset", "notin", "subset", "psubset", "between", "is", "bound")
        case Call(function):
            return unnamed(function.result) == Boolean()
    return isinstance(expr, Gate | Not | Compare)


def _replaced(whole: Expr, old: Expr, new: Expr) -> Expr:
    return rewritten(whole, lambda node: new if node is old else None)


def _inlined(function: Definition, arguments: Sequence[Expr]) -> Expr | None:
    """The body of a function on the arguments; None if one of its variables would capture one."""
    bindings = (node for node in walk(function.body) if isinstance(node, Binding))
    bound = {binder.name for binding in bindings for binder in binding.binders}
    if not bound.isdisjoint(names_in(*arguments)) or any(map(unbound_in, arguments)):
        return None
    values = dict(zip(function.parameters, arguments, strict=True))
    return rewritten(function.body, lambda e: values.get(e.name) if isinstance(e, Bound) else None)
