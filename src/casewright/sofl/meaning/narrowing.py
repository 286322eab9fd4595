"""Type invariants, `forall[x: T] | P`, which narrow the type `T` wherever a value of it is."""

from casewright.core.expressions import (
    TRUE,
    Binder,
    Binding,
    Bound,
    Call,
    Expr,
    Gate,
    Operation,
    conjunction,
    depth,
)
from casewright.core.types import Composite, MapOf, Named, OneOf, SeqOf, SetOf, Type, unnamed
from casewright.sofl.meaning.scopes import Specification, Spoilt


def narrowing(value: Expr, declared: Type, specification: Specification) -> Expr:
    """What the invariants of types ask of a value that is otherwise of `declared`."""

    def of_each(collection: Expr, element: Type) -> Expr:
        name = "e" + "'" * depth(collection)
        inner = narrowing(Bound(name), element, specification)
        return TRUE if inner == TRUE else Binding("forall", (Binder(name, collection),), inner)

    def of_member(member: Type) -> Expr:
        inner = narrowing(Operation("as", (value,), member), member, specification)
        return (
            TRUE if inner == TRUE else Gate("implies", (Operation("is", (value,), member), inner))
        )

    match declared:
        case Named(name, base):
            if name in specification.spoilt_types:
                raise Spoilt(f"an invariant of '{name}'")
            own = (Call(each, (value,)) for each in specification.narrowings.get(declared, ()))
            facts = (
                *_inherited(value, declared, specification),
                narrowing(value, base, specification),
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
            return conjunction(*map(narrowing, fields, parts, [specification] * len(parts)))
        case OneOf(members):
            return conjunction(*map(of_member, members))
    return TRUE


def _inherited(value: Expr, declared: Named, specification: Specification) -> list[Expr]:
    parent = declared.parent
    return (
        [narrowing(inherited_part(value, declared, parent), parent, specification)]
        if parent
        else []
    )


def inherited_part(value: Expr, declared: Type, ancestor: Type) -> Expr:
    whole, part = unnamed(declared), unnamed(ancestor)
    assert isinstance(part, Composite)
    fields = (Operation("field", (value,), (whole, at)) for at in range(len(part.parts)))
    return Operation("make", (*fields,), part)
