"""Parses a condition in Structured Text (IEC 61131-3) into the shared tree, for `st_lowering`.

A path such as `timer.Q`, `a[i, j]`, `p^.x` or `f(x)` is one variable, named by its text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import dropwhile, pairwise
from typing import cast

from casewright.core.diagnostics import InputError, SourceText, Span
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Connective,
    Const,
    Expr,
    Gate,
    Not,
    Relation,
    Var,
)
from casewright.core.machine.access_paths import without_indices
from casewright.core.machine.c_parser import Scope
from casewright.core.machine.st_functions import (
    StandardCall,
    StSignature,
    conversion_named,
    signature_of,
)
from casewright.core.machine.st_literals import literal_of, scan_st
from casewright.core.machine.st_types import CHARACTERS
from casewright.core.operators import OperatorName
from casewright.core.syntax import require_shallow, require_short
from casewright.core.syntax.parser import TokenCursor
from casewright.core.syntax.tokens import Token
from casewright.core.types import Boolean, Enumeration, Number, String, Type
from casewright.core.values import is_number

_LEVELS = ["OR OR_ELSE", "XOR", "AND AND_THEN", "= <>", "< <= > >=", "+ -", "* / MOD", "**"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_BITWISE: dict[Connective, OperatorName] = {"and": "&", "or": "|", "xor": "^"}
_OF_OTHER_LANGUAGES = {"==": "=", "!=": "<>", "=>": ">=", ":=": "=", "%": "MOD"}
_OF_OTHER_LANGUAGES |= {"&&": "AND", "||": "OR", "|": "OR", "!": "NOT"}
_BITS = (Const(0), Const(1))
_SELECTORS = (".", "[", "(", "^")
_TYPED_VALUE = re.compile(r"\w+#\w+")
_ADDRESS = re.compile(r"(?i)(%[IQM])([BWDL]?)")


def parse_st(source: SourceText, scope: Scope) -> Expr:
    """The tree of an expression, not yet typed. Raises `InputError`."""
    require_short(source)
    parser = _StParser(source, scope)
    expr = parser.condition()
    require_shallow(expr, source)
    return expr


@cache
def _key(name: str) -> str:
    """What all spellings of a name have in common. Letter case counts only inside a string."""
    pieces = re.split(r"('(?:[^'$]|\$.)*')", name)
    pieces[::2] = [_plain(piece) for piece in pieces[::2]]
    return "".join(pieces)


def _plain(name: str) -> str:
    name = re.sub(r"(?<=\w)#(?=[^\W\d])", ".", name.casefold())
    return re.sub(r"(%[iqm])x", r"\1", re.sub(r'[\s"#`]', "", name))


def _spelling(tokens: Iterable[Token]) -> str:
    """The text of some tokens, without comments and with the usual spaces."""
    text, after_operand = "", False
    for token in tokens:
        is_infix = after_operand and (token.kind in _PRECEDENCE or token.kind in (":=", "=>"))
        text += " " * is_infix + str(token.value) + " " * (is_infix or token.kind in (",", "NOT"))
        after_operand = token.kind.islower() or token.kind in (")", "]", "^")
    return text


class _StParser(TokenCursor):
    def __init__(self, source: SourceText, scope: Scope) -> None:
        super().__init__(source, tokens := scan_st(source))
        self._scope = scope
        self._spellings = {_key(name): name for name in (*scope.constants, *scope.types)}
        self._elements = {_key(name): element for name, element in scope.elements.items()}
        self._whole_names = {
            _key(str(token.value))
            for before, token, after in zip([tokens[-1], *tokens], tokens, tokens[1:], strict=False)
            if token.kind == "name" and before.kind != "." and after.kind not in _SELECTORS
        }
        """The names that stand by themselves somewhere, and so are no structures."""
        addresses = filter(None, (_ADDRESS.match(str(token.value)) for token in tokens))
        self._areas_with_words = {address[1].upper() for address in addresses if address[2]}

    def condition(self) -> Expr:
        """The whole text, which may have been copied with its `IF` and `THEN`."""
        is_framed = self._is_word("IF", "ELSIF", "WHILE", "UNTIL") and self.take()
        expr = self._binary(0)
        if is_framed and self._is_word("THEN", "DO"):
            self.take()
        self.accept(";")
        self._end("end", "an operator")
        return expr

    def _is_word(self, *words: str) -> bool:
        return self.next.kind == "name" and str(self.next.value).upper() in words

    def _end(self, kind: str, wanted: str) -> None:
        meant = _OF_OTHER_LANGUAGES.get(self.next.kind)
        self.expect(kind, wanted, f"Structured Text has '{meant}'" if meant else "")

    # Operators

    def _binary(self, weakest: int = 0) -> Expr:
        start, is_negated, chained = self.next.span, self.next.kind == "-", ""
        left = self._nested(self._unary)
        while _PRECEDENCE.get(sign := self.next.kind, -1) >= weakest:
            if sign == "**" and is_negated and not chained:
                message = "vendors differ on whether '-' or '**' comes first"
                hint = "write (-x) ** n or -(x ** n)"
                raise self.source.error(self.next.span, "ambiguous", message, hint)
            self.take()
            right = self._binary(_PRECEDENCE[sign] + 1)
            if _PRECEDENCE[sign] < _PRECEDENCE["="]:
                left = self._connective(sign, left, right, is_chained=sign == chained)
            elif _PRECEDENCE[sign] < _PRECEDENCE["+"]:
                left = self._comparison(cast(Relation, sign.replace("<>", "!=")), left, right)
            else:
                name = cast(OperatorName, {"MOD": "%", "**": "pow"}.get(sign, sign))
                call = StandardCall("EXPT", self._text_since(start)) if sign == "**" else None
                left = Apply(name, (_as_number(left), _as_number(right)), call)
            left, chained = replace(left, span=self.since(start)), sign
        return left

    def _connective(self, sign: str, left: Expr, right: Expr, *, is_chained: bool) -> Expr:
        """`AND`, `OR` or `XOR`: on the bits of words, or else on truth values."""
        word, _, lazily = sign.lower().partition("_")
        is_longer = is_chained and isinstance(left, Gate) and word != "xor"
        operands = (*cast(Gate, left).operands, right) if is_longer else (left, right)
        gate = Gate(cast(Connective, word), operands, short_circuits=bool(lazily))
        return _as_number(gate) if self._are_words(operands) else gate

    def _comparison(self, relation: Relation, left: Expr, right: Expr) -> Expr:
        left, right = self._beside(left, right), self._beside(right, left)
        is_flag_test = relation in ("=", "!=") and isinstance(left, Not) and right in _BITS
        if self._are_words((left, right)) and not is_flag_test:  # As `NOT ready = 1` may be.
            left, right = (s if self._is_truth(s) else _as_number(s) for s in (left, right))
        return Compare(relation, left, right)

    def _beside(self, name: Expr, other: Expr) -> Expr:
        """A character or an undeclared name, as a value of the variable `other`."""
        match name, self._declared(other):
            case Const(str(text)), Number(machine=kind) if kind in CHARACTERS and len(text) == 1:
                return replace(name, value=ord(text))
        if not isinstance(name, Var) or name.name in self._scope.types:
            return name
        match self._declared(other):
            case Enumeration(values):
                keys = _key(name.name), _key(name.name).rpartition(".")[2]
                known = (v for key in keys for v in map(str, values) if _key(v) == key)
                unqualified = (v for v in map(str, values) if _key(v).endswith(f".{keys[0]}"))
                return replace(name, name=next(known, None) or next(unqualified, name.name))
            case String() if re.fullmatch(r'"[^"]*"', name.name):
                message = f"{name.name} could be a wide string, or the name of a tag"
                hint = "write a text in single quotes, or declare the tag"
                raise self.source.error(name.span, "ambiguous", message, hint)
        return name

    def _declared(self, expr: Expr) -> Type | None:
        if not isinstance(expr, Var):
            return None
        element = self._elements.get(_key(without_indices(expr.name)))
        return self._scope.types.get(expr.name, element)

    def _are_words(self, operands: Sequence[Expr]) -> bool:
        """Whether some operand is known to be a number, and none to be a truth value."""
        return any(map(self._is_number, operands)) and not any(map(self._is_truth, operands))

    def _is_number(self, expr: Expr) -> bool:
        if isinstance(expr, Conditional):
            return self._are_words((expr.then, expr.otherwise))
        declared = self._declared(expr)
        has_codes = isinstance(declared, Enumeration) and bool(declared.codes)
        is_literal = isinstance(expr, Const) and is_number(expr.value)
        return is_literal or has_codes or isinstance(expr, Apply) or isinstance(declared, Number)

    def _is_truth(self, expr: Expr) -> bool:
        match expr:
            case Not(operand):
                return self._is_truth(operand)
            case Gate(_, operands):
                return expr.short_circuits or any(map(self._is_truth, operands))
            case Compare() | Const(bool()):
                return True
        return self._declared(expr) == Boolean()

    def _unary(self) -> Expr:
        start = self.next.span
        expr: Expr
        if self.accept("NOT"):
            expr = Not(operand := self._nested(self._unary))
            expr = _as_number(expr) if self._is_number(operand) else expr
        elif self.accept("+"):
            expr = self._nested(self._unary)
        elif self.accept("-"):
            operand = self._nested(self._unary)
            if isinstance(operand, Const) and is_number(operand.value):
                expr = Const(-operand.value, name=self._text_since(start))
            else:
                expr = Apply("negate", (_as_number(operand),))
        else:
            expr = self._primary()
        return replace(expr, span=self.since(start))

    # Operands

    def _primary(self) -> Expr:
        if self.next.kind in ("number", "time", "string"):
            return literal_of(self.take(), self.source)
        if self.accept("("):
            expr = self._binary()
            self._end(")", "')'")
            return expr
        start, name = self.next.span, str(self.next.value).upper()
        self._end("name", "a name, a literal or '('")
        if self.next.kind == "(" and (signature := signature_of(name)):
            call = self._call(name, signature, start)
            is_declared = _key(self._text_since(start)) in self._spellings
            return self._path(start) if is_declared else call
        while self.next.kind in _SELECTORS:
            if self.next.kind == "." and self._is_named_bit(start):
                return self._bit(start)
            if (selector := self.take().kind) == ".":
                self.expect("name", "the name of a member")
            elif selector != "^":
                self._skip_to_closing()
        return self._bit(start) if self.next.kind == "bit" else self._path(start)

    def _skip_to_closing(self) -> None:
        depth = 1
        while depth:
            if self.next.kind == "end":
                raise self.unexpected("a closing bracket")
            kind = self.take().kind
            depth += (kind in ("(", "[")) - (kind in (")", "]"))

    def _text_since(self, start: Span) -> str:
        return _spelling(self.consumed_since(start))

    def _is_named_bit(self, start: Span) -> bool:
        """Whether the `.` that comes next selects a bit by a constant, as in `word.READY`."""
        word, member = self._text_since(start), str(next(self.ahead(1)).value)
        declared = self._declared(Var(self._spellings.get(_key(word), word)))
        if self._spellings.get(_key(member)) in self._scope.constants:
            is_whole = _key(word) in self._whole_names or word.startswith("%")
            return isinstance(declared, Number) or (is_whole and not declared)
        # A number has no members. But a structure may be listed as a word, with its flags after it.
        is_listed = any(key.startswith(_key(f"{word}.{member}")) for key in self._spellings)
        return isinstance(declared, Number) and not is_listed

    def _bit(self, start: Span) -> Expr:
        """`word.7`, which is a variable of its own only if it is declared and the word is not."""
        word = replace(self._path(start), span=self.since(start))
        position = self._bit_position()
        if _key(self._text_since(start)) in self._spellings and not self._declared(word):
            return self._path(start)
        if not (position.isdigit() and len(position) <= 2 and int(position) < 64):
            raise self.source.error(self.since(start), "type", f"no type has a bit {position}")
        masked = Apply("&", (word, Const(1 << int(position))), "bit", span=self.since(start))
        return Compare("!=", masked, Const(0))

    def _bit_position(self) -> str:
        """The number in `.7` or `.%X7`, or that of the constant in `.READY`, which is consumed."""
        if token := self.accept("bit"):
            return str(token.value).upper().lstrip(".%X")
        start = next(self.ahead(1)).span
        while self.accept("."):
            self.expect("name", "the number of a bit")
        name = self._text_since(start)
        if not (constant := self._scope.constants.get(self._spellings.get(_key(name), ""))):
            message = f"'{name}' selects a bit of a number, and is no declared constant"
            hint = f"give its position, as in --var '{name} = 3'"
            raise self.source.error(self.since(start), "unknown-name", message, hint)
        return str(try_evaluate(constant, {}))

    def _path(self, start: Span) -> Expr:
        """The constant or variable that the text since `start` names."""
        tokens = self.consumed_since(start)
        text = name = _spelling(tokens)
        if text not in self._scope.types and text not in self._scope.constants:
            name = self._name(text)
        if name not in self._scope.types:
            if name in self._scope.constants:
                return self._scope.constants[name]
            if name.upper() in ("TRUE", "FALSE"):
                return Const(name.upper() == "TRUE", name=name.upper())
            if name.upper() == "NULL":
                return Const("NULL", bare=True)
        return Var(name, tuple(map(Var, self._depends_on(tokens, name))) or None)

    def _name(self, text: str) -> str:
        """The name as it is declared, or else as it was first written."""
        key = _key(text)
        value = (
            self._spellings.get(key.rpartition(".")[2]) if _TYPED_VALUE.fullmatch(text) else None
        )
        if declared := self._spellings.get(key) or (value in self._scope.constants and value):
            return declared
        return self._scope.spellings.setdefault(key, text.strip("`").removeprefix("#"))

    def _depends_on(self, tokens: list[Token], name: str) -> list[str]:
        """The names in a path's brackets, and any memory that it may share with another path."""
        opened = [*dropwhile(lambda token: token.kind not in ("(", "["), tokens)]
        inner = [
            self._name(str(token.value))
            for token, following in pairwise(opened)
            if token.kind == "name" and following.kind != ":="
        ]
        names = [inside for inside in inner if inside not in self._scope.constants]
        if names and "[" in name:  # `a[i]` and `a[j]` may be one element.
            names.append(re.sub(r"\[.*\]", "[]", name))
        return [*names, *self._areas_with_words & {name[:2].upper()}]

    # Standard functions

    def _call(self, name: str, signature: StSignature, start: Span) -> Expr:
        arguments = self._arguments(name, signature, start)
        first, span = arguments[0], self.since(start)
        if name == "SEL":
            return Conditional(first, arguments[2], arguments[1])
        if not (conversion := conversion_named(name)):
            call = StandardCall(name, self._text_since(start))
            return Apply(signature.operator, tuple(map(_as_number, arguments)), call)
        is_of_truth = name.startswith("BOOL_") or (not conversion.source and self._is_truth(first))
        if not conversion.target:
            return first if is_of_truth else Compare("!=", _as_number(first), Const(0))
        number = (
            Apply("number", (Not(Not(first)),), span=span) if is_of_truth else _as_number(first)
        )
        return Apply("convert", (number,), conversion)

    def _arguments(self, name: str, signature: StSignature, start: Span) -> list[Expr]:
        """The arguments in the order of the parameters, which the call may give by name."""
        given: list[tuple[str | None, Expr]] = []
        while self.accept("," if given else "("):
            formal = None
            if next(self.ahead(1)).kind == ":=":
                formal = str(self.take().value).upper()
                self.take()
            given.append((formal, self._nested(self._binary)))
        self._end(")", "')'")
        wanted = signature.names(len(given))
        if len(given) != len(wanted):
            raise self._wrong_arguments(name, wanted, start)
        values = {formal or usual: e for (formal, e), usual in zip(given, wanted, strict=True)}
        if values.keys() != set(wanted):
            raise self._wrong_arguments(name, wanted, start)
        return [values[parameter] for parameter in wanted]

    def _wrong_arguments(self, name: str, wanted: list[str], start: Span) -> InputError:
        message = f"the arguments do not match {name}({', '.join(wanted)})"
        return self.source.error(self.since(start), "syntax", message)


def _as_number(expr: Expr) -> Expr:
    """The expression, with its outer `AND`, `OR`, `XOR` and `NOT` working on bits."""
    match expr:
        case Not(operand):
            return Apply("~", (_as_number(operand),), span=expr.span)
        case Gate(kind, (*earlier, last), short_circuits=False):
            left = replace(expr, operands=tuple(earlier)) if earlier[1:] else earlier[0]
            return Apply(_BITWISE[kind], (_as_number(left), _as_number(last)), span=expr.span)
    return expr
