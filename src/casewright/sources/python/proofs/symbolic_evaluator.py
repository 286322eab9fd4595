"""Evaluates expressions symbolically, and notes the truth of each condition in them."""

import ast
from collections.abc import Set
from functools import cache

from casewright.core.expressions import Expr, Gate, conjunction
from casewright.sources.python.proofs.constraints import Constraint, Premise, equals
from casewright.sources.python.proofs.module_names import ModuleNames
from casewright.sources.python.proofs.repeated_tests import RepeatedTests
from casewright.sources.python.proofs.symbolic_state import SymbolicState
from casewright.sources.python.proofs.symbolic_values import PySymbol, SymbolicAlgebra
from casewright.sources.python.syntax.ast_queries import find_all
from casewright.sources.python.syntax.eager_gates import EagerGate, eager_gate, inner_gate

_OWN_SCOPE = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)


def branch_constraint(test: ast.expr, truth: Expr, value: bool, state: SymbolicState) -> Constraint:
    """The constraint that `test` comes out as `value`, with its wording for a proof's reason."""

    def code() -> str:
        node = state.in_inputs(test)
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

    return Constraint(equals(truth, value), words, code)


class SymbolicEvaluator:
    """Evaluates in one state: no local changes in an expression, as `:=` is not followed."""

    def __init__(
        self,
        names: ModuleNames,
        algebra: SymbolicAlgebra,
        repeats: RepeatedTests,
        exhausted: Set[str],
    ) -> None:
        """`exhausted` are the names for which `isinstance` goes by the annotation."""
        self._names, self._algebra = names, algebra
        self._repeats, self._exhausted = repeats, exhausted
        self._constant = cache(self._module_constant)
        self.truths: dict[tuple[ast.expr, int | None], Expr] = {}
        """The truth of each condition, by its node and its place in a chain of comparisons."""
        self.reached: dict[ast.expr, SymbolicState] = {}

    def truth(self, node: ast.expr, state: SymbolicState) -> Expr:
        return self._value_and_truth(node, state)[1]

    def _value_and_truth(self, node: ast.expr, state: SymbolicState) -> tuple[PySymbol, Expr]:
        self.reached[node], algebra = state, self._algebra
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                truth = equals(self.truth(operand, state), False)
                return PySymbol("bool", truth), truth
            case ast.BoolOp(operator, operands):
                parts = [self._value_and_truth(operand, state) for operand in operands]
                is_and = isinstance(operator, ast.And)
                truth = Gate("and" if is_and else "or", tuple(part for _, part in parts))
            case ast.Compare(left, operators, rights):
                values = [self.value(left, state), *(self._compared(r, state) for r in rights)]
                links = [algebra.compare(o, *values[at : at + 2]) for at, o in enumerate(operators)]
                parts = [(link, self._truth_of(link, node, state)) for link in links]
                for at, (_, holds) in enumerate(parts):
                    self.truths[node, at if len(parts) > 1 else None] = holds
                truth = conjunction(*(part for _, part in parts))
            case _:
                symbol = self.value(node, state)
                self.truths[node, None] = self._truth_of(symbol, node, state)
                return symbol, self.truths[node, None]
        is_boolean = all(symbol.kind == "bool" for symbol, _ in parts)
        return PySymbol("bool", truth) if is_boolean else PySymbol(), truth

    def _truth_of(self, symbol: PySymbol, node: ast.expr, state: SymbolicState) -> Expr:
        repeated = None if symbol.kind else self._repeats.truth(node, state)
        return repeated or self._algebra.truth(symbol)

    def _is_instance(self, union: PySymbol, classes: ast.expr) -> Expr:
        match classes:
            case ast.Tuple([_, *_] as parts):
                return Gate("or", tuple(self._is_instance(union, part) for part in parts))
            case ast.BinOp(left, ast.BitOr(), right):
                return self._is_instance(union, ast.Tuple([left, right]))
        return self._algebra.is_instance(union, self._names.class_name(classes))

    def _compared(self, node: ast.expr, state: SymbolicState) -> PySymbol:
        listed = isinstance(node, ast.List | ast.Set)
        return self.value(ast.Tuple(node.elts) if listed else node, state)  # type: ignore[attr-defined]

    def value(self, node: ast.expr, state: SymbolicState) -> PySymbol:
        algebra = self._algebra
        match node:
            case ast.Constant(value):
                return algebra.constant(value)
            case ast.Name(name):
                if name in state.locals:
                    return state.locals[name].symbol
                # Any other name may be bound anew between two readings.
                return known if (known := self._constant(name)).kind else PySymbol()
            case ast.Attribute(ast.Name(name), member):
                return algebra.member(name, member)
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._value_and_truth(node, state)[0]
            case ast.UnaryOp(ast.USub(), operand):
                return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), operand), state)
            case ast.BinOp() | ast.Call() if gate := eager_gate(node):
                return self._eager(node, gate, state)
            case ast.BinOp(left, operator, right):
                operands = self.value(left, state), self.value(right, state)
                return algebra.arithmetic(operator, *operands)
            case ast.IfExp(test, body, orelse):
                truth = algebra.as_flag(self.truth(test, state))
                constraints = (branch_constraint(test, truth, way, state) for way in (True, False))
                both = zip(constraints, (body, orelse), strict=True)
                return algebra.choice([(f.expr, self.value(e, state.assuming(f))) for f, e in both])
            case ast.Tuple(items) if ast.Starred not in map(type, items):
                return PySymbol("tuple", items=tuple(self.value(item, state) for item in items))
            case ast.Subscript(whole, index):
                return algebra.item(self.value(whole, state), self.value(index, state))
            case ast.Call(function, [ast.Name(name) as subject, classes], []) if (
                name in self._exhausted and self._names.origin(function) == "isinstance"
            ):
                self.value(classes, state)
                return PySymbol("bool", self._is_instance(self.value(subject, state), classes))
            case ast.Call(function, given, []) if ast.Starred not in map(type, given):
                self.value(function, state)
                return algebra.call(function, [self.value(argument, state) for argument in given])
        self.visit(node, state)
        return PySymbol()

    def _eager(self, node: ast.expr, gate: EagerGate, state: SymbolicState) -> PySymbol:
        """The value of `any([a, b])` or `(a > 1) & (b > 1)`. Each operand is a condition."""
        self.reached[node], parts = state, []
        for operand in (slot.get() for slot in gate.operands):
            if inner := inner_gate(operand, gate):
                symbol = self._eager(operand, inner, state)
                parts.append((symbol, self._algebra.truth(symbol)))
            else:
                parts.append(self._value_and_truth(operand, state))
            self.truths[operand, None] = parts[-1][1]
        if isinstance(node, ast.Call):
            is_logical = self._names.origin(node.func) == gate.function
        else:
            is_logical = all(symbol.kind == "bool" for symbol, _ in parts)
        truth = Gate(gate.kind, tuple(truth for _, truth in parts))
        return PySymbol("bool", truth) if is_logical else PySymbol()

    def visit(self, node: ast.AST, state: SymbolicState) -> None:
        """Evaluate the expressions in a node, for the sake of the decisions in them."""
        for child in () if isinstance(node, _OWN_SCOPE) else ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child, state)
            elif isinstance(child, ast.keyword | ast.withitem):
                self.visit(child, state)

    def _module_constant(self, name: str) -> PySymbol:
        node = self._names.constants.get(name)
        if not node or find_all(node, ast.Name):
            return PySymbol()
        premise = Premise(f"`{name} = {ast.unparse(node)}`", is_constant=True)
        return self._algebra.as_variable(self.value(node, SymbolicState((), {})), premise)
