"""Type invariants, `forall[x: T] | P`, which narrow the type `T` wherever a value of it is."""

from collections.abc import Sequence

from casewright.core.expressions import (
    TRUE,
    Binder,
    Binding,
    Bound,
    Call,
    Expr,
    Operation,
    conjunction,
    depth,
    disjunction,
)
from casewright.core.types import Composite, MapOf, Named, OneOf, SeqOf, SetOf, Type, unnamed
from casewright.sources.sofl.meaning.scopes import Scope, Spoilt


def narrowing(value: Expr, declared: Type, scope: Scope) -> Expr:
    """What the invariants of types ask of a value that is otherwise of `declared`."""

    def of_each(collection: Expr, element: Type) -> Expr:
        name = "e" + "'" * depth(collection)
        inner = narrowing(Bound(name), element, scope)
        return TRUE if inner == TRUE else Binding("forall", (Binder(name, collection),), inner)

    def of_some(members: Sequence[Type]) -> Expr:
        """Two members may share their values, and then the invariants of either will do."""
        inner = {
            member: narrowing(Operation("as", (value,), member), member, scope)
            for member in members
        }
        ways = (
            conjunction(Operation("is", (value,), member), own) for member, own in inner.items()
        )
        return TRUE if {*inner.values()} == {TRUE} else disjunction(*ways)

    match declared:
        case Named(name, base):
            if name in scope.specification.spoilt_types:
                raise Spoilt(f"an invariant of '{name}'")
            own = (Call(invariant, (value,)) for invariant in scope.narrowings(declared))
            facts = (
                *_inherited(value, declared, scope),
                narrowing(value, base, scope),
                *own,
            )
            return conjunction(*dict.fromkeys(facts))
        case SetOf(element):
            return of_each(value, element)
        case SeqOf(element):
            return of_each(Operation("elems", (value,)), element)
        case MapOf(key, item):
            keys, items = (Operation(side, (value,)) for side in ("dom", "rng"))
            return conjunction(of_each(keys, key), of_each(items, item))
        case Composite(_, _, parts):
            fields = (Operation("field", (value,), (declared, at)) for at in range(len(parts)))
            return conjunction(*map(narrowing, fields, parts, [scope] * len(parts)))
        case OneOf(members):
            return of_some(members)
    return TRUE


def _inherited(value: Expr, declared: Named, scope: Scope) -> list[Expr]:
    parent = declared.parent
    return [narrowing(inherited_part(value, declared, parent), parent, scope)] if parent else []


def inherited_part(value: Expr, declared: Type, ancestor: Type) -> Expr:
    whole, part = unnamed(declared), unnamed(ancestor)
    assert isinstance(part, Composite)
    fields = (Operation("field", (value,), (whole, at)) for at in range(len(part.parts)))
    return Operation("make", (*fields,), part)
