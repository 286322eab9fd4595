"""The expressions of PlantUML's preprocessor, whose values are integers and texts.

A built-in function that is not applied stays in its value as it was written. Such a value may
colour a picture, and is refused where it would decide a condition or be part of a statement.
"""

import operator
import re
from collections.abc import Callable
from typing import Any, Protocol

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal

Value = int | str

_UNAPPLIED = re.compile(
    r"%(call_user_func|chr|darken|date|dec2hex|eval|feature|file_?exists|filedate|get_\w+|getenv"
    r"|hex2dec|hsl_color|invoke_procedure|is_dark|is_light|json\w*|lighten|load_json|mod|now|ord"
    r"|random|retrieve_procedure|reverse_\w*color|set_variable_value|size|splitstr\w*|str2json"
    r"|version|xargs|(?:left|right)_align|tab|backslash|boolval)(?=\()"
)
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|[=!<>]=|&&|\|\||[-+*/<>()!]|[^-+*/<>()!=&|\s"',]+)""")
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/"))
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,10}")
TEXT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "%true": lambda: 1,
    "%false": lambda: 0,
    "%not": lambda value: int(not value),
    "%intval": lambda text: int(text) if _INTEGER.fullmatch(str(text)) else 0,
    "%string": str,
    "%strlen": lambda text: len(str(text)),
    "%strpos": lambda text, part: str(text).find(str(part)),
    "%substr": lambda text, start, length=None: str(text)[start:][:length],
    "%upper": lambda text: str(text).upper(),
    "%lower": lambda text: str(text).lower(),
    "%newline": lambda: "\\n",
    "%n": lambda: "\\n",
    "%breakline": lambda: "\n",
    "%percent": lambda: "<U+0025>",
    "%dollar": lambda: "<U+0024>",
}
"""The built-in functions whose results depend only on their arguments."""


class MacroScope(Protocol):
    """The variables and functions that an expression can name."""

    def value_of(self, name: str) -> Value | None: ...

    def call(self, name: str, arguments: list[str], place: Place) -> Value: ...


def is_unapplied(value: Value) -> bool:
    """Whether a value holds a call of a built-in function that is not applied."""
    return bool(_UNAPPLIED.search(str(value)))


def applied(value: Value, place: Place) -> Value:
    """The value. Raises `InputError` if it holds a built-in function that is not applied."""
    if call := _UNAPPLIED.search(str(value)):
        what = "JSON data" if call[0] == "%json" else f"{call[0]}()"
        message = f"PlantUML's {what} is not applied, and could change the diagram"
        raise refusal("unsupported", message, place, "write its value out")
    return value


def split_arguments(text: str, start: int, place: Place) -> tuple[list[str], int]:
    """The arguments of the call whose `(` is at `start`, and the index after its `)`."""
    arguments, depth, first = list[str](), 0, start + 1
    for token in re.compile(r'"[^"]*"|[(),]').finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth or (depth == 1 and token[0] == ","):
            arguments.append(text[first : token.start()].strip())
            first = token.end()
        if not depth:
            return arguments if arguments != [""] else [], first
    raise refusal("syntax", f"this call is never closed: {text[:80]}", place, "add a )")


def evaluate(text: str, scope: MacroScope, place: Place) -> Value:
    """The value of an expression, in which an undefined name stands for itself."""
    evaluator = _Evaluator(text.strip(), scope, place)
    value = evaluator.expression()
    if not evaluator.is_finished:
        raise evaluator.error()
    return value


class _Evaluator:
    def __init__(self, text: str, scope: MacroScope, place: Place) -> None:
        self._text, self._scope, self._place = text, scope, place
        self._position = self._depth = 0

    @property
    def is_finished(self) -> bool:
        return self._position == len(self._text)

    def error(self) -> InputError:
        message = f"the preprocessor cannot evaluate this: {self._text[:80]}"
        return refusal("syntax", message, self._place, "put text in quotes")

    def _take(self, *wanted: str) -> str:
        """Consumes the next token if it is one of `wanted`, or if none is named."""
        token = _TOKEN.match(self._text, self._position)
        if not token or (wanted and token[1] not in wanted):
            return ""
        self._position = token.end()
        return token[1]

    def expression(self, level: int = 0) -> Value:
        if level == len(_LEVELS):
            return self._operand()
        value = self.expression(level + 1)
        while sign := self._take(*_LEVELS[level]):
            value = self._combined(sign, value, self.expression(level + 1))
        return value

    def _operand(self) -> Value:
        token = self._take()
        if token in ("(", "-", "!"):
            return self._nested(token)
        if token[:1] in ('"', "'"):
            return token[1:-1]
        if not token or token == ")" or any(token in level for level in _LEVELS):
            raise self.error()
        if self._text.startswith("(", self._position):
            arguments, self._position = split_arguments(self._text, self._position, self._place)
            return self._scope.call(token, arguments, self._place)
        if _INTEGER.fullmatch(token):
            return int(token)
        name, member = re.split(r"(?=[.\[]|$)", token, maxsplit=1)
        value = self._scope.value_of(name)
        return token if value is None else f"{value}{member}" if member else value

    def _nested(self, opening: str) -> Value:
        self._depth += 1
        if self._depth > limits.PREPROCESSOR_NESTING:
            raise self.error()
        value = self.expression() if opening == "(" else self._operand()
        self._depth -= 1
        if opening == "(" and not self._take(")"):
            raise self.error()
        if opening == "!":
            return int(not applied(value, self._place))
        return self._combined("-", 0, value) if opening == "-" else value

    def _combined(self, sign: str, left: Value, right: Value) -> Value:
        if sign == "+" and not (isinstance(left, int) and isinstance(right, int)):
            return f"{left}{right}"
        if unapplied := next(filter(is_unapplied, (left, right)), None):
            return unapplied
        if sign in ("&&", "||"):
            return int(bool(left and right if sign == "&&" else left or right))
        if isinstance(left, int) and isinstance(right, int):
            return self._arithmetic(sign, left, right)
        if sign not in _COMPARISONS:
            raise self.error()
        return int(_COMPARISONS[sign](str(left), str(right)))

    def _arithmetic(self, sign: str, left: int, right: int) -> int:
        """The result as Java's `int` gives it."""
        if sign in _COMPARISONS:
            return int(_COMPARISONS[sign](left, right))
        if sign == "/" and not right:
            raise self.error()
        results = {"+": left + right, "-": left - right, "*": left * right}
        exact = int(left / right) if sign == "/" else results[sign]
        return (exact + 2**31) % 2**32 - 2**31
