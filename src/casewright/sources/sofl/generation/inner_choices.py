"""The choices inside conditions and definitions, which no criterion on a guard can see.

They are the tests of `if` and `case`, in the functions that are called too, predicates that give
a result, the comparisons inside quantifiers and comprehensions, and the cases of the operators
that join collections.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from casewright.core import expressions as exp
from casewright.core.definedness import holds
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

    def _depends_on_inputs(self, expr: exp.Expr) -> bool:
        names = {*exp.names_in(expr)}
        return bool(names) and names <= self._inputs and not exp.unbound_in(expr)

    def _choices_in(
        self, expr: exp.Expr, path: Sequence[exp.Expr], calls: Sequence[exp.Definition]
    ) -> Iterator[Boundary]:
        """The choices in an expression that is reached where `path` holds, inside `calls`."""
        match expr:
            case exp.Conditional(test, then, otherwise) if self._depends_on_inputs(test):
                for taken, branch in ((test, then), (negated(test), otherwise)):
                    if branch != exp.UNDEFINED:
                        yield self._side(taken, path)
                        yield from self._choices_in(branch, (*path, taken), calls)
                return
            case exp.Compare("=" | "!=") | exp.Gate("iff", (_, _)) if not self._depends_on_inputs(
                expr
            ):
                for side in filter(_is_predicate, exp.children(expr)):
                    if self._depends_on_inputs(side):
                        yield from self._conditions(side, path)
            case exp.Gate("and" | "or" | "implies" as kind, operands):
                for operand in operands:  # As short-circuit evaluation reaches them.
                    yield from self._choices_in(operand, path, calls)
                    if self._depends_on_inputs(operand):
                        path = (*path, negated(operand) if kind == "or" else operand)
                return
            case exp.Call(function, arguments) if function not in calls:
                if len(calls) >= DEEPEST_CALL:
                    self.too_deep = True
                elif body := _inlined(function, arguments):
                    yield from self._choices_in(body, path, (*calls, function))
            case exp.Binding() if self._depends_on_inputs(expr):
                yield from self._thresholds(expr, path)
            case exp.Apply() if self._depends_on_inputs(expr):
                yield from self._overlaps(expr, path)
        for child in exp.children(expr):
            yield from self._choices_in(child, path, calls)

    def _store_changes(self, scenario: Scenario) -> Iterator[Boundary]:
        """That a store which is set anew had another value, or code that ignores it would pass."""
        for conjunct in exp.conjuncts(scenario.defines):
            match conjunct:
                case exp.Compare("=", exp.Var(name), value) if self._is_reset(name, value):
                    differs = exp.Compare("!=", exp.Var(f"~{name}"), value, numeric=False)
                    text = f"`{name}` is not `{self._show(value)}` already"
                    yield Boundary("", text, holds(exp.conjunction(scenario.guard, differs)))

    def _is_reset(self, name: str, value: exp.Expr) -> bool:
        names = {*exp.names_in(value)}
        return f"~{name}" in self._inputs and names <= self._inputs - {f"~{name}"}

    def _overlaps(self, operation: exp.Apply, path: Sequence[exp.Expr]) -> Iterator[Boundary]:
        """Boundaries where the operands share a member or key, and where one has a further one."""
        if not (views := _OPERAND_SETS.get(operation.name)):
            return
        pairs = zip(views, operation.arguments, strict=True)
        sets = [exp.Apply(view, (operand,)) if view else operand for view, operand in pairs]
        inner, outer = sets if operation.name.startswith("dom") else sets[::-1]
        shown = f"in `{self._show(operation)}`,"
        ways: dict[Any, str] = {"inter": "the two overlap", "diff": "something is not in both"}
        for name, words in ways.items():
            size = exp.Apply("card", (exp.Apply(name, (inner, outer)),))
            non_empty = exp.Compare(">", size, exp.Const(0))
            yield Boundary("", f"{shown} {words}", holds(exp.conjunction(*path, non_empty)))

    def _side(self, test: exp.Expr, path: Sequence[exp.Expr]) -> Boundary:
        """The boundary where a test only just holds, if it is an inequality, or else holds."""
        plain = Boundary("", f"`{self._show(test)}` holds", holds(exp.conjunction(*path, test)))
        if not (near := only_just(test)):
            return plain
        text = f"`{self._show(test)}` only just holds"
        return Boundary("", text, holds(exp.conjunction(*path, near)), fallback=plain)

    def _conditions(self, predicate: exp.Expr, path: Sequence[exp.Expr]) -> Iterator[Boundary]:
        """Boundaries where each condition decides, both ways, a predicate that gives a result."""
        for condition in exp.conditions_in(predicate):
            outcomes = (_replaced(predicate, condition, truth) for truth in (exp.TRUE, exp.FALSE))
            decides = exp.Gate("xor", tuple(outcomes))
            for side in (condition, negated(condition)):
                yield self._side(side, path if condition is predicate else (*path, decides))

    def _thresholds(self, binding: exp.Binding, path: Sequence[exp.Expr]) -> Iterator[Boundary]:
        """Boundaries where a `forall` is not vacuous, or an off-by-one comparison would show."""
        if binding.kind == "forall":
            premise = (
                binding.condition.operands[0] if _is_implication(binding.condition) else exp.TRUE
            )
            non_vacuous = replace(binding, kind="exists", condition=premise)
            text = f"`{self._show(binding)}` holds, and not for want of elements"
            yield Boundary("", text, holds(exp.conjunction(*path, binding, non_vacuous)))
        for node in exp.walk(binding.condition):
            if isinstance(node, exp.Compare) and only_just(node) and len(exp.unbound_in(node)) < 2:
                for step, word in ((-1, "lower"), (1, "higher")):
                    moved = replace(node, right=exp.Apply("+", (node.right, exp.Const(step))))
                    differs = exp.Compare("!=", binding, _replaced(binding, node, moved))
                    text = f"it matters that the threshold in `{self._show(node)}` is not {word}"
                    yield Boundary("", text, holds(exp.conjunction(*path, differs)))


def _is_implication(expr: exp.Expr) -> TypeGuard[exp.Gate]:
    return isinstance(expr, exp.Gate) and expr.kind == "implies"


def _is_predicate(expr: exp.Expr) -> bool:
    match expr:
        case exp.Binding(kind):
            return kind in ("forall", "exists", "exists!")
        case exp.Apply(name):
            return name in ("inset", "notin", "subset", "psubset", "between", "is", "bound")
        case exp.Call(function):
            return unnamed(function.result) == Boolean()
    return isinstance(expr, exp.Gate | exp.Not | exp.Compare)


def _replaced(whole: exp.Expr, old: exp.Expr, new: exp.Expr) -> exp.Expr:
    return exp.rewritten(whole, lambda node: new if node is old else None)


def _inlined(function: exp.Definition, arguments: Sequence[exp.Expr]) -> exp.Expr | None:
    """The body of a function on the arguments; None if one of its variables would capture one."""
    bindings = (node for node in exp.walk(function.body) if isinstance(node, exp.Binding))
    bound = {binder.name for binding in bindings for binder in binding.binders}
    if not bound.isdisjoint(exp.names_in(*arguments)) or any(map(exp.unbound_in, arguments)):
        return None
    values = dict(zip(function.parameters, arguments, strict=True))
    return exp.rewritten(
        function.body, lambda e: values.get(e.name) if isinstance(e, exp.Bound) else None
    )
