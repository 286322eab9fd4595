"""Reads a value in SOFL's notation, as `show_value` writes it. Its type says what to expect."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from casewright.core import limits
from casewright.core.diagnostics import InputError, Source, suggestion
from casewright.core.operators import Undefined, map_of
from casewright.core.syntax.tokens import fold
from casewright.core.types import (
    Anything,
    Boolean,
    Char,
    Composite,
    Enumeration,
    MapOf,
    Number,
    OneOf,
    Only,
    SeqOf,
    SetOf,
    Type,
    members_of,
    unnamed,
)
from casewright.core.values import Character, Mark, SeqValue, SetValue, Symbol, Value

T = TypeVar("T")
_DIGITS = f"[0-9]{{1,{10 * limits.NUMBER_DIGITS}}}"
_NUMBER = rf"[-+]?{_DIGITS}(?:\.{_DIGITS}|/(?!0){_DIGITS})?(?![\w.])"
_ANY = Anything()
_KINDS = (Number(False), Boolean(), Char(), Only(Mark.SIGNAL), Enumeration((), open=True))
_EVERYTHING = OneOf((*_KINDS, SetOf(_ANY), MapOf(_ANY, _ANY), SeqOf(_ANY)))


def read_literal(source: Source, declared: Type) -> Value:
    """A value of the right kind for `declared`, though perhaps not within its bounds."""
    reader = _Reader(source)
    try:
        value = reader.value(declared)
    except RecursionError:
        raise reader.error("a value that is less deeply nested") from None
    reader.expect(r"\Z", "the end of the value")
    return value


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._text, self._at = source, fold(source.text), 0

    def _accept(self, pattern: str, text: str | None = None) -> str | None:
        if not (match := re.compile(rf"\s*({pattern})").match(text or self._text, self._at)):
            return None
        self._at = match.end()
        return match[1]

    def error(
        self, wanted: str, hint: str = "write it in SOFL, such as {1, 2} or mk_T(1, <on>)"
    ) -> InputError:
        return self._source.error((self._at, len(self._text)), "value", f"expected {wanted}", hint)

    def expect(self, pattern: str, wanted: str) -> str:
        if (found := self._accept(pattern)) is None:
            raise self.error(wanted)
        return found

    def value(self, declared: Type) -> Value:
        if self._accept(r"nil\b"):
            return Mark.NIL
        start, errors, values = self._at, list[tuple[int, InputError]](), list[tuple[Value, int]]()
        members = members_of(_EVERYTHING if _ANY in members_of(declared) else declared)
        for member in members:
            self._at = start
            try:
                if (value := self._of(member)) in member:
                    return value
                values.append((value, self._at))
            except InputError as error:
                errors.append((self._at, error))
        if not values:
            raise max(errors, key=lambda each: each[0])[1]
        value, self._at = values[0]
        return value

    def _items(self, closing: str, read: Callable[[], T]) -> list[T]:
        items: list[T] = []
        while not self._accept(re.escape(closing)):
            if items:
                self.expect(",", f"',' or '{closing}'")
            items.append(read())
        return items

    def _of(self, declared: Type) -> Value:
        match declared:
            case Boolean():
                return self.expect(r"(?i:true|false)\b", "true or false").lower() == "true"
            case Number():
                number = Fraction(self.expect(_NUMBER, "a number"))
                return declared.cast(number) if number in declared else number
            case Char():
                self.expect("'(?s:.)'", "a character such as 'a'")
                return Character(ord(self._source.text[self._at - 2]))
            case Only(mark):
                return Mark(self.expect(re.escape(mark.value), mark.value))
            case Enumeration():
                return self._symbol(declared)
            case SetOf(element):
                self.expect("{", "a set such as {1, 2}")
                return SetValue(self._items("}", lambda: self.value(element)))
            case SeqOf(element):
                return self._sequence(element)
            case MapOf():
                return self._map(declared)
        assert isinstance(declared, Composite)
        self.expect(rf"(mk_({re.escape(declared.name)})?\s*)?\(", f"mk_{declared.name}(…)")
        items = []
        for at, part in enumerate(declared.parts, 1):
            items.append(self.value(part))
            self.expect(
                *(
                    (r"\)", "')'")
                    if at == len(declared.parts)
                    else (",", f"{len(declared.parts)} parts")
                )
            )
        return declared.make(items)

    def _symbol(self, declared: Enumeration) -> Value:
        start, written = self._at, self.expect(r"<[^<>]+>|\w+", f"one of {declared}")
        if (symbol := Symbol(written.strip("<> "))) not in declared:
            self._at = start
            raise self.error(f"one of {declared}", suggestion(symbol, map(str, declared.values)))
        return symbol

    def _sequence(self, element: Type) -> Value:
        textual = unnamed(element) in (Char(), _ANY)
        if textual and (
            text := self._accept('"[^"]*"', self._source.text) or self._accept('"[^"]*"')
        ):
            return SeqValue.of_text(self._source.text[self._at - len(text) + 1 : self._at - 1])
        self.expect(r"\[", 'a string in "quotes"' if textual else "a sequence such as [1, 2]")
        return SeqValue(
            self._items("]", lambda: self.value(element)), is_text=unnamed(element) == Char()
        )

    def _map(self, declared: MapOf) -> Value:
        def pair() -> tuple[Value, Value]:
            key, _ = self.value(declared.key), self.expect("->|→", "'->'")
            return key, self.value(declared.value)

        self.expect(r"{(\s*->(?=\s*}))?", "a map such as {1 -> 2}")
        try:
            return map_of(self._items("}", pair))
        except Undefined:
            raise self.error("each key once") from None
