"""Splits a predicate into tokens, folding the many spellings of each operator into one."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import SourceText, Span
from casewright.core.values import Numeric, Value


class Token(NamedTuple):
    kind: str
    """`name`, `literal`, `end`, or an operator in its one spelling."""
    span: Span
    value: Value = ""
    unit: str = ""
    """The unit that follows a number."""


_SPELLINGS = {
    "and": "&& & ∧ ⋀ /\\",
    "or": "|| | ∨ ⋁ \\/",
    "not": "! ¬ ~",
    "xor": "⊕ ⊻",
    "implies": "-> --> => ==> → ⇒ ⟶ ⟹",
    "iff": "<-> <=> ↔ ⇔ ⟷ ⟺",
    "=": "= == ===",
    "!=": "!= !== <> ≠",
    "<=": "<= ≤ ≦ ⩽",
    ">=": ">= ≥ ≧ ⩾",
    "in": "∈",
    "not in": "∉",
}
SIGNS = {sign: kind for kind, signs in _SPELLINGS.items() for sign in signs.split()}
SIGNS |= {sign: sign for sign in (*"<>+-*/%(){}[],:", "..")}
_WORDS = {"and", "or", "not", "xor", "implies", "iff", "in"}

_LOOKALIKES = {
    "-": "‐‑‒–—−",
    "*": "×∗·⋅",
    "/": "÷∕",
    '"': "“”„«»「」",
    "'": "‘’′",
    ",": "、",
    "¬": "￢",
    " ": "\u200b\u2060\ufeff\u200e\u200f",
}
_FOLDING = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | {odd: plain for plain, odds in _LOOKALIKES.items() for odd in odds}
)

_ANY_SIGN = "|".join(map(re.escape, sorted(SIGNS, key=len, reverse=True)))
_WORD = rf"""[^\s\x00-\x2f:-@\[-^`{{-\x7f{"".join(s for s in SIGNS if not s.isascii())}]+"""
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_DATE = r"(?:[12][0-9]{3}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][12][0-9]{3})\b"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<date>{_DATE})
    | (?P<thousands>[0-9]{{1,3}},0[0-9]{{2}}\b)
    | (?P<number>0[xX][0-9a-fA-F]+ | 0[bB][01]+
        | (?:{_DIGITS}(?:\.[0-9]+)? | \.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<text>"[^"]*" | '[^']*')
    | (?P<quoted>`[^`]+`)
    | (?P<sign>{_ANY_SIGN})
    | (?P<word>{_WORD}(?:\.{_WORD} | \[[0-9]+\])*)""",
    re.VERBOSE,
)

_UNIT_WORD = r"""(?:(?:[°˚º]|deg(?:rees?)?)[ ][CF]\b | %RH\b | [%‰] | (?:[^\W\d]|[°˚℃℉])++)"""
_UNIT_POWER = rf"{_UNIT_WORD}(?:\^-?[1-9] | ⁻[¹²³] | [2-4](?![0-9]))?"
_UNIT_PRODUCT = rf"{_UNIT_POWER}(?:[*./](?:100)?{_UNIT_POWER})*"
UNIT = rf"(?x:(?![¹²³⁰-⁹¼-¾])(?:(?<=\s)1/)?{_UNIT_PRODUCT}(?:/\({_UNIT_PRODUCT}\))?)"
"""The form of a unit, such as `km/h`, `°C`, `m/s²` or `1/min`."""
_UNIT_AFTER_NUMBER = re.compile(rf"[^\S\n]*({UNIT})(?![\w\[])")
_OPERAND = re.compile(r"""(?i)\s*(?!(and|or|xor|implies|iff|in|not\s+in)\b)([\w(\[{`"']|\.[0-9])""")
_SIGNED_OPERAND = re.compile(r"\s*[-+][\w(.]")

_THOUSANDS_POINT = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_HINTS = {
    "^": "write 'xor' or 'and'; --syntax algebra reads '^' as 'and'",
    '"': "close the quotation",
    "'": "close the quotation; --syntax algebra reads a' as 'not a'",
}


def fold_lookalikes(text: str) -> str:
    """The text with full-width and typographic characters as plain ones, each in its position."""
    return text if text.isascii() else text.translate(_FOLDING)


def normal_name(name: str) -> str:
    """The name in Unicode's form NFKC, with plain characters and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", fold_lookalikes(name)).split())


def scan(source: SourceText, *, with_units: bool = False) -> list[Token]:
    """The tokens of the text. `with_units` lets a number have a unit, as in `36 km/h`."""
    text, tokens, offset = fold_lookalikes(source.text), [], 0
    while offset < len(text):
        if text[offset] == " ":
            offset += 1
            continue
        match = _TOKEN.match(text, offset)
        if not match:
            message = f"'{source.text[offset]}' has no meaning here"
            raise source.error(
                (offset, offset + 1), "syntax", message, _HINTS.get(text[offset], "")
            )
        span, offset = match.span(), match.end()
        match match.lastgroup:
            case "date":
                hint = "count days in a number; to calculate, put spaces around the signs"
                raise source.error(span, "syntax", "this looks like a date", hint)
            case "thousands":
                message = "this could be one number or two"
                raise source.error(span, "syntax", message, "write 1000 or 1_000")
            case "number":
                number = _number(match[0], source, span)
                unit = _unit_after(text, offset) if with_units else None
                offset, spelling = (unit.end(), normal_name(unit[1])) if unit else (offset, "")
                tokens.append(Token("literal", (span[0], offset), number, spelling))
            case "text":
                tokens.append(Token("literal", span, source.text[span[0] + 1 : offset - 1]))
            case "quoted":
                tokens.append(Token("name", span, normal_name(match[0][1:-1])))
            case "sign":
                tokens.append(Token(SIGNS[match[0]], span))
            case "word":
                tokens.append(_word(match[0], source, span))
    return [*tokens, Token("end", (offset, offset))]


def _unit_after(text: str, offset: int) -> re.Match[str] | None:
    """The unit after a number. Before an operand, `%` is the remainder and `in` is membership."""
    if not (unit := _UNIT_AFTER_NUMBER.match(text, offset)):
        return None
    word, end = unit[1].lower(), unit.end()
    if word in ("%", "in"):
        is_signed = _SIGNED_OPERAND.match(text, end) and text[offset : end + 1] != "% "
        return None if is_signed or _OPERAND.match(text, end) else unit
    return None if word in (*_WORDS, "true", "false") or text.startswith("(", end) else unit


def _number(text: str, source: SourceText, span: Span) -> Numeric:
    if source.decimal_comma and _THOUSANDS_POINT.fullmatch(text):
        hint = f"write {text.replace('.', '')}, or {text}0"
        raise source.error(span, "number", f"'{text}' could be two numbers", hint)
    if text.isdigit() and len(text) <= limits.NUMBER_DIGITS:
        return int(text)
    radix = text[:2].lower() in ("0x", "0b")
    digits, _, exponent = (text, "", "") if radix else text.lower().partition("e")
    most, largest = limits.NUMBER_DIGITS, limits.DECIMAL_EXPONENT
    if len(digits) > most or len(exponent) > 4 or abs(int(exponent or 0)) > largest:
        message = f"the number has more than {most} digits, or an exponent past {largest}"
        raise source.error(span, "too-large", message)
    if radix:
        return int(text, 0)
    number = Fraction(text)
    return number if "." in text or number.denominator > 1 else int(number)


def _word(word: str, source: SourceText, span: Span) -> Token:
    if (lower := word.lower()) in _WORDS:
        return Token(lower, span)
    if lower in ("true", "false"):
        return Token("literal", span, lower == "true")
    if word.isascii() and word.isidentifier():
        return Token("name", span, word)
    for offset, character in enumerate(word, span[0]):
        if character not in ".[]・" and not f"_{character}".isidentifier():
            message = f"'{character}' cannot be part of a name"
            hint = (
                "put an odd name in `backticks`"
                if offset > span[0]
                else "leave out units and powers"
            )
            raise source.error((offset, offset + 1), "syntax", message, hint)
    return Token("name", span, normal_name(word))
