"""`f(x)` and `x.f`, which can be many things: calls, lookups, constructors and selections."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from casewright.core.diagnostics import closest, suggestion
from casewright.core.expressions import Call, Operation, conjunction
from casewright.core.printing import show
from casewright.core.types import Composite, Named, Type, members_of, unnamed
from casewright.sources.sofl.meaning import definitions
from casewright.sources.sofl.meaning.lattice import ANY, BOOL, Typed, join
from casewright.sources.sofl.meaning.narrowing import inherited_part, narrowing
from casewright.sources.sofl.meaning.operators import (
    FUNCTIONS,
    MAP,
    OPERATORS,
    SEQ,
    fitting,
    settled,
)
from casewright.sources.sofl.syntax.tree import Node

if TYPE_CHECKING:
    from casewright.sources.sofl.meaning.expressions import Checker


def is_undeclared(checker: Checker, name: str) -> bool:
    built_in = name in (*FUNCTIONS, "modify") or name.startswith(("mk_", "is_"))
    return not (built_in or checker.knows(name) or checker.scope.find("functions", name))


def applied(checker: Checker, node: Node, want: Type | None) -> Typed:
    if node.form == "tuple":
        return _tuple(checker, node.parts)
    (first, *arguments), scope = node.parts, checker.scope
    if node.form == "field":
        qualified = not (first.form == "name" and checker.knows(first.value))
        return (qualified and definitions.constant(scope, node)) or _selection(checker, first, node)
    name = first.value if first.form == "name" else ""
    shadowed = checker.knows(name) and not _names_own_result(checker, name)
    if not shadowed and (found := scope.find("functions", first)):
        return _call(checker, node, definitions.read_function(*found))
    if not name or (
        shadowed and (name not in FUNCTIONS or _can_be_applied(checker.value(first).type))
    ):
        return _lookup(checker, node)
    if name in FUNCTIONS:
        return checker.operation(node, name, FUNCTIONS[name], arguments)
    if name == "modify" and arguments:
        return _modified(checker, arguments[0], arguments[1:])
    if name == "mk_":
        return _tuple(checker, arguments)
    named = replace(first, value=name[3:], span=(first.span[0] + 3, first.span[1]))
    if name.startswith("mk_"):
        return _made(checker, node, scope.type(named))
    if name.startswith("is_") and len(arguments) == 1 and scope.is_type(named):
        return is_of_type(checker, checker.value(arguments[0]), scope.type(named))
    known = [
        *scope.names("functions", "stores"),
        *FUNCTIONS,
        *checker.names,
        *checker.around.names(),
    ]
    if (slip := closest(name, known, likeness=0.75)) or not want:
        hint = f"did you mean '{slip}'?" if slip else "declare the function"
        raise checker.error(first, "unknown-name", f"'{name}' is not declared", hint)
    return _unknown(
        checker, node, settled(want), [checker.value(argument, ANY) for argument in arguments]
    )


def _names_own_result(checker: Checker, name: str) -> bool:
    """In its post-condition, a function's name is both its result and a call."""
    is_function = name in checker.names and checker.scope.find("functions", name)
    return bool(is_function) and not _can_be_applied(checker.names[name].type)


def _can_be_applied(declared: Type) -> bool:
    return bool(fitting(declared, SEQ) or fitting(declared, MAP) or _composites(declared))


def as_ancestor(value: Typed, wanted: Type) -> Typed:
    """Where a composite is wanted that the value's type inherits from: the inherited fields."""
    ancestor = value.type
    while isinstance(ancestor, Named) and ancestor.parent:
        if (ancestor := ancestor.parent) == wanted:
            return Typed(inherited_part(value.expr, value.type, wanted), wanted)
    return value


def is_of_type(checker: Checker, value: Typed, declared: Type) -> Typed:
    inner = narrowing(Operation("as", (value.expr,), declared), declared, checker.scope)
    return Typed(conjunction(Operation("is", (value.expr,), declared), inner), BOOL)


def _unknown(checker: Checker, node: Node, declared: Type, arguments: Sequence[Typed]) -> Typed:
    shown = ", ".join(show(argument.expr, "sofl") for argument in arguments)
    text = f"{checker.scope.document.quote(node.parts[0].span)}({shown})"
    return checker.around.informal(node, text, declared, [argument.expr for argument in arguments])


def _arguments(checker: Checker, node: Node, types: Sequence[Type]) -> list[Typed]:
    callee, *given = node.parts
    if len(given) != len(types):
        message = f"{checker.quote(callee)} takes {len(types)}, but is given {len(given)}"
        raise checker.error(
            node, "type", message, f"it takes {', '.join(map(str, types)) or 'nothing'}"
        )
    return [*map(checker.around.restrict, map(checker.matching, given, types), types)]


def _call(checker: Checker, node: Node, function: definitions.Function) -> Typed:
    definition = function.definition
    arguments = _arguments(checker, node, [*definition.parameters.values()])
    if not function.specified:
        return _unknown(checker, node, definition.result, arguments)
    return Typed(Call(definition, (*(argument.expr for argument in arguments),)), definition.result)


def _tuple(checker: Checker, parts: Sequence[Node]) -> Typed:
    items = [*map(checker.value, parts)]
    composite = Composite("", (), (*(item.type for item in items),))
    return Typed(Operation("make", (*(item.expr for item in items),), composite), composite)


def _made(checker: Checker, node: Node, declared: Type) -> Typed:
    if not isinstance(composite := unnamed(declared), Composite):
        [only] = _arguments(checker, node, [declared])
        checker.scope.document.depart(
            node.span, f"{declared} is no composite, so mk_ is not needed"
        )
        return only
    items = _arguments(checker, node, composite.parts)
    actual = replace(
        composite,
        parts=(
            *(join([item.type, part]) for item, part in zip(items, composite.parts, strict=True)),
        ),
    )
    return Typed(
        Operation("make", (*(item.expr for item in items),), composite),
        declared if actual == composite else actual,
    )


def _composites(declared: Type) -> list[Composite]:
    return [member for member in members_of(declared) if isinstance(member, Composite)]


def _owner(
    checker: Checker, node: Node, labels: Sequence[Node]
) -> tuple[Typed, Composite, list[int]]:
    """A composite or tuple, and the positions that some fields or numbers name in it."""
    expr, declared = checker.value(node)

    def places(composite: Composite) -> list[object]:
        return [*(composite.fields or range(1, len(composite.parts) + 1))]

    options = _composites(declared)
    for label in labels:
        if not (having := [option for option in options if label.value in places(option)]):
            known = [str(place) for option in options for place in places(option)]
            message = (
                f"{checker.quote(node)} is of type {declared}, which has no part '{label.value}'"
            )
            hint = (
                suggestion(str(label.value), known)
                if known
                else "only composites and tuples have parts"
            )
            raise checker.error(label, "type", message, hint)
        options = having
    if len({option.layout for option in options}) != 1:
        message = f"{checker.quote(node)} may be of several composite types, or of none"
        raise checker.error(
            node, "unsupported", message, "pass it to a function that takes one of them"
        )
    composite = join(options)
    assert isinstance(composite, Composite)
    if len(options) < len(members_of(declared)):
        expr, declared = Operation("as", (expr,), composite), composite
    return (
        Typed(expr, declared),
        composite,
        [places(composite).index(label.value) for label in labels],
    )


def _selection(checker: Checker, owner: Node, label: Node) -> Typed:
    typed, composite, [at] = _owner(checker, owner, [label])
    return Typed(Operation("field", (typed.expr,), (composite, at)), composite.parts[at])


def _modified(checker: Checker, owner: Node, changes: Sequence[Node]) -> Typed:
    for odd in (change for change in changes if change.form != "maplet"):
        raise checker.error(odd, "syntax", "this is no change", "write modify(c, field -> value)")
    typed, composite, positions = _owner(checker, owner, [change.parts[0] for change in changes])
    parts, exprs = [*composite.parts], [typed.expr]
    for change, at in zip(changes, positions, strict=True):
        expr, own = checker.matching(change.parts[1], parts[at])
        exprs.append(expr)
        parts[at] = join([parts[at], own])
    changed: Type = replace(composite, parts=(*parts,))
    if isinstance(named := typed.type, Named) and named.parent:  # So that it still inherits.
        changed = replace(named, base=changed)
    return Typed(Operation("modify", (*exprs,), (composite, (*positions,))), changed)


def _lookup(checker: Checker, node: Node) -> Typed:
    owner, *arguments = node.parts
    declared = checker.value(owner).type
    if _composites(declared) and [argument.form for argument in arguments] == ["literal"]:
        return _selection(checker, owner, arguments[0])
    if fitting(declared, SEQ):
        name = "slice" if arguments[1:] else "index"
    elif fitting(declared, MAP):
        name = "lookup"
    else:
        message = f"{checker.quote(owner)} is of type {declared}, and cannot be applied"
        raise checker.error(node, "type", message, "is an operator missing before the bracket?")
    return checker.operation(node, name, OPERATORS[name], node.parts)
