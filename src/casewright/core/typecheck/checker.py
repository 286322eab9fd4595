"""Resolves the names in a predicate to their declarations, and checks its types."""

from collections.abc import Mapping
from dataclasses import replace
from typing import assert_never

from casewright.core import limits
from casewright.core.diagnostics import InputError, SourceText, suggestion
from casewright.core.expressions import (
    Apply,
    Compare,
    Connective,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    SpecificationNode,
    Var,
    children,
    depth,
    walk_into_calls,
    with_children,
)
from casewright.core.operators import is_arithmetic
from casewright.core.printing import show
from casewright.core.syntax.parser import too_deep
from casewright.core.typecheck.inference import (
    NUMBERS,
    TEXTS,
    TRUTH_WORDS,
    Kind,
    kind_of_node,
    kind_of_type,
)
from casewright.core.typecheck.math_functions import checked_call, function_called, require_cheap
from casewright.core.types import Enumeration, Type
from casewright.core.values import Value, show_value


class Declarations:
    """The declared variables and sets. Letter case matters only where it tells two apart."""

    def __init__(self, types: Mapping[str, Type]) -> None:
        self.types = types
        self._spellings: dict[str, list[str]] = {}
        for name in types:
            self._spellings.setdefault(name.casefold(), []).append(name)
        enumerations = (type_ for type_ in types.values() if isinstance(type_, Enumeration))
        self._values = {value for enumeration in enumerations for value in enumeration.values}

    def spelling(self, name: str) -> str:
        """The name as declared, if that differs only in letter case; or else the name itself."""
        matches = self._spellings.get(name.casefold(), [])
        # In formulas `v` and `V` are two things, and `Door` may be a value beside `door`.
        respell = len(matches) == 1 and len(name) > 1 and name not in self._values
        return matches[0] if respell else name

    def resolve(self, expr: Expr, source: SourceText) -> Expr:
        """`expr` with names spelt as declared, named sets filled in, and known calls applied."""
        self._require_one_spelling(expr, source)
        resolved = self._resolve(expr, source)
        if depth(resolved) > limits.NESTING:
            raise too_deep(source, expr.span)
        require_cheap(resolved, source, self.types)
        return resolved

    def _require_one_spelling(self, expr: Expr, source: SourceText) -> None:
        """Refuse two spellings of a name: `timeout > TIMEOUT` compares two things, or is a slip."""
        written: dict[str, str] = {}
        for node in (node for node in walk_into_calls(expr) if isinstance(node, Var)):
            declared = self.spelling(node.name)
            if (first := written.setdefault(declared, node.name)) != node.name:
                message = f"'{first}' and '{node.name}' could be one variable or two"
                hint = f"declare each, or write '{declared}' for both"
                raise source.error(node.span, "ambiguous", message, hint)

    def _resolve(self, expr: Expr, source: SourceText) -> Expr:
        match expr:
            case Var(name, arguments):
                function = function_called(expr)
                if not function or self.spelling(name) in self.types:
                    return replace(expr, name=self.spelling(name))
                arguments = tuple(self._resolve(argument, source) for argument in arguments or ())
                return checked_call(Apply(function, arguments, span=expr.span), source, self.types)
            case Member(element, (), str(name)):
                among = self.types.get(self.spelling(name))
                if not isinstance(among, Enumeration):
                    hint = f"declare it, as in --var '{name}: {{A, B}}'"
                    message = f"'{name}' is not a declared set"
                    raise source.error(expr.span, "unknown-name", message, hint)
                options = [Const(v, isinstance(v, str), span=expr.span) for v in among.values]
                return with_children(expr, [self._resolve(element, source), *options])
        return with_children(expr, [self._resolve(child, source) for child in children(expr)])


def check(expr: Expr, source: SourceText, types: Mapping[str, Type]) -> Expr:
    """The well-typed form of a predicate. A name with no type must be an enumeration's value."""
    return _TypeChecker(source, types).expect(expr, (Kind.TRUTH,))


class _TypeChecker:
    def __init__(self, source: SourceText, types: Mapping[str, Type]) -> None:
        self._source, self._types = source, types

    def expect(self, expr: Expr, kinds: tuple[Kind, ...]) -> Expr:
        """The well-typed form of `expr`, which must be of one of these kinds."""
        checked = self._check(expr)
        if (kind := self._kind(checked)) in kinds:
            return checked
        if kinds == NUMBERS:
            wanted, hint = "a number", "only numbers can be ordered and calculated with"
        else:
            wanted, hint = Kind.TRUTH, "compare it with something"
            if "=>" in self._source.text:
                hint += "; '>=' is not written '=>'"
        message = f"'{show(checked)}' is {kind}, but {wanted} is needed here"
        raise self._source.error(expr.span, "type", message, hint)

    def _check(self, expr: Expr) -> Expr:
        match expr:
            case Not() | Gate():
                return with_children(expr, [self.expect(c, (Kind.TRUTH,)) for c in children(expr)])
            case Compare("=" | "!=", left, right):
                right = self._comparable(self._check(right), left := self._check(left))
                return self._equality(expr, self._comparable(left, right), right)
            case Compare() | Apply():
                return with_children(expr, [self.expect(c, NUMBERS) for c in children(expr)])
            case Member(element, options):
                element = self.expect(element, (*NUMBERS, *TEXTS))
                checked = [self._comparable(self._check(option), element) for option in options]
                for option in checked:
                    self._require_alike(element, option)
                return with_children(expr, [element, *checked])
            case _ if isinstance(expr, Const | Var | SpecificationNode):
                return expr
            case _:
                assert_never(expr)

    def _kind(self, expr: Expr) -> Kind:
        if isinstance(expr, Var) and expr.name in self._types:
            return kind_of_type(self._types[expr.name])
        if not (isinstance(expr, Apply) and is_arithmetic(name := expr.name)):
            return kind_of_node(expr)
        widest = Kind.REAL if Kind.REAL in map(self._kind, expr.arguments) else Kind.INTEGER
        match name:
            case "/" | "sqrt":
                return Kind.REAL
            case "+" | "-" | "*" | "%" | "negate" | "abs" | "min" | "max":
                return widest
            case "pow" | "floor" | "ceil" | "round":
                return widest
            case _:
                assert_never(name)

    def _comparable(self, expr: Expr, other: Expr) -> Expr:
        """`expr` as a value of the variable `other`, where it is written as one."""
        declared = self._types.get(other.name) if isinstance(other, Var) else None
        if declared is None or not isinstance(expr, Var | Const):
            return expr
        unknown = isinstance(expr, Var) and expr.name not in self._types
        word = expr.name if isinstance(expr, Var) else show_value(expr.value)
        if kind_of_type(declared) == Kind.TRUTH and (unknown or isinstance(expr, Const)):
            truth = {**TRUTH_WORDS, "1": True, "0": False}.get(word.lower())
            return expr if truth is None else Const(truth, span=expr.span)
        if isinstance(declared, Enumeration) and not declared.numeric:
            value = _value_named(word, declared)
            if isinstance(expr, Var) and not unknown and self._kind(expr) in TEXTS:
                if value is None:
                    return expr
                self._require_unambiguous(expr, other, declared)
            if value is not None:
                return Const(value, bare=word.isidentifier(), span=expr.span)
            if not declared.open and (unknown or isinstance(expr, Const)):
                message = f"'{word}' is not a value of {show(other)}"
                hint = suggestion(word, map(str, declared.values))
                raise self._source.error(expr.span, "unknown-name", message, hint)
        return Const(word, bare=True, span=expr.span) if unknown else expr

    def _require_unambiguous(self, name: Var, other: Expr, declared: Enumeration) -> None:
        """Refuse a name that is a variable and a value of `other`, if the two could be equal."""
        its_type = self._types[name.name]
        if not isinstance(its_type, Enumeration) or {*its_type.values} & {*declared.values}:
            message = f"'{name.name}' is a variable, and also a value of {show(other)}"
            hint = f'write "{name.name}" for the value, or rename the variable'
            raise self._source.error(name.span, "ambiguous", message, hint)

    def _equality(self, written: Compare, left: Expr, right: Expr) -> Expr:
        """The typed `=` or `!=`. Between two truth values that is `iff` or `xor`."""
        self._require_alike(left, right)
        flag_and_value = {type(left), type(right)} == {Var, Const}
        if self._kind(left) == Kind.TRUTH and not flag_and_value:
            kind: Connective = "iff" if written.relation == "=" else "xor"
            return Gate(kind, (left, right), span=written.span)
        return with_children(written, [left, right])

    def _require_alike(self, left: Expr, right: Expr) -> None:
        for side in (left, right):
            if isinstance(side, Var) and side.name not in self._types:
                raise self._unknown_name_error(side)
        kinds = self._kind(left), self._kind(right)
        if not any(set(kinds) <= set(family) for family in (NUMBERS, TEXTS, [Kind.TRUTH])):
            message = f"'{show(left)}' is {kinds[0]}, but '{show(right)}' is {kinds[1]}"
            hint = "only values of one type can be compared"
            raise self._source.error(right.span, "type", message, hint)

    def _unknown_name_error(self, name: Var) -> InputError:
        message = f"cannot tell what '{name.name}' is"
        hint = f"declare it, as in --var '{name.name}: bool'"
        return self._source.error(name.span, "unknown-name", message, hint)


def _value_named(word: str, declared: Enumeration) -> Value | None:
    """The value that `word` names: exactly, or in any letter case if the type is closed."""
    if word in declared.values:
        return word
    alike = [value for value in declared.values if str(value).casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 and not declared.open else None
