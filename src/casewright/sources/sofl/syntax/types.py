"""Parses types, and lists of variables with their types."""

import re

from casewright.core.values import Symbol
from casewright.sources.sofl.syntax.keywords import keyword
from casewright.sources.sofl.syntax.scanner import SoflScanner, SoflToken
from casewright.sources.sofl.syntax.tree import Declaration, SoflNode

_EXAMPLES = "a type is such as nat, {<on>, <off>}, set of T, map K to V or composed of f: T end"
_SYMBOL = re.compile(r"<([^\S\n]*+[^<>\s][^<>\n]*+)>")
_COLLECTIONS = {"set": "set", "seq": "seq", "sequence": "seq"}


def name(scanner: SoflScanner, what: str, hint: str = "a name starts with a letter") -> SoflToken:
    """Take a name, or raise an error that says `what` was expected."""
    outline = keyword(scanner) and scanner.starts_line() and scanner.peek(1).text not in (":", ",")
    if outline or scanner.peek().kind != "word":
        raise scanner.unexpected(what, hint)
    return scanner.take()


def qualified_name(scanner: SoflScanner, what: str, hint: str) -> SoflNode:
    """Parse `Name` or `Module.Name`."""
    first = name(scanner, what, hint)
    node = SoflNode("name", (), first.text, first.span)
    if scanner.sees(".") and scanner.peek(1).kind == "word" and scanner.accept("."):
        return SoflNode("field", (node,), scanner.take().text, scanner.since(first))
    return node


def symbol(scanner: SoflScanner) -> SoflNode | None:
    """The enumeration value such as `<on>` that comes next, or None."""
    if not (match := _SYMBOL.match(scanner.folded, scanner.peek().span[0])):
        return None
    scanner.offset = match.end()
    return SoflNode("literal", (), Symbol(scanner.document.quote(match.span(1))), match.span())


def starts_constructor(scanner: SoflScanner) -> bool:
    """Whether `set of`, `seq of`, `map` or `composed of` comes next."""
    first, second = scanner.peek().text.lower(), scanner.peek(1)
    if first == "map":
        return second.kind == "word" or second.text == "{"
    return first in (*_COLLECTIONS, "composed") and second.text.lower() == "of"


def parse_type(scanner: SoflScanner) -> SoflNode:
    first, members = scanner.peek(), [_product(scanner)]
    # In `a: int | b: int`, the bar starts another port.
    while scanner.sees("|") and scanner.peek(2).text != ":" and not _starts_names(scanner):
        scanner.take()
        members.append(_product(scanner))
    return SoflNode("union", (*members,), None, scanner.since(first)) if members[1:] else members[0]


def _starts_names(scanner: SoflScanner) -> bool:
    """Whether a port follows the bar: in `a: int | b, c: int`, but not `a: int | bool, c: int`."""
    word = scanner.peek(1)
    plain = ("nat", "nat0", "int", "real", "bool", "char", "string", "sign", "nil")
    return scanner.peek(2).text == "," and word.text[:1].islower() and word.text not in plain


def _product(scanner: SoflScanner) -> SoflNode:
    first, parts = scanner.peek(), [tight_type(scanner)]
    while scanner.accept("*"):
        parts.append(tight_type(scanner))
    return SoflNode("product", (*parts,), None, scanner.since(first)) if parts[1:] else parts[0]


def tight_type(scanner: SoflScanner) -> SoflNode:
    """Parse a type with no `|` or `*` outside brackets."""
    first = scanner.peek()
    with scanner.nested():
        if scanner.accept("("):
            inner = parse_type(scanner)
            scanner.expect(")", _EXAMPLES)
            return inner
        if scanner.accept("{"):
            return SoflNode("set", _enumeration_values(scanner), None, scanner.since(first))
        if single := symbol(scanner):
            return SoflNode("set", (single,), None, single.span)
        if starts_constructor(scanner):
            return SoflNode(*_constructed_type(scanner), None, scanner.since(first))
        return qualified_name(scanner, "a type", _EXAMPLES)


def _constructed_type(scanner: SoflScanner) -> tuple[str, tuple[SoflNode, ...]]:
    token = scanner.take()
    word = _COLLECTIONS.get(token.text.lower(), token.text.lower())
    scanner.read_as(token, word)
    if word == "map":
        key = parse_type(scanner)
        scanner.expect("to", "write map K to V")
        return "map of", (key, tight_type(scanner))
    scanner.take()
    if word != "composed":
        return f"{word} of", (tight_type(scanner),)
    fields = []
    while not (scanner.peek(1).text != ":" and scanner.accept_for("end")):
        for field in typed_names(scanner, "a field, or 'end'"):
            assert field.body
            fields.append(SoflNode("binder", (field.body,), field.name, field.span))
        scanner.accept(",", ";")
    return "composed", (*fields,)


def _enumeration_values(scanner: SoflScanner) -> tuple[SoflNode, ...]:
    values: list[SoflNode] = []
    while not values or scanner.accept(","):
        if not (value := symbol(scanner)):
            word = name(scanner, "a value", "write an enumeration as {<on>, <off>}")
            scanner.document.depart(word.span, "an enumeration's values are written in < >")
            value = SoflNode("literal", (), Symbol(word.text), word.span)
        values.append(value)
    scanner.expect("}", "separate the values with commas")
    return (*values,)


def typed_names(scanner: SoflScanner, what: str) -> list[Declaration]:
    """Parse `a, b: T` into a declaration for each name."""
    names = [name(scanner, what, "write name: type")]
    while scanner.accept(","):
        names.append(name(scanner, "a name"))
    if not scanner.accept_for(":", "="):
        raise scanner.unexpected("':'", "write name: type")
    declared = parse_type(scanner)
    return [Declaration(name.text, name.span, declared) for name in names]
