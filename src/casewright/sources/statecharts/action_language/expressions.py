"""Parses one expression of a label: as C where it is C, and otherwise in the predicate syntax.

In the tree, an assignment is the operator `store`, and an element of an array is `index`.
"""

import math
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import cast

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, SourceText, Span
from casewright.core.expressions import Apply, Compare, Const, Expr, Var
from casewright.core.machine.c_parser import CParser, Scope, literal
from casewright.core.machine.numbers import (
    DEFAULT_TARGET,
    TARGETS,
    Conversion,
    MachineInteger,
    Target,
)
from casewright.core.operators import OperatorName
from casewright.core.syntax import parse, require_shallow, require_short
from casewright.core.syntax.c_operators import is_mask_name
from casewright.core.syntax.tokens import Token, fold_lookalikes
from casewright.core.types import Number
from casewright.core.values import is_number
from casewright.sources.statecharts.action_language.names import without_strings, words_in
from casewright.sources.statecharts.readers import labels

BIT_OPERATORS = ("&", "|", "^", "~", "<<", ">>")
LONE_EQUALS = re.compile(r"(?<![-+*/%&|^=!<>])=(?![=<>])(?=[^`]*(?:`[^`]*`[^`]*)*$)")
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
_WORDS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARGUMENT = r" ?((?:[^(),]|\([^()]*\))+)"
_REWRITES = [
    (re.compile(r"(?<![\w.])(?:std::|Math\.)(?=(?:min|max|abs)\()"), ""),
    (
        re.compile(rf"(?<![\w.])(?:constrain|std::clamp)\({_ARGUMENT},{_ARGUMENT},{_ARGUMENT}\)"),
        r"min(max(\1, \2), \3)",
    ),
    (re.compile(rf"(?<![\w.])bitRead\({_ARGUMENT},{_ARGUMENT}\)"), r"((\1) >> (\2) & 1)"),
    (re.compile(r"(?<![\w.])ARRAY_SIZE\(([\w.]+)\)"), r"(sizeof(\1) / sizeof(\1[0]))"),
    (re.compile(r"\b(?:this|self)(?:->|\.)|\b\w+::(?=\w+\b(?!\s*\())"), ""),
    (re.compile(r"\(\*(\w+)\)\."), r"\1."),
    (re.compile(r"\b(?:NULL|nullptr)\b"), "0"),
    (re.compile(r"(?<=[\w)\]])->(?=\w)|(?<=\w)::(?=\w)"), "."),
    (re.compile(r"(?<=[=!]=)="), ""),
    (re.compile(r"(?<![\w.])_BV\(([^()]+)\)"), r"(1 << (\1))"),
    (re.compile(r"(?<![\w.])BIT\(([^(),]+)\)"), r"(1UL << (\1))"),
    (re.compile(r"\b(?:True|False)\b"), lambda match: match[0].lower()),
    (re.compile(r"(?i)\b(?:is_?)?in\s*\((?![^()]*,)"), "IN_STATE("),
    (re.compile(r"(?<=\s)(eq|ne|lt|le|gt|ge)(?=\s)"), lambda match: _WORDS[match[0]]),
]
_SUFFIXES = re.compile(r"\b([0-9]+\.[0-9]*)[fF]\b|\b([0-9]+)[uUlL]+\b")
_CONNECTIVE = re.compile(r"&&|\|\||\s(?:and|or|AND|OR)\s")
_COMPOUND = {f"{sign}=": sign for sign in (*"+-*/%&|^", "<<", ">>")}
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=")
_NOT_C = re.compile(r"""["'`]|//|\b0[0-9]+\.|(?i:\b(?:and|or|not|xor|in)\b)""")
_CHARACTER = re.compile(r"'(?:[^'\\]|\\\w+|\\.)'")
_ADDED_CHARACTER = re.compile(rf"[-+] ?{_CHARACTER.pattern}|{_CHARACTER.pattern} ?[-+]")
_SIZE_OF = re.compile(r"sizeof[ (]+([\w.]+)((?:\[[^]]*\])*)[ )]*")
_ONLY_C = re.compile(r"(?<![&|])[&|](?![&|])|<<|>>|\^|\+\+|--|\?|\[\s*[^0-9\s]")


@dataclass(frozen=True, slots=True)
class LabelScope:
    """What is declared of the names in labels."""

    names: Scope = field(default_factory=lambda: Scope(TARGETS[DEFAULT_TARGET]))
    arrays: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The lengths of each array, whose elements are variables such as `buf[0]`."""
    assigned: Set[str] = frozenset()
    """The names that some action seems to assign."""
    numeric: Set[str] = frozenset()
    """The names that some guard compares by size, or that some action counts."""

    def is_number(self, name: str) -> bool:
        """Whether a name is a number by its declaration, or by its use in some label."""
        return name in self.numeric or isinstance(self.names.types.get(name), Number)


def normalised(text: str) -> str:
    """The text on one line, with the spellings of C++ and JavaScript turned into plainer ones."""
    parts = _QUOTED.split(fold_lookalikes(text))
    for pattern, replacement in _REWRITES:
        parts[::2] = [pattern.sub(replacement, part) for part in parts[::2]]  # type: ignore[call-overload]
    return labels.one_line("".join(parts))


def parse_expression(text: str, scope: LabelScope, *, assigns: bool = False) -> Expr | None:
    """The tree of a `normalised` text, or None if it is no formula.

    `=` compares, unless the text is a statement that `assigns`.
    """
    bare = without_strings(text)
    is_c = assigns or not is_in_words(text, scope) or _ONLY_C.search(bare)
    in_c = _as_c(text, scope, assigns) if is_c else None
    if assigns or (in_c and not _is_textbook(in_c, scope)):
        return in_c
    # The predicate syntax has no suffixes, so a guard that has some is read part by part.
    needs_c = _SUFFIXES.search(bare) and (in_c or _CONNECTIVE.search(bare))
    if not needs_c and (in_c or not re.search(r"\+\+|--(?!>)", bare)):
        with suppress(InputError):
            source = SourceText(_SUFFIXES.sub(r"\1\2", _expanded(text, scope.names.macros)))
            expr = parse(source, flags=None if in_c else frozenset())
            return exp.rewritten(expr, lambda node: _constant(node, scope))
    if is_c and not in_c:  # As in `(flags & 4) = 0`.
        in_c = _as_c(LONE_EQUALS.sub("==", text), scope, assigns)
    return in_c and exp.rewritten(in_c, _unchained)


def _expanded(text: str, macros: Mapping[str, str]) -> str:
    """The text with that of each macro in place of its name."""

    def expand(word: re.Match[str]) -> str:
        return _expanded(macros[word[0]], macros) if word[0] in macros else word[0]

    return re.sub(rf"{_QUOTED.pattern}|[\w.]+", expand, text) if macros else text


def _unchained(node: Expr) -> Expr | None:
    """The conjunction that a chain such as `'0' <= text[i] <= '9'` means."""
    if not (isinstance(node, Compare) and isinstance(first := node.left, Compare)):
        return None
    if {node.relation, first.relation} & {"=", "!="}:
        return None
    return exp.conjunction(_unchained(first) or first, replace(node, left=first.right))


def is_in_words(text: str, scope: LabelScope) -> bool:
    """Whether it has strings or words such as `and`. Beside a number or `+`, `'A'` is 65."""
    types = scope.names.types
    numbers = (isinstance(types.get(w), Number) or w in scope.arrays for w in words_in(text))
    if any(numbers) or _ADDED_CHARACTER.search(text):
        text = _CHARACTER.sub("0", text)
    return _NOT_C.search(text) is not None


def _as_c(text: str, scope: LabelScope, assigns: bool) -> Expr | None:
    if re.search(r"[\w)] ?\*\* ?[0-9(]", text):  # It is a power, and no pointer.
        return None
    try:
        require_short(source := SourceText(text))
        parser = _LabelParser(source, scope, assigns)
        expr = parser.conditional()
        parser.end("end", "an operator")
        require_shallow(expr, source)
    except InputError:
        return None
    return _with_plain_literals(expr, scope.names.target)


def _constant(node: Expr, scope: LabelScope) -> Expr | None:
    value = scope.names.constants.get(node.name) if isinstance(node, Var) else None
    return value and _with_plain_literals(value, scope.names.target)


def _with_plain_literals(expr: Expr, target: Target) -> Expr:
    """The tree with each literal as one `Const`, typed unless it is an `int` or a `double`."""
    match expr := exp.with_children(
        expr, [_with_plain_literals(c, target) for c in exp.children(expr)]
    ):
        case Apply("convert", (Const(name=str()) as literal,), Conversion(kind, "{}")):
            return replace(
                literal, machine=None if kind in (target.signed_int, target.double) else kind
            )
        case Apply("negate", (Const(value) as literal,)) if is_number(value):
            if getattr(literal.machine, "signed", True):
                return replace(literal, value=-value, name=literal.name and f"-{literal.name}")
    return expr


def _is_textbook(expr: Expr, scope: LabelScope) -> bool:
    """Whether it has a chain such as `0 < x < 5`, or has `&`, `|` or `~` only between flags."""
    nodes = [*exp.walk(expr)]
    comparisons = [node for node in nodes if isinstance(node, Compare)]
    orders = [node for node in comparisons if node.relation not in ("=", "!=")]
    if any(node.left in orders for node in orders):
        return True
    bitwise = [node for node in nodes if isinstance(node, Apply) and node.name in BIT_OPERATORS]
    calculations = (n for n in nodes if isinstance(n, Compare | Apply) and n not in bitwise)
    values = {child for node in calculations for child in exp.children(node)}
    return bool(bitwise) and not any(
        node.name not in ("&", "|", "~") or node in values or _has_number(node, scope)
        for node in bitwise
    )


def _has_number(operation: Apply, scope: LabelScope) -> bool:
    """Whether an operand is a number by its form, its declaration or its name."""

    def is_evident(operand: Expr, *, is_second: bool) -> bool:
        if not isinstance(operand, Var):
            return (
                isinstance(operand, Const | Apply)
                and getattr(operand, "name", "") not in BIT_OPERATORS
            )
        name, is_masking = operand.name, is_second and operation.name == "&"
        is_constant = is_masking and len(name) > 1 and name.isupper() and not _is_upper(first)
        return scope.is_number(name) or is_mask_name(name) or is_constant

    first = operation.arguments[0]
    return any(
        is_evident(operand, is_second=operand is not first) for operand in operation.arguments
    )


def _is_upper(expr: Expr) -> bool:
    return isinstance(expr, Var) and expr.name.isupper()


class _LabelParser(CParser):
    """Parses C with its assignments, and with subscripts that are expressions."""

    def __init__(self, source: SourceText, scope: LabelScope, assigns: bool) -> None:
        super().__init__(source, scope.names)
        self._arrays, self._assigns = scope.arrays, assigns

    def _size(self) -> Expr:
        """`sizeof`, which here knows the declared arrays too."""
        size = super()._size()
        array = _SIZE_OF.fullmatch(size.name) if isinstance(size, Var) else None
        if not (array and (lengths := self._arrays.get(array[1]))):
            return size
        element = self._scope.types[array[1] + "[0]" * len(lengths)]
        if not (isinstance(element, Number) and element.machine):
            return size
        size_t = MachineInteger(self._scope.target.size_bits, signed=False)
        count = math.prod(lengths[array[2].count("[") :])
        return literal(count * element.machine.bits // 8, size_t, array[0])

    def conditional(self) -> Expr:
        target = super().conditional()
        if not (self.next.kind in _COMPOUND or (self._assigns and self.next.kind == "=")):
            return target
        sign = self.take()
        return self._store(target, _COMPOUND.get(sign.kind), self._nested(self.conditional))

    def _store(
        self, target: Expr, sign: str | None, value: Expr, *, is_postfix: bool = False
    ) -> Expr:
        """The node for `target = value`; or with a `sign` such as `+`, for `target += value`."""
        if not (isinstance(target, Var) or (isinstance(target, Apply) and target.name == "index")):
            raise self.source.error(target.span, "syntax", "this cannot be assigned")
        return Apply("store", (target, value), (cast(OperatorName | None, sign), is_postfix))

    def _stepped(self, operand: Expr, sign: Token, start: Span, *, is_prefix: bool) -> Expr:
        return self._store(operand, sign.kind[0], Const(1), is_postfix=not is_prefix)

    def _assigned(self, variable: Var) -> Expr:
        """In a guard, `(c = getchar())` assigns only if it is then compared."""
        self.take()
        value = self._nested(self.conditional)
        if next(self.ahead(1)).kind not in _RELATIONS:
            raise self.unexpected("a comparison")
        return self._store(variable, None, value)

    def _postfix(self) -> Expr:
        position, name = self._position, ""
        while self.next.kind == "name":
            name += str(self.take().value)
            if not self.accept("."):
                break
            name += "."
        if name not in self._arrays or self.next.kind != "[":
            self._position = position
            return super()._postfix()
        indices = []
        for _ in self._arrays[name]:
            self.expect("[", "a subscript")
            indices.append(self._nested(self.conditional))
            self.end("]", "']'")
        return Apply("index", (*indices,), name)
