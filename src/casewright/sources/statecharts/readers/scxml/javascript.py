"""Parses the plain part of JavaScript: expressions, assignments, calls and `if`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from casewright.core import limits


class Unmodelled(Exception):
    """The effect of some script is not known. The argument says why."""


class ExecutionError(Exception):
    """Some script is certain to fail, and so raises `error.execution`."""


class Nothing(Enum):
    UNDEFINED = "undefined"
    NULL = "null"


Constant = Fraction | bool | str | Nothing


@dataclass(frozen=True, slots=True)
class JsLiteral:
    value: Constant


@dataclass(frozen=True, slots=True)
class Name:
    text: str


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator with its operands. `.` reads a member, and `()` calls its first operand.

    `[]` is an array, and `{}` an object, whose keys and values alternate. The statements are
    `=`, `var`, `if` and the sequence `;`.
    """

    sign: str
    operands: tuple[Node, ...]


Node = JsLiteral | Name | Operation
UNDEFINED = JsLiteral(Nothing.UNDEFINED)

_TOKEN = re.compile(
    r"""(?sx)(?P<gap>(?:\s|//[^\n]*|/\*.*?\*/)*)
    (?: (?P<number>0[xX][0-9a-fA-F]{1,13}|(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{0,17})?|\.[0-9]{1,17})
            (?:[eE][-+]?[0-9])?)(?![\w.])
      | (?P<string>"[^"\\\n]*"|'[^'\\\n]*')
      | (?P<word>[^\W\d]\w*)
      | (?P<sign>[=!]==?|&&|\|\||\+\+|--|(?:<<|>>|[-+*/%&|^<>])=?|.|$) )"""
)
_SIGN_WORDS = {"and": "&&", "or": "||", "not": "!", "eq": "==", "ne": "!="}
_SIGN_WORDS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CONSTANTS: dict[str, Constant] = {"true": True, "false": False, "True": True, "False": False}
_CONSTANTS |= {nothing.value: nothing for nothing in Nothing}
_STATEMENT_WORDS = ("return", "break", "continue", "var", "const", "if", "else", "for", "while")
_RESERVED = (*_STATEMENT_WORDS, "function", "new", "delete", "void", "in", "do", "class", "throw")
_LEVELS = ["||", "&&", "|", "^", "&", "== != === !==", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_MOST_TOKENS = 400
"""In one statement, which keeps its tree shallow enough to walk."""


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands if isinstance(node, Operation) else ():
        yield from walk(operand)


def path_of(node: Node) -> str | None:
    """The text of a name, or of a member of one, such as `door.open`; otherwise None."""
    match node:
        case Name(text):
            return text
        case Operation(".", (owner, JsLiteral(str(key)))) if key.isidentifier():
            return (path := path_of(owner)) and f"{path}.{key}"
    return None


def is_keyword(text: str) -> bool:
    """Whether the text is a word that starts a statement, and so is certainly no expression."""
    return text.strip() in _STATEMENT_WORDS


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> Node:
    """The tree of an expression that changes nothing. Raises `Unmodelled`."""
    parser = _Parser(text.strip().removesuffix(";"))
    node = parser.expression()
    parser.expect("")
    return node


@lru_cache(maxsize=1024)
def parse_script(text: str) -> Node:
    """The statements of a script, as one sequence. Raises `Unmodelled`."""
    return _Parser(text).statements("")


class _Token(NamedTuple):
    kind: str
    text: str
    starts_line: bool


class _Parser:
    def __init__(self, text: str) -> None:
        self._matches = _TOKEN.finditer(text)
        self._depth = self._length = 0
        self._next = self._read()

    def _read(self) -> _Token:
        if not (match := next(self._matches, None)):
            return _Token("sign", "", False)
        kind = match.lastgroup or ""
        return _Token(kind, match[kind], "\n" in match["gap"])

    def _take(self) -> _Token:
        token, self._next = self._next, self._read()
        self._length += 1
        if self._length > _MOST_TOKENS:
            raise Unmodelled("it is too long")
        return token

    def _accept(self, *texts: str) -> str | None:
        return self._take().text if self._next.text in texts else None

    def expect(self, text: str) -> None:
        if self._accept(text) is None:
            raise _unexpected(self._next)

    def _nested(self, parse: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > limits.DIAGRAM_NESTING:
            raise Unmodelled("it is nested too deep")
        node = parse()
        self._depth -= 1
        return node

    # Statements

    def statements(self, end: str) -> Node:
        found = []
        while self._accept(end) is None:
            self._length = 0
            found.append(self._nested(self._statement))
        return Operation(";", (*found,))

    def _statement(self) -> Node:
        if self._accept(";"):
            return Operation(";", ())
        if self._accept("{"):
            return self.statements("}")
        if self._accept("if"):
            self.expect("(")
            test = self.expression()
            self.expect(")")
            then = self._nested(self._statement)
            otherwise = self._nested(self._statement) if self._accept("else") else None
            return Operation("if", (test, then, otherwise or Operation(";", ())))
        is_local = self._depth > 1 and self._next.text in ("let", "const")
        is_declaration = not is_local and self._accept("var", "let", "const")
        parts = [self._simple_statement(is_declaration=bool(is_declaration))]
        while self._accept(","):
            parts.append(self._simple_statement(is_declaration=bool(is_declaration)))
        if not (self._accept(";") or self._next.starts_line or self._next.text in ("", "}")):
            raise _unexpected(self._next)
        return Operation(";", (*parts,))

    def _simple_statement(self, *, is_declaration: bool) -> Node:
        step = self._accept("++", "--")
        target = self._postfix()
        if step := step or (None if self._next.starts_line else self._accept("++", "--")):
            return Operation("=", (target, Operation(step[0], (target, JsLiteral(Fraction(1))))))
        if not (sign := self._accept(*_ASSIGNMENTS)):
            return Operation("var", (target,)) if is_declaration else target
        value = self.expression()
        return Operation(
            "=", (target, Operation(sign[:-1], (target, value)) if sign[1:] else value)
        )

    # Expressions

    def expression(self) -> Node:
        test = self._nested(lambda: self._binary(0))
        if not self._accept("?"):
            return test
        then = self._nested(self.expression)
        self.expect(":")
        return Operation("?", (test, then, self._nested(self.expression)))

    def _binary(self, lowest: int) -> Node:
        left = self._unary()
        while (
            _PRECEDENCE.get(sign := _SIGN_WORDS.get(self._next.text, self._next.text), -1) >= lowest
        ):
            self._take()
            left = Operation(sign, (left, self._binary(_PRECEDENCE[sign] + 1)))
        return left

    def _unary(self) -> Node:
        if self._accept(
            "not"
        ):  # The languages that have the word disagree on how tightly it binds.
            operand = self._nested(self._unary)
            if _PRECEDENCE.get(_SIGN_WORDS.get(self._next.text, self._next.text), 0) > 1:
                raise Unmodelled("the operand of `not` needs brackets")
            return Operation("!", (operand,))
        if sign := self._accept("!", "-", "~", "typeof"):
            return Operation(sign, (self._nested(self._unary),))
        return self._postfix()

    def _postfix(self) -> Node:
        node = self._primary()
        while sign := self._accept(".", "[", "("):
            if sign == "(":
                node = Operation("()", (node, *self._items(")", self.expression)))
            elif sign == "[":
                node = Operation(".", (node, self.expression()))
                self.expect("]")
            else:
                node = Operation(".", (node, self._key()))
        return node

    def _primary(self) -> Node:
        match token := self._take():
            case _Token("number", text):
                return JsLiteral(Fraction(int(text, 16)) if "x" in text.lower() else Fraction(text))
            case _Token("string", text):
                return JsLiteral(text[1:-1])
            case _Token("word", text) if text not in _RESERVED:
                return JsLiteral(_CONSTANTS[text]) if text in _CONSTANTS else Name(text)
            case _Token("sign", "("):
                node = self.expression()
                self.expect(")")
                return node
            case _Token("sign", "["):
                return Operation("[]", (*self._items("]", self.expression),))
            case _Token("sign", "{"):
                pairs = (
                    pair for pair in self._items("}", self._pair) if isinstance(pair, Operation)
                )
                return Operation("{}", (*(part for pair in pairs for part in pair.operands),))
        raise _unexpected(token)

    def _items(self, end: str, item: Callable[[], Node]) -> Iterator[Node]:
        while not self._accept(end):
            yield item()
            if self._next.text != end:
                self.expect(",")

    def _key(self) -> Node:
        if (token := self._take()).kind not in ("word", "string"):
            raise _unexpected(token)
        return JsLiteral(token.text[1:-1] if token.kind == "string" else token.text)

    def _pair(self) -> Node:
        key = self._key()
        self.expect(":")
        return Operation(":", (key, self.expression()))


def _unexpected(token: _Token) -> Unmodelled:
    return Unmodelled(
        f"`{token.text}` is beyond plain expressions" if token.text else "it ends early"
    )
