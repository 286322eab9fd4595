"""Type-checks `f(x)` and `x.f`, which can be calls, lookups, constructors and selections."""

from collections.abc import Sequence
from dataclasses import replace

from casewright.core.diagnostics import closest, suggestion
from casewright.core.expressions import Apply, Call, conjunction
from casewright.core.printing import show
from casewright.core.types import Composite, Named, Type, members_of, unnamed
from casewright.sources.sofl.semantics import definitions, signatures
from casewright.sources.sofl.semantics.checker import SoflChecker
from casewright.sources.sofl.semantics.signatures import FUNCTIONS, MAP, SEQ, fitting_part
from casewright.sources.sofl.semantics.type_invariants import type_invariant
from casewright.sources.sofl.semantics.type_lattice import ANY, BOOL, Typed, join
from casewright.sources.sofl.syntax.tree import SoflNode


def check_application(checker: SoflChecker, node: SoflNode, want: Type | None) -> Typed:
    """The typed expression for an application, a field selection or a tuple."""
    if node.form == "tuple":
        return _check_tuple(checker, node.parts)
    (first, *arguments), scope = node.parts, checker.scope
    if node.form == "field":
        qualified = not (first.form == "name" and checker.knows(first.value))
        constant = definitions.find_constant(checker, node) if qualified else None
        return constant or _check_field(checker, first, node)
    name = first.value if first.form == "name" else ""
    shadowed = checker.knows(name) and not _names_own_result(checker, name)
    if not shadowed and (found := scope.find("functions", first)):
        owner, routine = found
        definition = definitions.resolve_function(checker.in_module(owner), routine)
        return _check_call(checker, node, definition)
    is_value = shadowed and (name not in FUNCTIONS or _can_be_applied(checker.value(first).type))
    if not name or is_value:
        return _check_lookup(checker, node)
    if name in FUNCTIONS:
        return checker.operation(node, name, FUNCTIONS[name], arguments)
    if name == "modify" and arguments:
        return _check_modify(checker, arguments[0], arguments[1:])
    if name == "mk_":
        return _check_tuple(checker, arguments)
    named = replace(first, value=name[3:], span=(first.span[0] + 3, first.span[1]))
    if name.startswith("mk_"):
        return _check_constructor(checker, node, scope.type(named))
    if name.startswith("is_") and len(arguments) == 1 and scope.is_type(named):
        return is_of_type(checker, checker.value(arguments[0]), scope.type(named))
    known = [*scope.names("functions", "stores"), *FUNCTIONS, *checker.names]
    known += checker.environment.names()
    if (slip := closest(name, known, likeness=0.75)) or not want:
        hint = f"did you mean '{slip}'?" if slip else "declare the function"
        raise checker.error(first, "unknown-name", f"'{name}' is not declared", hint)
    values = [checker.value(argument, ANY) for argument in arguments]
    return _unknown_call(checker, node, signatures.inferred_type(want), values)


def _names_own_result(checker: SoflChecker, name: str) -> bool:
    """Whether a name is the result in its function's post-condition, where it is also a call."""
    is_function = name in checker.names and checker.scope.find("functions", name)
    return bool(is_function) and not _can_be_applied(checker.names[name].type)


def _can_be_applied(declared: Type) -> bool:
    return bool(fitting_part(declared, SEQ) or fitting_part(declared, MAP) or _composites(declared))


def is_of_type(checker: SoflChecker, value: Typed, declared: Type) -> Typed:
    """The predicate that a value is of a type, and meets that type's invariants."""
    inner = type_invariant(Apply("as", (value.expr,), declared), declared, checker.scope)
    return Typed(conjunction(Apply("is", (value.expr,), declared), inner), BOOL)


def _unknown_call(
    checker: SoflChecker, node: SoflNode, declared: Type, arguments: Sequence[Typed]
) -> Typed:
    """The variable that stands for a call of a function with no definition."""
    exprs = [argument.expr for argument in arguments]
    shown = ", ".join(show(expr, "sofl") for expr in exprs)
    text = f"{checker.scope.document.quote(node.parts[0].span)}({shown})"
    return checker.environment.informal(node, text, declared, exprs)


def _check_arguments(checker: SoflChecker, node: SoflNode, types: Sequence[Type]) -> list[Typed]:
    callee, *given = node.parts
    if len(given) != len(types):
        message = f"{checker.quote(callee)} takes {len(types)}, but is given {len(given)}"
        hint = f"it takes {', '.join(map(str, types)) or 'nothing'}"
        raise checker.error(node, "type", message, hint)
    return [*map(checker.environment.restrict, map(checker.matching, given, types), types)]


def _check_call(
    checker: SoflChecker, node: SoflNode, function: definitions.ResolvedFunction
) -> Typed:
    definition = function.definition
    arguments = _check_arguments(checker, node, [*definition.parameters.values()])
    if not function.specified:
        return _unknown_call(checker, node, definition.result, arguments)
    return Typed(Call(definition, (*(argument.expr for argument in arguments),)), definition.result)


def _check_tuple(checker: SoflChecker, parts: Sequence[SoflNode]) -> Typed:
    items = [*map(checker.value, parts)]
    composite = Composite("", (), (*(item.type for item in items),))
    return Typed(Apply("make", (*(item.expr for item in items),), composite), composite)


def _check_constructor(checker: SoflChecker, node: SoflNode, declared: Type) -> Typed:
    if not isinstance(composite := unnamed(declared), Composite):
        [only] = _check_arguments(checker, node, [declared])
        checker.depart(node, f"{declared} is no composite, so mk_ is not needed")
        return only
    items = _check_arguments(checker, node, composite.parts)
    parts = (join([item.type, part]) for item, part in zip(items, composite.parts, strict=True))
    actual = replace(composite, parts=tuple(parts))
    expr = Apply("make", (*(item.expr for item in items),), composite)
    return Typed(expr, declared if actual == composite else actual)


def _composites(declared: Type) -> list[Composite]:
    return [member for member in members_of(declared) if isinstance(member, Composite)]


def _resolve_parts(
    checker: SoflChecker, node: SoflNode, labels: Sequence[SoflNode]
) -> tuple[Typed, Composite, list[int]]:
    """A composite or tuple, and the positions that some fields or numbers name in it."""
    expr, declared = checker.value(node)

    def places(composite: Composite) -> list[object]:
        return [*(composite.fields or range(1, len(composite.parts) + 1))]

    options = _composites(declared)
    for label in labels:
        if not (matching := [option for option in options if label.value in places(option)]):
            known = [str(place) for option in options for place in places(option)]
            part = str(label.value)
            message = f"{checker.quote(node)} is of type {declared}, which has no part '{part}'"
            hint = suggestion(part, known) if known else "only composites and tuples have parts"
            raise checker.error(label, "type", message, hint)
        options = matching
    if len({option.layout for option in options}) != 1:
        message = f"{checker.quote(node)} may be of several composite types, or of none"
        hint = "pass it to a function that takes one of them"
        raise checker.error(node, "unsupported", message, hint)
    composite = join(options)
    assert isinstance(composite, Composite)
    if len(options) < len(members_of(declared)):
        expr, declared = Apply("as", (expr,), composite), composite
    positions = [places(composite).index(label.value) for label in labels]
    return Typed(expr, declared), composite, positions


def _check_field(checker: SoflChecker, owner: SoflNode, label: SoflNode) -> Typed:
    typed, composite, [index] = _resolve_parts(checker, owner, [label])
    return Typed(Apply("field", (typed.expr,), (composite, index)), composite.parts[index])


def _check_modify(checker: SoflChecker, owner: SoflNode, changes: Sequence[SoflNode]) -> Typed:
    for odd in (change for change in changes if change.form != "maplet"):
        raise checker.error(odd, "syntax", "this is no change", "write modify(c, field -> value)")
    labels = [change.parts[0] for change in changes]
    typed, composite, positions = _resolve_parts(checker, owner, labels)
    parts, exprs = [*composite.parts], [typed.expr]
    for change, index in zip(changes, positions, strict=True):
        expr, changed_type = checker.matching(change.parts[1], parts[index])
        exprs.append(expr)
        parts[index] = join([parts[index], changed_type])
    changed: Type = replace(composite, parts=(*parts,))
    if isinstance(named := typed.type, Named) and named.parent:  # So that it still inherits.
        changed = replace(named, base=changed)
    return Typed(Apply("modify", (*exprs,), (composite, (*positions,))), changed)


def _check_lookup(checker: SoflChecker, node: SoflNode) -> Typed:
    owner, *arguments = node.parts
    declared = checker.value(owner).type
    if _composites(declared) and [argument.form for argument in arguments] == ["literal"]:
        return _check_field(checker, owner, arguments[0])
    if fitting_part(declared, SEQ):
        name = "slice" if arguments[1:] else "index"
    elif fitting_part(declared, MAP):
        name = "lookup"
    else:
        message = f"{checker.quote(owner)} is of type {declared}, and cannot be applied"
        raise checker.error(node, "type", message, "is an operator missing before the bracket?")
    return checker.operation(node, name, signatures.OPERATORS[name], node.parts)
