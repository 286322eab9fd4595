"""Evaluates expressions symbolically, and notes the truth of each condition in them."""

import ast
from functools import cache

from casewright.core.expressions import Const, Expr, Gate, conjunction
from casewright.sources.python.proofs.constraints import Fact, Premise, equals
from casewright.sources.python.proofs.module_names import Names
from casewright.sources.python.proofs.symbolic_state import State
from casewright.sources.python.proofs.symbolic_values import Symbol, Symbols

_OWN_SCOPE = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)


def fact_for(test: ast.expr, truth: Expr, value: bool, state: State) -> Fact:
    def code() -> str:
        node = state.rewritten(test)
        if not value:
            negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
            node = node.operand if negated else ast.UnaryOp(ast.Not(), node)  # type: ignore[attr-defined]
        text = ast.unparse(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Compare):
            return f"not ({ast.unparse(node.operand)})"
        loose = isinstance(node, ast.IfExp) or isinstance(getattr(node, "op", None), ast.Or)
        return f"({text})" if loose else text

    def words() -> str:
        return f"`{ast.unparse(test)}` (line {test.lineno}) {str(value).lower()}"

    return Fact(equals(truth, value), words, code)


class Evaluator:
    """No local changes within an expression, since those that `:=` sets are not followed."""

    def __init__(self, names: Names, symbols: Symbols) -> None:
        self._names, self._symbols = names, symbols
        self._constant = cache(self._module_constant)
        self.truths: dict[tuple[ast.expr, int | None], Expr] = {}
        """By node, and by which comparison of a chain."""
        self.reached: dict[ast.expr, State] = {}

    def truth(self, node: ast.expr, state: State) -> Expr:
        return self._tested(node, state)[1]

    def _tested(self, node: ast.expr, state: State) -> tuple[Symbol, Expr]:
        self.reached[node], symbols = state, self._symbols
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                truth = equals(self.truth(operand, state), False)
                return Symbol("bool", truth), truth
            case ast.BoolOp(operator, operands):
                kind, parts = (
                    isinstance(operator, ast.And),
                    [self._tested(operand, state) for operand in operands],
                )
                truth = Gate("and" if kind else "or", tuple(part for _, part in parts))
            case ast.Compare(left, operators, rights):
                values = [
                    self.value(left, state),
                    *(self._compared(right, state) for right in rights),
                ]
                links = [symbols.compare(o, *values[at : at + 2]) for at, o in enumerate(operators)]
                parts = [(link, symbols.truth(link)) for link in links]
                for at, (_, each) in enumerate(parts):
                    self.truths[node, at if len(parts) > 1 else None] = each
                truth = conjunction(*(part for _, part in parts))
            case _:
                symbol = self.value(node, state)
                self.truths[node, None] = symbols.truth(symbol)
                return symbol, self.truths[node, None]
        return Symbol("bool", truth) if all(s.kind == "bool" for s, _ in parts) else Symbol(), truth

    def _compared(self, node: ast.expr, state: State) -> Symbol:
        listed = isinstance(node, ast.List | ast.Set)
        return self.value(ast.Tuple(node.elts) if listed else node, state)  # type: ignore[attr-defined]

    def value(self, node: ast.expr, state: State) -> Symbol:
        symbols = self._symbols
        match node:
            case ast.Constant(value):
                return symbols.constant(value)
            case ast.Name(name):
                if name in state.locals:
                    return state.locals[name].symbol
                # Any other name may be bound anew between two readings.
                return known if (known := self._constant(name)).kind else Symbol()
            case ast.Attribute(ast.Name(name), member):
                return symbols.member(name, member)
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._tested(node, state)[0]
            case ast.UnaryOp(ast.USub(), operand):
                return symbols.arithmetic(
                    ast.Sub(), symbols.constant(0), self.value(operand, state)
                )
            case ast.BinOp(left, operator, right):
                return symbols.arithmetic(
                    operator, self.value(left, state), self.value(right, state)
                )
            case ast.IfExp(test, body, orelse):
                truth = symbols.named(Symbol("bool", self.truth(test, state))).expr
                facts = (fact_for(test, truth, value, state) for value in (True, False))
                both = zip(facts, (body, orelse), strict=True)
                return symbols.choice([(f.expr, self.value(e, state.given(f))) for f, e in both])
            case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
                return Symbol(
                    "tuple", Const(True), tuple(self.value(item, state) for item in items)
                )
            case ast.Subscript(whole, index):
                return symbols.item(self.value(whole, state), self.value(index, state))
            case ast.Call(function, given, []) if not any(
                isinstance(e, ast.Starred) for e in given
            ):
                self.value(function, state)
                return symbols.call(function, [self.value(argument, state) for argument in given])
        self.visit(node, state)
        return Symbol()

    def visit(self, node: ast.AST, state: State) -> None:
        """Evaluate the expressions in a node, for the sake of the decisions in them."""
        for child in () if isinstance(node, _OWN_SCOPE) else ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child, state)
            elif isinstance(child, ast.keyword | ast.withitem):
                self.visit(child, state)

    def _module_constant(self, name: str) -> Symbol:
        node = self._names.constants.get(name)
        if not node or any(isinstance(node, ast.Name) for node in ast.walk(node)):
            return Symbol()
        return self._symbols.named(
            self.value(node, State((), {})),
            Premise(f"`{name} = {ast.unparse(node)}`", is_constant=True),
        )
