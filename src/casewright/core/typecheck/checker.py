"""Resolves the names in a predicate to their declarations, and checks its types."""

from collections.abc import Mapping, Sequence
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
from casewright.core.typecheck.named_values import ValueNames
from casewright.core.types import Enumeration, Type, named_values, values_named
from casewright.core.values import Value, is_number, show_value


class Declarations:
    """The declared names. Letter case matters only where it tells two apart."""

    def __init__(self, types: Mapping[str, Type], constants: Mapping[str, Const]) -> None:
        self.types, self.value_names = types, ValueNames(types, constants)
        self._spellings: dict[str, list[str]] = {}
        for name in (*types, *constants):
            self._spellings.setdefault(name.casefold(), []).append(name)
        enumerations = (type_ for type_ in types.values() if isinstance(type_, Enumeration))
        self._values = {value for enumeration in enumerations for value in enumeration.values}
        self._values |= {entry.name for type_ in types.values() for entry in named_values(type_)}

    def spelling(self, name: str) -> str:
        """The name as declared, if that differs only in letter case; or else the name itself."""
        matches = self._spellings.get(name.casefold(), [])
        # In formulas `v` and `V` are two things, and `Door` may be a value beside `door`.
        respell = len(matches) == 1 and len(name) > 1 and name not in self._values
        return matches[0] if respell else name

    def resolve(self, expr: Expr, source: SourceText) -> Expr:
        """`expr` with names spelt as declared, sets and values filled in, and calls applied."""
        nodes = [*walk_into_calls(expr)]
        if not all(map(self._is_resolved, nodes)):
            self._require_one_spelling(nodes, source)
            expr = self._resolve(expr, source)
        elif len(nodes) <= limits.NESTING and Apply not in map(type, nodes):
            return self.value_names.resolve(expr, source)
        resolved = self.value_names.resolve(expr, source)
        if depth(resolved) > limits.NESTING:
            raise too_deep(source, expr.span)
        require_cheap(resolved, source, self.types)
        return resolved

    def _is_resolved(self, node: Expr) -> bool:
        """Whether the node is no call, no named set, and no name in another letter case."""
        if isinstance(node, Var):
            return node.arguments is None and self.spelling(node.name) == node.name
        return not (isinstance(node, Member) and node.set_name)

    def _require_one_spelling(self, nodes: Sequence[Expr], source: SourceText) -> None:
        """Refuse two spellings of a name: `timeout > TIMEOUT` compares two things, or is a slip."""
        written: dict[str, str] = {}
        for node in (node for node in nodes if isinstance(node, Var)):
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
                    declared = self.spelling(name)
                    return expr if declared == name else replace(expr, name=declared)
                spelt = (self._resolve(argument, source) for argument in arguments or ())
                arguments = tuple(self.value_names.resolve(argument, source) for argument in spelt)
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
        checked = self._as_code(self._check(expr)) if kinds == NUMBERS else self._check(expr)
        if (kind := self._kind(checked)) in kinds:
            return checked
        if kinds == NUMBERS:
            wanted, hint = "a number", "only numbers can be ordered and calculated with"
            if kind == Kind.NAMED:
                hint += "; to order names, number them, as in {0=LOW, 1=HIGH}"
        else:
            wanted, hint = Kind.TRUTH, "compare it with something"
            if "=>" in self._source.text:
                hint += "; '>=' is not written '=>'"
        message = f"'{show(checked)}' is {kind}, but {wanted} is needed here"
        raise self._source.error(expr.span, "type", message, hint)

    def _check(self, expr: Expr) -> Expr:
        if isinstance(expr, (Var, Const)):
            return expr
        match expr:
            case Not() | Gate():
                return with_children(expr, [self.expect(c, (Kind.TRUTH,)) for c in children(expr)])
            case Compare() if expr.relation in ("=", "!="):
                right = self._comparable(self._check(expr.right), left := self._check(expr.left))
                return self._equality(expr, self._comparable(left, right), right)
            case Compare():
                left, right = self.expect(expr.left, NUMBERS), self.expect(expr.right, NUMBERS)
                return Compare(expr.relation, left, right, numeric=True, span=expr.span)
            case Apply("code"):
                return expr
            case Apply():
                return with_children(expr, [self.expect(c, NUMBERS) for c in children(expr)])
            case Member(element, options):
                element = self.expect(element, (*NUMBERS, *TEXTS))
                checked = [self._comparable(self._check(option), element) for option in options]
                if any(self._is_by_number(element, option) for option in checked):
                    element, *checked = (self._as_code(e, element) for e in (element, *checked))
                for option in checked:
                    self._require_alike(element, option)
                return with_children(expr, [element, *checked])
            case _ if isinstance(expr, SpecificationNode):
                return expr
            case _:
                assert_never(expr)

    def _numbered(self, expr: Expr) -> Enumeration | None:
        """The type of `expr`, if it is a variable whose values have numbers."""
        declared = self._types.get(expr.name) if isinstance(expr, Var) else None
        return declared if isinstance(declared, Enumeration) and declared.codes else None

    def _as_code(self, expr: Expr, owner: Expr | None = None) -> Expr:
        """The number of a numbered variable, or of a value of `owner`; otherwise `expr` itself."""
        if declared := self._numbered(expr):
            return Apply("code", (expr,), declared, span=expr.span)
        if isinstance(expr, Const) and owner and (declared := self._numbered(owner)):
            code = declared.code_of(expr.value)
            return expr if code is None else Const(code, name=show(expr), span=expr.span)
        return expr

    def _is_by_number(self, left: Expr, right: Expr) -> bool:
        """Whether an equality compares the numbers of values. Raises `InputError` if in doubt."""
        one, other = self._numbered(left), self._numbered(right)
        if not (one and other):
            return bool(one or other) and self._kind(right if one else left) in NUMBERS
        for name in (v for v in one.values if other.code_of(v) not in (None, one.code_of(v))):
            message = f"{show(left)} and {show(right)} give '{name}' different numbers"
            hint = f"compare each with its values, or write {show(left)} - {show(right)} = 0"
            raise self._source.error(right.span, "ambiguous", message, hint)
        return one != other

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
            if declared.codes and isinstance(expr, Const) and is_number(expr.value):
                by_code = dict(zip(declared.codes, declared.values, strict=True))
                if expr.value in by_code:
                    return Const(by_code[int(expr.value)], name=show(expr), span=expr.span)
            if declared.codes and isinstance(expr, Var) and self._kind(expr) in NUMBERS:
                return expr
            value = _value_named(word, declared)
            if isinstance(expr, Var) and not unknown and self._kind(expr) in TEXTS:
                if value is None:
                    return expr
                self._require_unambiguous(expr, other, declared)
            if value is not None:
                name = expr.name if isinstance(expr, Const) else None
                return Const(value, str(value).isidentifier(), name, span=expr.span)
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
        if self._is_by_number(left, right):
            left, right = self._as_code(left), self._as_code(right)
            return replace(written, left=left, right=right, numeric=True)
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
    alike = alike or [entry.name for entry in values_named(word, declared)]
    return alike[0] if len(alike) == 1 and not declared.open else None
