"""The evaluator, which defines what an expression means. It replays every solver's answer.

The logic is Kleene's: `false and U` is false and `true or U` is true, in either order. Quantifiers
are long conjunctions and disjunctions.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, assert_never

from casewright.core import limits
from casewright.core.domains import every_value
from casewright.core.expressions import (
    Apply,
    Binder,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Definition,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    Var,
)
from casewright.core.operators import OPERATORS, Undefined, Unevaluable, map_of
from casewright.core.values import Inputs, SeqValue, SetValue, Value, same

RELATE: dict[Relation, Callable[[Any, Any], bool]] = {
    "=": same,
    "!=": lambda left, right: not same(left, right),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(slots=True)
class _EvaluationState:
    """The steps that one evaluation has taken, and the results of its calls so far."""

    steps: int = 0
    calls: dict[tuple[Definition, SeqValue], Value | None] = field(default_factory=dict)


class CountingInputs(dict[str, Value]):
    """Inputs that count the steps of the bindings and calls that are evaluated on them."""

    def __init__(self, values: Inputs) -> None:
        super().__init__(values)
        self.states: list[_EvaluationState] = []

    @property
    def steps(self) -> int:
        return sum(state.steps for state in self.states)


class _LocalScope(dict[str, Value]):
    """The variables inside a binding or a call, which shares the state of those around it."""

    def __init__(self, outer: Inputs, values: Inputs) -> None:
        super().__init__(values)
        self.state: _EvaluationState = (
            outer.state if isinstance(outer, _LocalScope) else _EvaluationState()
        )
        if isinstance(outer, CountingInputs):
            outer.states.append(self.state)
        self.state.steps += 1
        if self.state.steps > limits.EVALUATION_STEPS:
            raise Unevaluable(f"it takes more than {limits.EVALUATION_STEPS:,} steps")


def evaluate(expr: Expr, inputs: Inputs) -> Value:
    """The value of a well-typed expression. Raises `Undefined` or `Unevaluable`."""
    # The common nodes come first, by their types, which is far quicker than a pattern.
    if type(expr) is Var:
        return inputs[expr.name]
    if type(expr) is Compare:
        return RELATE[expr.relation](evaluate(expr.left, inputs), evaluate(expr.right, inputs))
    if type(expr) is Gate:
        return _evaluate_gate(expr, inputs)
    if isinstance(expr, Const):
        return expr.value
    match expr:
        case Not():
            return not evaluate(expr.operand, inputs)
        case Bound():
            return inputs[expr.name]
        case Member(element, options):
            return evaluate(element, inputs) in [evaluate(option, inputs) for option in options]
        case Apply():
            fixed = () if expr.detail is None else (expr.detail,)
            try:
                result: Value = OPERATORS[expr.name].evaluate(
                    *fixed, *[evaluate(argument, inputs) for argument in expr.arguments]
                )
            except ArithmeticError:
                raise Undefined from None
            return result
        case Conditional(test, then, otherwise):
            return evaluate(then if evaluate(test, inputs) else otherwise, inputs)
        case Defined(operand):
            return try_evaluate(operand, inputs) is not None
        case Binding():
            return _evaluate_binding(expr, _LocalScope(inputs, inputs))
        case Call(function, arguments):
            values = [evaluate(argument, inputs) for argument in arguments]
            return _call(function, SeqValue(values), inputs)
        case _:
            assert_never(expr)


def try_evaluate(expr: Expr, inputs: Inputs) -> Value | None:
    """The value of an expression, or None if it is undefined."""
    try:
        return evaluate(expr, inputs)
    except Undefined:
        return None


def _evaluate_gate(gate: Gate, inputs: Inputs) -> bool:
    match gate.kind:
        case "and" | "or":
            return _kleene(map(try_evaluate, gate.operands, repeat(inputs)), gate.kind == "or")
        case "implies":
            premise, conclusion = gate.operands
            return _kleene(
                (try_evaluate(operand, inputs) for operand in (Not(premise), conclusion)), True
            )
        case "xor" | "iff":
            left, right = (evaluate(operand, inputs) for operand in gate.operands)
            return (left == right) == (gate.kind == "iff")
        case _:
            assert_never(gate.kind)


def _kleene(truths: Iterable[Value | None], decisive: bool) -> bool:
    """Kleene's `or` of the truths if `decisive` is true, and else their `and`."""
    undefined = False
    for truth in truths:
        if truth == decisive:
            return decisive
        undefined |= truth is None
    if undefined:
        raise Undefined
    return not decisive


def _scopes(binders: Sequence[Binder], scope: _LocalScope) -> Iterator[_LocalScope | None]:
    """Each way to bind the variables, and None wherever a domain is undefined."""
    if not binders:
        yield scope
        return
    values = _domain_values(binders[0], scope)
    if values is None:
        yield None
    for value in values or ():
        yield from _scopes(binders[1:], _LocalScope(scope, {**scope, binders[0].name: value}))


def _domain_values(binder: Binder, scope: _LocalScope) -> Sequence[Value] | None:
    """The values that a bound variable runs over, or None if its domain is undefined."""
    if binder.domain is None:
        if (values := every_value(binder.type) if binder.type else None) is None:
            raise Unevaluable(f"`{binder.name}` has too many values to try")
        return values
    if isinstance(domain := try_evaluate(binder.domain, scope), SetValue):
        return [item for item in domain.items if not binder.type or item in binder.type]
    return None


def _evaluate_binding(binding: Binding, scope: _LocalScope) -> Value:
    """The value of a quantifier or comprehension."""
    tried = (
        (inner, None if inner is None else try_evaluate(binding.condition, inner))
        for inner in _scopes(binding.binders, scope)
    )
    if binding.kind == "forall" or binding.kind == "exists":
        return _kleene((truth for _, truth in tried), binding.kind == "exists")
    outcomes = list(tried)
    chosen = [inner for inner, truth in outcomes if truth and inner is not None]
    if binding.kind == "exists!" and len(chosen) > 1:
        return False
    if any(truth is None for _, truth in outcomes):
        raise Undefined
    columns = [[evaluate(result, inner) for inner in chosen] for result in binding.results]
    match binding.kind:
        case "set":
            return SetValue(columns[0])
        case "seq":
            return SeqValue(columns[0])
        case "map":
            return map_of(zip(columns[0], columns[1], strict=True))
        case "exists!":
            return len(chosen) == 1
        case _:
            assert_never(binding.kind)


def _call(function: Definition, arguments: SeqValue, inputs: Inputs) -> Value:
    scope = _LocalScope(inputs, dict(zip(function.parameters, arguments.items, strict=True)))
    known, key = scope.state.calls, (function, arguments)
    if key not in known:
        fit = all(scope[name] in wanted for name, wanted in function.parameters.items())
        try:
            known[key] = try_evaluate(function.body, scope) if fit else None
        except RecursionError:
            raise Unevaluable(f"`{function.name}` recurses too deeply") from None
    if (result := known[key]) is None or result not in function.result:
        raise Undefined
    return result
