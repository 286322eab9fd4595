"""Reads a value in SOFL's notation, as `show_value` writes it. Its type says what to expect."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar, assert_never

from casewright.core import limits, types
from casewright.core.diagnostics import InputError, SourceText, suggestion
from casewright.core.operators import Undefined, map_of
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.types import Type, members_of, unnamed
from casewright.core.values import Character, Mark, SeqValue, SetValue, Symbol, Value

T = TypeVar("T")
_DIGITS = f"[0-9]{{1,{10 * limits.NUMBER_DIGITS}}}"
_NUMBER = rf"[-+]?{_DIGITS}(?:\.{_DIGITS}|/(?!0){_DIGITS})?(?![\w.])"
_ANY = types.Anything()
_ATOMIC = types.Number(False), types.Boolean(), types.Char(), types.Singleton(Mark.SIGNAL)
_COLLECTIONS = types.SetOf(_ANY), types.MapOf(_ANY, _ANY), types.SeqOf(_ANY)
_EVERYTHING = types.OneOf((*_ATOMIC, types.Enumeration((), open=True), *_COLLECTIONS))


def read_literal(source: SourceText, declared: Type) -> Value:
    """The value that the text spells: of the kind of `declared`, but perhaps out of its bounds."""
    reader = _LiteralReader(source)
    try:
        value = reader.value(declared)
    except RecursionError:
        raise reader.error("a value that is less deeply nested") from None
    reader.expect(r"\Z", "the end of the value")
    return value


class _LiteralReader:
    def __init__(self, source: SourceText) -> None:
        self._source, self._text, self._position = source, fold_lookalikes(source.text), 0

    def _accept(self, pattern: str, text: str | None = None) -> str | None:
        if not (match := re.compile(rf"\s*({pattern})").match(text or self._text, self._position)):
            return None
        self._position = match.end()
        return match[1]

    def error(
        self, wanted: str, hint: str = "write it in SOFL, such as {1, 2} or mk_T(1, <on>)"
    ) -> InputError:
        return self._source.error(
            (self._position, len(self._text)), "value", f"expected {wanted}", hint
        )

    def expect(self, pattern: str, wanted: str) -> str:
        if (text := self._accept(pattern)) is None:
            raise self.error(wanted)
        return text

    def value(self, declared: Type) -> Value:
        """The next value, read as the first member of the type that has it, or else that parses."""
        if self._accept(r"nil\b"):
            return Mark.NIL
        start, errors, values = (
            self._position,
            list[tuple[int, InputError]](),
            list[tuple[Value, int]](),
        )
        members = members_of(_EVERYTHING if _ANY in members_of(declared) else declared)
        for member in members:
            self._position = start
            try:
                if (value := self._value_of(member)) in member:
                    return value
                values.append((value, self._position))
            except InputError as error:
                errors.append((self._position, error))
        if not values:
            raise max(errors, key=lambda failure: failure[0])[1]
        value, self._position = values[0]
        return value

    def _items(self, closing: str, read: Callable[[], T]) -> list[T]:
        items: list[T] = []
        while not self._accept(re.escape(closing)):
            if items:
                self.expect(",", f"',' or '{closing}'")
            items.append(read())
        return items

    def _value_of(self, declared: types.Concrete) -> Value:
        match declared:
            case types.Boolean():
                return self.expect(r"(?i:true|false)\b", "true or false").lower() == "true"
            case types.Number():
                number = Fraction(self.expect(_NUMBER, "a number"))
                return declared.cast(number) if number in declared else number
            case types.Char():
                self.expect("'(?s:.)'", "a character such as 'a'")
                return Character(ord(self._source.text[self._position - 2]))
            case types.Singleton(mark):
                return Mark(self.expect(re.escape(mark.value), mark.value))
            case types.Enumeration():
                return self._symbol(declared)
            case types.SetOf(element):
                self.expect("{", "a set such as {1, 2}")
                return SetValue(self._items("}", lambda: self.value(element)))
            case types.SeqOf(element):
                return self._sequence(element)
            case types.MapOf():
                return self._map(declared)
            case types.Composite():
                return self._record(declared)
            case types.String() | types.Anything():  # `value` passes neither for a type of SOFL.
                raise self.error(f"a value of {declared}")
            case _:
                assert_never(declared)

    def _record(self, declared: types.Composite) -> Value:
        self.expect(rf"(mk_({re.escape(declared.name)})?\s*)?\(", f"mk_{declared.name}(…)")
        items: list[Value] = []
        for part in declared.parts:
            if items:
                self.expect(",", f"{len(declared.parts)} parts")
            items.append(self.value(part))
        if items:
            self.expect(r"\)", "')'")
        return declared.make(items)

    def _symbol(self, declared: types.Enumeration) -> Value:
        start, written = self._position, self.expect(r"<[^<>]+>|\w+", f"one of {declared}")
        if (symbol := Symbol(written.strip("<> "))) not in declared:
            self._position = start
            raise self.error(f"one of {declared}", suggestion(symbol, map(str, declared.values)))
        return symbol

    def _sequence(self, element: Type) -> Value:
        is_text = unnamed(element) == types.Char()
        textual = is_text or unnamed(element) == _ANY
        if textual and (
            text := self._accept('"[^"]*"', self._source.text) or self._accept('"[^"]*"')
        ):
            return SeqValue.of_text(
                self._source.text[self._position - len(text) + 1 : self._position - 1]
            )
        self.expect(r"\[", 'a string in "quotes"' if textual else "a sequence such as [1, 2]")
        return SeqValue(self._items("]", lambda: self.value(element)), is_text=is_text)

    def _map(self, declared: types.MapOf) -> Value:
        def pair() -> tuple[Value, Value]:
            key, _ = self.value(declared.key), self.expect("->|→", "'->'")
            return key, self.value(declared.value)

        self.expect(r"{(\s*->(?=\s*}))?", "a map such as {1 -> 2}")
        try:
            return map_of(self._items("}", pair))
        except Undefined:
            raise self.error("each key once") from None
