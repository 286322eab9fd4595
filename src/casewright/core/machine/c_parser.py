"""Parses a condition in C into the shared tree, for `lowering` to type.

A path such as `p->x`, `a[i].y`, `*p` or `f(x)` is one variable, named by its text.
"""

import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import dropwhile, islice, takewhile
from typing import cast

from casewright.core import limits
from casewright.core.diagnostics import SourceText, Span
from casewright.core.expressions import (
    FALSE,
    TRUE,
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    Relation,
    Var,
    walk,
    walk_into_calls,
)
from casewright.core.machine.c_library import library_function
from casewright.core.machine.c_types import header_constants, integer_literal_type, type_named
from casewright.core.machine.dialect import on_machine
from casewright.core.machine.numbers import FLOAT32, Conversion, MachineInteger, MachineType, Target
from casewright.core.operators import OperatorName
from casewright.core.syntax import require_shallow, require_short
from casewright.core.syntax.parser import TokenCursor, too_deep
from casewright.core.syntax.tokens import Token, fold_lookalikes
from casewright.core.types import Boolean, Number, Type
from casewright.core.values import FloatSpecial, Numeric, counted

_TOKEN = re.compile(
    r"""(?P<space>\s+|/\*.*?\*/|//[^\n]*|\\\n)
    | (?P<number>\.?[0-9](?:[eEpP][-+]|[\w.]|'(?=\w))*)
    | (?P<character>'(?:[^'\\]|\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2}|\\.)')
    | (?P<string>"(?:[^"\\]|\\.)*")
    | (?P<name>[^\W\d]\w*(?:::[^\W\d]\w*)*|`[^`]+`)
    | (?P<sign>->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[~?:,.()\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_INTEGER = re.compile(r"(?i)(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(r"(?i)((?:[0-9]*\.[0-9]*|[0-9]+(?=e))(?:e[-+]?[0-9]{1,3})?)(f?)")
_ESCAPES = dict(zip("abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_SIDE_EFFECTS = {"++", "--", "=", *(f"{sign}=" for sign in (*"+-*/%&|^", "<<", ">>"))}
_STATEMENT = re.compile(
    r"(?s)(?:\s*(?:\}\s*)?(?P<keyword>(?:else\s+)?if|while)(?=\s*\()|\s*return(?=\s))"
    r"(?P<condition>.*[^\s{;])\s*+(?P<end>[{;]?)\s*+"
)
_COMMENT = re.compile(r"""(?s)("(?:[^"\\]|\\.)*")|/\*.*?\*/|//[^\n]*""")
_CASTS = ("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast")
_BYTE_BOOLEANS = ("boolean", "boolean_T")
"""The truth values of AUTOSAR and Simulink, which are unsigned bytes."""
_BASIC_TYPES = ("char", "short", "int", "long", "unsigned", "float", "double")
_TRUTH = {"true": True, "false": False, "TRUE": True, "FALSE": False}


@dataclass(frozen=True, slots=True)
class Scope:
    """What a parser of C or Structured Text knows of the names in a predicate."""

    target: Target
    types: Mapping[str, Type] = field(default_factory=dict)
    constants: Mapping[str, Expr] = field(default_factory=dict)
    """The value of each named constant, as a literal."""
    typedefs: Mapping[str, MachineType] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """Where letter case does not count, the parser keeps each undeclared name as first written."""
    macros: Mapping[str, str] = field(default_factory=dict)
    """The text of each macro such as `1 << 3`, whose operator mixes with those around its use."""
    elements: Mapping[str, Type] = field(default_factory=dict)
    """The type of the elements of each declared array, under a name such as `buf[]`."""
    truth_types: Set[str] = frozenset()
    """The typedefs of `bool`."""


def literal(value: Numeric | FloatSpecial, kind: MachineType, name: str | None = None) -> Expr:
    """A constant of a machine type, which is shown as `name`."""
    return Apply("convert", (Const(value, name=name),), Conversion(kind))


def parse_c(source: SourceText, scope: Scope) -> Expr:
    """The tree of an expression, not yet typed. Raises `InputError`."""
    require_short(source)
    statement = _statement(source.text)
    parser = CParser(source, scope, statement and statement.span("condition"))
    expr = parser.conditional()
    parser.end("end", "an operator")
    require_shallow(expr, source)
    reads = Counter(node.name for node in walk_into_calls(expr) if isinstance(node, Var))
    read_before = (
        variable
        for variable in parser.assigned
        if any(node == variable and node.span[1] <= variable.span[0] for node in walk(expr))
    )
    for changed in (*(v for v in parser.changed if reads[v.name] > 1), *read_before):
        message = f"'{changed.name}' is changed here, and is read elsewhere in the predicate"
        raise source.error(changed.span, "unsupported", message, "write its new value out")
    return expr


def is_statement(text: str) -> bool:
    """Whether a condition was copied with its statement, as in `if (n > 3) {`."""
    if not (statement := _statement(text)):
        return False
    is_call = "," in statement["condition"]  # As `if(a, b, c)` is in a spreadsheet.
    is_bracketed = statement["keyword"] and statement["condition"].endswith(")")
    return bool(statement["end"] or (is_bracketed and not is_call))


def _statement(text: str) -> re.Match[str] | None:
    """The `if`, `while` or `return` in which the condition stands, if it does."""
    return _STATEMENT.fullmatch(_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text))


def _scan(source: SourceText, span: Span | None = None) -> list[Token]:
    text, tokens = fold_lookalikes(source.text), []
    position, end = span or (0, len(text))
    while position < end:
        if not (match := _TOKEN.match(text, position, end)):
            message = f"'{source.text[position]}' has no meaning in a condition of C"
            raise source.error((position, position + 1), "syntax", message)
        if (kind := match.lastgroup) != "space":
            tokens.append(Token(match[0] if kind == "sign" else str(kind), match.span(), match[0]))
        position = match.end()
    return [*tokens, Token("end", (position, position))]


def _tight(name: str) -> str:
    return "".join(name.split())


class CParser(TokenCursor):
    """Parses an expression of C by precedence climbing."""

    def __init__(self, source: SourceText, scope: Scope, span: Span | None = None) -> None:
        """With a `span`, only that part of the text is read."""
        super().__init__(source, _scan(source, span))
        self._scope = scope
        self.changed: list[Var] = []
        """The variables that `++` or `--` changes."""
        self.assigned: list[Var] = []
        """The variables that take the result of a call."""
        self._spellings = {_tight(name): name for name in scope.types if not name.isidentifier()}

    def end(self, kind: str, wanted: str) -> None:
        if self.next.kind in _SIDE_EFFECTS:
            hint = "write '==' to compare" if self.next.kind == "=" else "test its result instead"
            message = f"'{self.next.kind}' changes a variable, which a predicate cannot do"
            raise self.source.error(self.next.span, "unsupported", message, hint)
        is_word = str(self.next.value).lower() in ("and", "or", "not", "in")
        self.expect(kind, wanted, "C has '&&', '||' and '!'" if is_word else "")

    def conditional(self) -> Expr:
        start, test = self.next.span, self._binary(0)
        if not self.accept("?"):
            return test
        then = self._nested(self.conditional)
        self.end(":", "':'")
        return Conditional(test, then, self._nested(self.conditional), span=self.since(start))

    def _binary(self, weakest: int) -> Expr:
        start, left, chained = self.next.span, self._nested(self._unary), ""
        while _PRECEDENCE.get(sign := self.next.kind, -1) >= weakest:
            self.take()
            right = self._binary(_PRECEDENCE[sign] + 1)
            if sign in ("&&", "||"):
                earlier = cast(Gate, left).operands if sign == chained else (left,)
                left = Gate("and" if sign == "&&" else "or", (*earlier, right))
            elif sign in ("==", "!=", "<", "<=", ">", ">="):
                left = Compare(cast(Relation, sign.replace("==", "=")), left, right)
            else:
                left = Apply(cast(OperatorName, sign), (left, right))
            left, chained = replace(left, span=self.since(start)), sign
        return left

    def _expand_macros(self) -> None:
        """Puts the text of a macro in place of its name, if that comes next."""
        while self.next.kind == "name" and (text := self._scope.macros.get(str(self.next.value))):
            use = self.next.span
            if len(self._tokens) > limits.PREDICATE_CHARACTERS:
                raise too_deep(self.source, use)
            expanded = [token._replace(span=use) for token in _scan(SourceText(text))[:-1]]
            self._tokens[self._position : self._position + 1] = expanded

    def _unary(self) -> Expr:
        self._expand_macros()
        start = self.next.span
        expr: Expr
        if self.accept("!"):
            expr = Not(self._nested(self._unary))
        elif self.accept("+"):
            expr = self._nested(self._unary)
        elif sign := self.accept("-") or self.accept("~"):
            expr = Apply("negate" if sign.kind == "-" else "~", (self._nested(self._unary),))
        elif sign := self.accept("++") or self.accept("--"):
            expr = self._stepped(self._nested(self._unary), sign, start, is_prefix=True)
        elif self.next.value == "sizeof":
            expr = self._size()
        elif (name := self._type_name()) is not None:
            expr = self._cast(name, self._nested(self._unary), start)
        elif self.next.kind in ("*", "&"):
            self.take()
            self._nested(self._unary)
            expr = self._path(start)
        else:
            expr = self._postfix()
            if sign := self.accept("++") or self.accept("--"):
                expr = self._stepped(expr, sign, start, is_prefix=False)
        return replace(expr, span=self.since(start))

    def _stepped(self, operand: Expr, sign: Token, start: Span, *, is_prefix: bool) -> Expr:
        """The value of `++n` or `n--`, in terms of what `n` was before."""
        written = self.text(self.since(start))
        declared = self._scope.types.get(operand.name) if isinstance(operand, Var) else None
        kind = (
            on_machine(declared, self._scope.target).machine
            if isinstance(declared, Number)
            else None
        )
        if not (isinstance(operand, Var) and isinstance(kind, MachineInteger)):
            message = f"'{sign.kind}' is read only on a variable of a declared integer type"
            raise self.source.error(sign.span, "unsupported", message, "test its result instead")
        self.changed.append(replace(operand, span=self.since(start)))
        step = Const(1 if sign.kind == "++" else -1)
        value = Apply("+", (operand, step))
        return Apply(
            "convert",
            (value if is_prefix else Apply("-", (value, step)),),
            Conversion(kind, written),
        )

    def _type_name(self) -> str | None:
        """The type in brackets that comes next, which is consumed, if one does."""
        if self.next.kind != "(":
            return None
        inside = list(takewhile(lambda token: token.kind in ("name", "*"), self.ahead(1)))
        words, rest = [str(token.value) for token in inside], self.ahead(1 + len(inside))
        if not words or words[0] == "*" or next(rest).kind != ")":
            return None
        name, following = " ".join(words), next(rest).kind
        is_variable = name in self._scope.types or name in self._scope.constants
        is_known = self._type(name) or name in ("bool", "_Bool") or words[-1] == "*"
        # Nothing but a cast puts an operand straight after a bracket.
        precedes_operand = following in ("name", "number", "character", "(", "~", "!")
        if is_variable or not (is_known or (precedes_operand and "*" not in words)):
            return None
        for _ in range(len(inside) + 2):
            self.take()
        return name

    def _type(self, name: str) -> MachineType | None:
        name = name.replace("std::", "")
        return self._scope.typedefs.get(name) or type_named(name, self._scope.target)

    def _is_truth(self, expr: Expr) -> bool:
        if isinstance(expr, Var):
            return self._scope.types.get(expr.name) == Boolean()
        return isinstance(expr, Compare | Gate | Not) or expr in (TRUE, FALSE)

    def _cast_of_cpp(self, name: str, start: Span) -> Expr | None:
        """The cast `static_cast<uint8_t>(n)` or `uint8_t(n)`, if the name starts one."""
        if name in self._scope.types:
            return None
        if self.next.kind == "(" and (name in _BASIC_TYPES or name.endswith("_t")):
            return self._cast(name, self._bracketed(), start) if self._type(name) else None
        inside = list(takewhile(lambda token: token.kind in ("name", "*"), self.ahead(1)))
        after = [token.kind for token in islice(self.ahead(1 + len(inside)), 2)]
        if not (self.next.kind == "<" and inside and after == [">", "("]):
            return None
        for _ in range(len(inside) + 2):
            self.take()
        type = " ".join(str(token.value) for token in inside)
        if name == "static_cast" or (name in _CASTS and type.endswith("*")):
            return self._cast(type, self._bracketed(), start)
        message = f"what '{self.text(self.since(start))}' does is not known"
        hint = "write a static_cast, or a name for its result; or put brackets around a comparison"
        raise self.source.error(self.since(start), "unsupported", message, hint)

    def _bracketed(self) -> Expr:
        self.take()
        expr = self._nested(self.conditional)
        self.end(")", "')'")
        return expr

    def _cast(self, name: str, operand: Expr, start: Span) -> Expr:
        if name in ("bool", "_Bool") or name in self._scope.truth_types:
            return Not(Not(operand))
        if name in _BYTE_BOOLEANS and not self._type(name):
            byte = Conversion(MachineInteger(8, signed=False), f"({name}){{}}")
            return operand if self._is_truth(operand) else Apply("convert", (operand,), byte)
        if name.endswith("*"):  # A pointer of another type is null or not all the same.
            return operand
        if not (kind := self._type(name)):
            hint = f"say what it stands for, as in --var 'typedef uint32_t {name}'"
            raise self.source.error(
                self.since(start), "unknown-name", f"'{name}' is not a known type", hint
            )
        return Apply("convert", (operand,), Conversion(kind, f"({name}){{}}"))

    def _size(self) -> Expr:
        start, target = self.take().span, self._scope.target
        size_t = MachineInteger(target.size_bits, signed=False)
        if (name := self._type_name()) is not None:
            kind = size_t if name.endswith("*") else self._type(name)
        else:
            operand = self._nested(self._unary)
            declared = self._scope.types.get(operand.name) if isinstance(operand, Var) else None
            kind = declared.machine if isinstance(declared, Number) else None
        text = self.text(self.since(start))
        if kind:
            return literal(kind.bits // 8, size_t, text)
        return self._constant(_tight(text)) or Var(self._spellings.get(_tight(text), text))

    def _postfix(self) -> Expr:
        start = self.next.span
        if token := self.accept("number") or self.accept("character"):
            return self._literal(token)
        if self.accept("("):
            expr = self._nested(self.conditional)
            if self.next.kind == "=" and isinstance(expr, Var) and self._is_call_after(1):
                expr = self._assigned(expr)
            self.end(")", "')'")
            if self.next.kind not in ("->", ".", "["):
                return expr
        elif token := self.accept("name"):
            name = str(token.value)
            if converted := self._cast_of_cpp(name, start):
                return converted
            if self.next.kind == "(" and (call := self._library_call(name)):
                return call
            if self.next.kind not in ("->", ".", "[", "("):
                return self._constant(name) or Var(name.strip("`"))
        else:
            self.end("name", "a name, a number or '('")
        while self.next.kind in ("->", ".", "[", "("):
            if self.take().kind in ("->", "."):
                self.expect("name", "the name of a member")
            else:
                self._skip_to_closing()
        return self._path(start)

    def _is_call_after(self, skipped: int) -> bool:
        name, bracket = islice(self.ahead(skipped), 2)
        return (name.kind, bracket.kind) == ("name", "(")

    def _assigned(self, variable: Var) -> Expr:
        """The variable in `(c = getchar())`, which stands for what the call leaves in it."""
        self.take()
        if not isinstance(call := self._nested(self.conditional), Var):
            message = "'=' changes a variable, which a predicate cannot do"
            raise self.source.error(call.span, "unsupported", message, "write '==' to compare")
        self.assigned.append(variable)
        return variable

    def _skip_to_closing(self) -> None:
        depth = 1
        while depth:
            if self.next.kind == "end" or self.next.kind in _SIDE_EFFECTS:
                self.end(")", "a closing bracket")
            kind = self.take().kind
            depth += (kind in ("(", "[")) - (kind in (")", "]"))

    def _path(self, start: Span) -> Expr:
        """The variable that the text since `start` names, with the names in its brackets."""
        tokens = self.consumed_since(start)
        text = "".join(f"{t.value} " if t.kind == "," else str(t.value) for t in tokens)
        if constant := self._constant(_tight(text)):
            return constant
        opened = dropwhile(lambda token: token.kind not in ("(", "["), tokens)
        inner = [str(token.value) for token in opened if token.kind == "name"]
        arguments = tuple(Var(name) for name in inner if name not in self._scope.constants)
        if arguments and "[" in text:  # `a[i]` and `a[j]` may be one element.
            arguments += (Var(re.sub(r"\[.*\]", "[]", text)),)
        return Var(self._spellings.get(_tight(text), text), arguments or None)

    def _constant(self, name: str) -> Expr | None:
        if name in self._scope.types:
            return None
        if name in self._scope.constants:
            return self._scope.constants[name]
        if name in _TRUTH:
            return Const(_TRUTH[name], name=name)
        if name in ("NULL", "nullptr", "NULL_PTR"):
            return Const("NULL", bare=True)
        known = header_constants(self._scope.target).get(name)
        return known and literal(*known, name)

    def _library_call(self, name: str) -> Expr | None:
        """The meaning of a call of the standard library or a usual macro, which is consumed."""
        if not (function := library_function(name)):
            return None
        start, arguments = self.take().span, [self._nested(self.conditional)]
        while self.accept(","):
            arguments.append(self._nested(self.conditional))
        self.end(")", "')'")
        if len(arguments) != function.arity:
            message = f"{name} takes {counted(function.arity, 'argument')}"
            raise self.source.error(self.since(start), "syntax", message)
        return function.meaning(self._scope.target, *arguments)

    def _literal(self, token: Token) -> Expr:
        text, target = str(token.value), self._scope.target
        if token.kind == "character":
            return literal(_character_code(text[1:-1], target), target.signed_int, text)
        plain = text.replace("'", "") if len(text) <= 2 * limits.NUMBER_DIGITS else ""
        if whole := _INTEGER.fullmatch(plain):
            digits = whole[1].lower()
            value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
            if kind := integer_literal_type(value, whole[2], target, is_decimal=digits[0] != "0"):
                return literal(value, kind, text)
        elif real := _FLOAT.fullmatch(plain):
            return literal(Fraction(real[1]), FLOAT32 if real[2] else target.double, text)
        hint = "integers have up to 64 bits, and floats are float or double, in decimal"
        raise self.source.error(
            token.span, "syntax", f"'{text}' is not a number that is read", hint
        )


def _character_code(text: str, target: Target) -> int:
    """The value of a character constant, given without its quotes."""
    escape = text[1:]
    if not escape:
        code = ord(text)
    elif escape[0] in "01234567x":
        code = int(escape[1:], 16) if escape[0] == "x" else int(escape, 8)
    else:
        code = _ESCAPES.get(escape, ord(escape))
    return MachineInteger(8, target.is_char_signed).wrap(code)
