"""Type-checks each form of expression, and gives the core's expression for it."""

from collections.abc import Sequence
from typing import Any

from casewright.core import expressions as exp
from casewright.core.diagnostics import closest
from casewright.core.types import NOTHING, MapOf, SeqOf, SetOf, Type, unnamed
from casewright.core.values import Symbol
from casewright.sources.sofl.semantics import applications, bindings, definitions, signatures
from casewright.sources.sofl.semantics.checker import SoflChecker
from casewright.sources.sofl.semantics.signatures import ARITHMETIC, OPERATORS, always_fits, element
from casewright.sources.sofl.semantics.type_invariants import as_ancestor
from casewright.sources.sofl.semantics.type_lattice import BOOL, REAL, Typed, join, type_of_literal
from casewright.sources.sofl.syntax.tree import SoflNode

_CONNECTIVES: dict[str, Any] = {"and": "and", "or": "or", "=>": "implies", "<=>": "iff"}


class SoflExpressionChecker(SoflChecker):
    def value(self, node: SoflNode, want: Type | None = None) -> Typed:
        match node:
            case SoflNode("literal"):
                return Typed(exp.Const(node.value), type_of_literal(node.value))
            case SoflNode("name" | "initial"):
                return self._name(node, want)
            case SoflNode("prose"):
                return self.environment.informal(node, node.value, BOOL, ())
            case SoflNode("not", (operand,)):
                return Typed(exp.Not(self.predicate(operand)), BOOL)
            case SoflNode(form, operands) if form in _CONNECTIVES:
                return Typed(exp.Gate(_CONNECTIVES[form], (*map(self.predicate, operands),)), BOOL)
            case SoflNode("=" | "<>" | "<" | "<=" | ">" | ">=", (left, right)):
                return Typed(self._comparison(node.form, left, right), BOOL)
            case SoflNode("inset" | "notin"):
                return bindings.check_membership(self, node)
            case SoflNode(form, operands) if signature := (ARITHMETIC | OPERATORS).get(form):
                return self.operation(node, form, signature, operands)
            case SoflNode("set" | "seq" | "map"):
                return self._display(node, want)
            case SoflNode("apply" | "field" | "tuple"):
                return applications.check_application(self, node, want)
            case SoflNode("forall" | "exists" | "exists!" | "comprehension" | "choose"):
                return bindings.check_binding(self, node, want)
            case SoflNode("let", (bound, body)):
                value = self.require_within_limits(self.value(bound), bound)
                inner = self.with_name(node.value, value)
                return inner.branch(body, want)
            case SoflNode("if", (test, then, otherwise)):
                return self._choice([(self.predicate(test), then)], otherwise, want)
            case SoflNode("case"):
                return self._case(node, want)
        message = f"{self.quote(node)} is not a value"
        raise self.error(node, "syntax", message, "'->' belongs in a map or in modify")

    def _name(self, node: SoflNode, want: Type | None) -> Typed:
        name, scope = node.value, self.scope
        if node.form == "name" and name in self.names:
            return self.names[name]
        if variable := self.environment.variable(node):
            return variable
        if node.form == "name" and (constant := definitions.find_constant(self, node)):
            return constant
        if node.form == "initial":
            message = f"'{name}' is not a store here, and so has no initial value"
            raise self.error(node, "unknown-name", message, "leave out the '~'")
        if name == "undefined":
            return Typed(exp.UNDEFINED, NOTHING)
        if name in scope.symbols() or name in signatures.symbols_of(want or NOTHING):
            self.depart(node, "an enumeration's values are written in < >")
            return Typed(exp.Const(Symbol(name)), type_of_literal(Symbol(name)))
        known = [*self.names, *self.environment.names(), *scope.names("constants", "stores")]
        slip = closest(name, known, likeness=0.75)
        inferred = signatures.inferred_type(want) if want and not slip else None
        if inferred and (guess := self.environment.undeclared(node, inferred)):
            return guess
        hint = f"did you mean '{slip}'?" if slip else "declare it, or mend its spelling"
        raise self.error(node, "unknown-name", f"'{name}' is not declared", hint)

    def _comparison(self, sign: str, left: SoflNode, right: SoflNode) -> exp.Expr:
        relation: Any = "!=" if sign == "<>" else sign
        if sign not in ("=", "<>"):
            low, high = (self.operand(side, REAL).expr for side in (left, right))
            return exp.Compare(relation, low, high, numeric=True)
        if self.is_unknown(left) or left.form == "literal":
            literal = type_of_literal(left.value) if left.form == "literal" else None
            second = self.value(right, literal)
            first = self.matching(left, second.type)
        else:
            first = self.value(left)
            second = self.matching(right, first.type)
        types = (first.type, second.type)
        numeric = NOTHING not in types and all(always_fits(side, REAL) for side in types)
        return exp.Compare(relation, first.expr, second.expr, numeric=numeric)

    def _display(self, node: SoflNode, want: Type | None) -> Typed:
        """A set, sequence or map that is written by listing its items."""
        if node.form != "map":
            inner = element(want or NOTHING)
            items = [self.value(part, None if inner == NOTHING else inner) for part in node.parts]
            items = [as_ancestor(item, inner) for item in items]
            exprs, joined = tuple(item.expr for item in items), join(item.type for item in items)
            if node.form == "set":
                return Typed(exp.Apply("set", exprs), SetOf(joined))
            return Typed(exp.Apply("seq", exprs), SeqOf(joined))
        for odd in (part for part in node.parts if part.form != "maplet"):
            message = f"{self.quote(odd)} has no value in the map"
            raise self.error(odd, "syntax", message, "write key -> value")
        sides = [self.value(side) for part in node.parts for side in part.parts]
        if isinstance(whole := unnamed(want or NOTHING), MapOf):
            sides[1::2] = [as_ancestor(side, whole.value) for side in sides[1::2]]
        keys, values = (join(side.type for side in sides[start::2]) for start in (0, 1))
        return Typed(exp.Apply("map", (*(side.expr for side in sides),)), MapOf(keys, values))

    def _case(self, node: SoflNode, want: Type | None) -> Typed:
        subject, *arms = node.parts
        default = None if arms[-1].parts[1:] else arms.pop().parts[0]
        tests = []
        for result, *patterns in (arm.parts for arm in arms):
            matches = (self._comparison("=", subject, pattern) for pattern in patterns)
            tests.append((exp.disjunction(*matches), result))
        return self._choice(tests, default, want)

    def _choice(
        self,
        tests: Sequence[tuple[exp.Expr, SoflNode]],
        default: SoflNode | None,
        want: Type | None,
    ) -> Typed:
        """Nested conditionals: the result of the first test that holds, or else the default."""
        branches = [(test, self.branch(result, want)) for test, result in tests]
        expr, declared = self.branch(default, want) if default else (exp.UNDEFINED, NOTHING)
        for test, branch in reversed(branches):
            expr, declared = exp.Conditional(test, branch.expr, expr), join([branch.type, declared])
        return Typed(expr, declared)
