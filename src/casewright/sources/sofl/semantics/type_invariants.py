"""Type invariants, `forall[x: T] | P`, which narrow the type `T` wherever a value of it is."""

from collections.abc import Sequence
from typing import assert_never

from casewright.core import expressions as exp
from casewright.core import types
from casewright.core.expressions import TRUE, Apply, Binder, Binding, Bound, Call, Expr
from casewright.core.types import Composite, MapOf, Named, OneOf, SeqOf, SetOf, Type, unnamed
from casewright.sources.sofl.semantics.scopes import BrokenDeclaration, ModuleScope
from casewright.sources.sofl.semantics.type_lattice import Typed


def type_invariant(value: Expr, declared: Type, scope: ModuleScope) -> Expr:
    """The fact that a value of type `declared` meets the invariants of that type and its parts."""

    def of_elements(collection: Expr, element: Type) -> Expr:
        name = "e" + "'" * exp.depth(collection)
        inner = type_invariant(Bound(name), element, scope)
        return TRUE if inner == TRUE else Binding("forall", (Binder(name, collection),), inner)

    def of_union(members: Sequence[Type]) -> Expr:
        """The invariants of a union. Members may share values, so those of either will do."""
        inner = {m: type_invariant(Apply("as", (value,), m), m, scope) for m in members}
        ways = (exp.conjunction(Apply("is", (value,), member), inner[member]) for member in inner)
        return TRUE if {*inner.values()} == {TRUE} else exp.disjunction(*ways)

    match declared:
        case Named(name, base):
            if name in scope.specification.broken_types:
                raise BrokenDeclaration(f"an invariant of '{name}'")
            facts = []
            if parent := declared.parent:
                inherited = _inherited_part(value, declared, parent)
                facts.append(type_invariant(inherited, parent, scope))
            facts.append(type_invariant(value, base, scope))
            facts += [Call(invariant, (value,)) for invariant in scope.type_invariants(declared)]
            return exp.conjunction(*dict.fromkeys(facts))
        case SetOf(element):
            return of_elements(value, element)
        case SeqOf(element):
            return of_elements(Apply("elems", (value,)), element)
        case MapOf(key, item):
            keys, items = (Apply(side, (value,)) for side in ("dom", "rng"))
            return exp.conjunction(of_elements(keys, key), of_elements(items, item))
        case Composite(_, _, parts):
            fields = (Apply("field", (value,), (declared, i)) for i in range(len(parts)))
            return exp.conjunction(*map(type_invariant, fields, parts, [scope] * len(parts)))
        case OneOf(members):
            return of_union(members)
        case types.Boolean() | types.Number() | types.Char() | types.Enumeration():
            return TRUE
        case types.String() | types.Singleton() | types.Anything():
            return TRUE
        case _:
            assert_never(declared)


def as_ancestor(value: Typed, wanted: Type) -> Typed:
    """The value cut down to the fields of `wanted`, if its type inherits from that composite."""
    ancestor = value.type
    while isinstance(ancestor, Named) and ancestor.parent:
        if (ancestor := ancestor.parent) == wanted:
            return Typed(_inherited_part(value.expr, value.type, wanted), wanted)
    return value


def _inherited_part(value: Expr, declared: Type, ancestor: Type) -> Expr:
    whole, part = unnamed(declared), unnamed(ancestor)
    assert isinstance(part, Composite)
    fields = (Apply("field", (value,), (whole, index)) for index in range(len(part.parts)))
    return Apply("make", (*fields,), part)
