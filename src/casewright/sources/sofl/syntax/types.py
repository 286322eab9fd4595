"""Parses types, and lists of variables with their types."""

import re

from casewright.core.values import Symbol
from casewright.sources.sofl.syntax.keywords import keyword
from casewright.sources.sofl.syntax.scanner import Scanner, Token
from casewright.sources.sofl.syntax.tree import Declaration, Node

_EXAMPLES = "a type is such as nat, {<on>, <off>}, set of T, map K to V or composed of f: T end"
_SYMBOL = re.compile(r"<([^\S\n]*+[^<>\s][^<>\n]*+)>")
_COLLECTIONS = {"set": "set", "seq": "seq", "sequence": "seq"}


def name(scanner: Scanner, what: str, hint: str = "a name starts with a letter") -> Token:
    if scanner.peek().kind != "word" or (
        keyword(scanner) and scanner.starts_line() and scanner.peek(1).text not in (":", ",")
    ):
        raise scanner.unexpected(what, hint)
    return scanner.take()


def qualified(scanner: Scanner, what: str, hint: str) -> Node:
    """`Name` or `Module.Name`."""
    first = name(scanner, what, hint)
    node = Node("name", (), first.text, first.span)
    if scanner.sees(".") and scanner.peek(1).kind == "word" and scanner.accept("."):
        return Node("field", (node,), scanner.take().text, scanner.since(first))
    return node


def symbol(scanner: Scanner) -> Node | None:
    if not (match := _SYMBOL.match(scanner.folded, scanner.peek().span[0])):
        return None
    scanner.at = match.end()
    return Node("literal", (), Symbol(scanner.document.quote(match.span(1))), match.span())


def starts_constructor(scanner: Scanner) -> bool:
    first, second = scanner.peek().text.lower(), scanner.peek(1)
    if first == "map":
        return second.kind == "word" or second.text == "{"
    return first in (*_COLLECTIONS, "composed") and second.text.lower() == "of"


def parse_type(scanner: Scanner) -> Node:
    first, members = scanner.peek(), [_product(scanner)]
    # In `a: int | b: int`, the bar starts another port.
    while scanner.sees("|") and scanner.peek(2).text != ":" and not _starts_names(scanner):
        scanner.take()
        members.append(_product(scanner))
    return (
        members[0] if len(members) == 1 else Node("union", (*members,), None, scanner.since(first))
    )


def _starts_names(scanner: Scanner) -> bool:
    """After the bar in `a: int | b, c: int`, but not in `a: int | bool, c: int`."""
    word = scanner.peek(1)
    plain = ("nat", "nat0", "int", "real", "bool", "char", "string", "sign", "nil")
    return scanner.peek(2).text == "," and word.text[:1].islower() and word.text not in plain


def _product(scanner: Scanner) -> Node:
    first, parts = scanner.peek(), [tight_type(scanner)]
    while scanner.accept("*"):
        parts.append(tight_type(scanner))
    return parts[0] if len(parts) == 1 else Node("product", (*parts,), None, scanner.since(first))


def tight_type(scanner: Scanner) -> Node:
    first = scanner.peek()
    with scanner.nested():
        if scanner.accept("("):
            inner = parse_type(scanner)
            scanner.expect(")", _EXAMPLES)
            return inner
        if scanner.accept("{"):
            return Node("set", _values(scanner), None, scanner.since(first))
        if single := symbol(scanner):
            return Node("set", (single,), None, single.span)
        if starts_constructor(scanner):
            return Node(*_constructed(scanner), None, scanner.since(first))
        return qualified(scanner, "a type", _EXAMPLES)


def _constructed(scanner: Scanner) -> tuple[str, tuple[Node, ...]]:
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
            fields.append(Node("binder", (field.body,), field.name, field.span))
        scanner.accept(",", ";")
    return "composed", (*fields,)


def _values(scanner: Scanner) -> tuple[Node, ...]:
    values: list[Node] = []
    while not values or scanner.accept(","):
        if not (value := symbol(scanner)):
            word = name(scanner, "a value", "write an enumeration as {<on>, <off>}")
            scanner.document.depart(word.span, "an enumeration's values are written in < >")
            value = Node("literal", (), Symbol(word.text), word.span)
        values.append(value)
    scanner.expect("}", "separate the values with commas")
    return (*values,)


def typed_names(scanner: Scanner, what: str) -> list[Declaration]:
    """`a, b: T`."""
    names = [name(scanner, what, "write name: type")]
    while scanner.accept(","):
        names.append(name(scanner, "a name"))
    if not scanner.accept_for(":", "="):
        raise scanner.unexpected("':'", "write name: type")
    declared = parse_type(scanner)
    return [Declaration(name.text, name.span, declared) for name in names]
