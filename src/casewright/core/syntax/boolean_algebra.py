"""Scans the textbook's Boolean algebra, `ab + bc'`, into tokens for the parser of predicates.

A name is a letter with optional digits. Names side by side are joined by `and`.
"""

import re

from casewright.core.diagnostics import SourceText
from casewright.core.syntax.tokens import SIGNS, Token, fold_lookalikes

_CONNECTIVES = ("and", "or", "not", "xor", "implies", "iff")
_SIGNS = {sign: kind for sign, kind in SIGNS.items() if kind in _CONNECTIVES}
_SIGNS |= {"+": "or", "V": "or", "^": "and", "*": "and", ".": "and", "(": "(", ")": ")"}
_SIGNS |= {"[": "(", "]": ")", "'": "prime", "\N{COMBINING OVERLINE}": "prime"}

_TOKEN = re.compile(
    rf"""(?P<sign>{"|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True)))})
    | (?P<word>\b(?i:and|or|not|xor)\b)
    | (?P<name>[^\W\d_][0-9]*)
    | (?P<truth>[01])
    | \S""",
    re.VERBOSE,
)


def scan(source: SourceText) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(fold_lookalikes(source.text)):
        token = _token(match, source)
        after_operand = tokens and tokens[-1].kind in ("name", "literal", ")", "prime")
        if after_operand and token.kind in ("name", "literal", "(", "not"):
            tokens.append(Token("and", (match.start(), match.start())))
        tokens.append(token)
    return [*tokens, Token("end", (len(source.text), len(source.text)))]


def _token(match: re.Match[str], source: SourceText) -> Token:
    match match.lastgroup:
        case "sign":
            return Token(_SIGNS[match[0]], match.span())
        case "word":
            return Token(match[0].lower(), match.span())
        case "name":
            return Token("name", match.span(), match[0])
        case "truth":
            return Token("literal", match.span(), match[0] == "1")
    message = f"'{match[0]}' has no meaning in Boolean algebra"
    raise source.error(match.span(), "syntax", message, "comparisons need --syntax standard")
