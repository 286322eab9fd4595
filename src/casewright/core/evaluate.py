"""Plain evaluation: what an expression means. Every solver's answer is replayed by it.

The logic is Kleene's: `false and U` is false and `true or U` is true, in either order. Quantifiers
are long conjunctions and disjunctions.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
    "!=": lambda one, two: not same(one, two),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(slots=True)
class _Effort:
    steps: int = 0
    calls: dict[tuple[Definition, SeqValue], Value | None] = field(default_factory=dict)


class _Scope(dict[str, Value]):
    """The variables inside a binding or a call, which shares the effort of those around it."""

    def __init__(self, outer: Inputs, values: Inputs) -> None:
        super().__init__(values)
        self.effort: _Effort = outer.effort if isinstance(outer, _Scope) else _Effort()
        self.effort.steps += 1
        if self.effort.steps > limits.EVALUATION_STEPS:
            raise Unevaluable(f"it takes more than {limits.EVALUATION_STEPS:,} steps")


def evaluate(expr: Expr, inputs: Inputs) -> Value:
    """The value of a well-typed expression. Raises `Undefined` or `Unevaluable`."""
    match expr:
        case Var(name):
            return inputs[name]
        case Const(value):
            return value
        case Compare(relation, left, right):
            return RELATE[relation](evaluate(left, inputs), evaluate(right, inputs))
        case Not(operand):
            return not evaluate(operand, inputs)
        case Gate():
            return _connect(expr, inputs)
        case Member(element, options):
            return evaluate(element, inputs) in [evaluate(option, inputs) for option in options]
        case Apply(name, arguments, detail):
            fixed = () if detail is None else (detail,)
            try:
                result: Value = OPERATORS[name].evaluate(
                    *fixed, *[evaluate(argument, inputs) for argument in arguments]
                )
            except ArithmeticError:
                raise Undefined from None
            return result
        case Bound(name):
            return inputs[name]
        case Conditional(test, then, otherwise):
            return evaluate(then if evaluate(test, inputs) else otherwise, inputs)
        case Defined(operand):
            return attempt(operand, inputs) is not None
        case Binding():
            return _bind(expr, _Scope(inputs, inputs))
        case Call(function, arguments):
            return _call(
                function, SeqValue([evaluate(argument, inputs) for argument in arguments]), inputs
            )
        case _:
            assert_never(expr)


def attempt(expr: Expr, inputs: Inputs) -> Value | None:
    """The value, or None if it is undefined."""
    try:
        return evaluate(expr, inputs)
    except Undefined:
        return None


def _connect(gate: Gate, inputs: Inputs) -> bool:
    match gate.kind:
        case "and" | "or":
            return _decide(
                (attempt(operand, inputs) for operand in gate.operands), gate.kind == "or"
            )
        case "implies":
            premise, conclusion = gate.operands
            return _decide((attempt(each, inputs) for each in (Not(premise), conclusion)), True)
        case "xor" | "iff":
            left, right = (evaluate(operand, inputs) for operand in gate.operands)
            return (left == right) == (gate.kind == "iff")
        case _:
            assert_never(gate.kind)


def _decide(truths: Iterable[Value | None], decisive: bool) -> bool:
    undefined = False
    for each in truths:
        if each == decisive:
            return decisive
        undefined |= each is None
    if undefined:
        raise Undefined
    return not decisive


def _scopes(binders: Sequence[Binder], scope: _Scope) -> Iterator[_Scope | None]:
    """Each way to bind the variables, and None wherever a domain is undefined."""
    if not binders:
        yield scope
        return
    values = _values(binders[0], scope)
    if values is None:
        yield None
    for value in values or ():
        yield from _scopes(binders[1:], _Scope(scope, {**scope, binders[0].name: value}))


def _values(binder: Binder, scope: _Scope) -> Sequence[Value] | None:
    if binder.domain is None:
        if (values := every_value(binder.type) if binder.type else None) is None:
            raise Unevaluable(f"`{binder.name}` has too many values to try")
        return values
    if isinstance(domain := attempt(binder.domain, scope), SetValue):
        return [item for item in domain.items if not binder.type or item in binder.type]
    return None


def _bind(binding: Binding, scope: _Scope) -> Value:
    tried = (
        (each, None if each is None else attempt(binding.condition, each))
        for each in _scopes(binding.binders, scope)
    )
    if binding.kind in ("forall", "exists"):
        return _decide((truth for _, truth in tried), binding.kind == "exists")
    outcomes = list(tried)
    chosen = [each for each, truth in outcomes if truth and each is not None]
    if binding.kind == "exists!" and len(chosen) > 1:
        return False
    if any(truth is None for _, truth in outcomes):
        raise Undefined
    columns = [[evaluate(result, each) for each in chosen] for result in binding.results]
    match binding.kind:
        case "set":
            return SetValue(columns[0])
        case "seq":
            return SeqValue(columns[0])
        case "map":
            return map_of(zip(columns[0], columns[1], strict=True))
    return len(chosen) == 1


def _call(function: Definition, arguments: SeqValue, inputs: Inputs) -> Value:
    scope = _Scope(inputs, dict(zip(function.parameters, arguments.items, strict=True)))
    known, key = scope.effort.calls, (function, arguments)
    if key not in known:
        fit = all(scope[name] in wanted for name, wanted in function.parameters.items())
        try:
            known[key] = attempt(function.body, scope) if fit else None
        except RecursionError:
            raise Unevaluable(f"`{function.name}` recurses too deeply") from None
    if (result := known[key]) is None or result not in function.result:
        raise Undefined
    return result
