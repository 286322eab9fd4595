"""Writes a plain JavaScript expression as the text of a label, with nothing left to coercion."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from casewright.sources.statecharts.readers.scxml.constants import (
    EQUALITIES,
    compared,
    is_truthy,
    type_of,
)
from casewright.sources.statecharts.readers.scxml.javascript import (
    UNDEFINED,
    Constant,
    JsLiteral,
    Name,
    Node,
    Nothing,
    Operation,
    Unmodelled,
    path_of,
)

ANY = "any"
"""The kind of a value from outside, whose type follows from its use."""
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(8)
_ARITHMETIC = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "%": _PRODUCT}
_BUILT_IN = {"Array", "Boolean", "Date", "Infinity", "JSON", "Math", "NaN", "Number", "Object"}
_BUILT_IN |= {"String", "eval", "isFinite", "isNaN", "parseFloat", "parseInt", "this"}
SYSTEM_VARIABLES = ("_event", "_sessionid", "_name", "_ioprocessors", "_x")
EVENT_DATA = "_event.data"
_HIGHEST_POWER = 8


class Need(NamedTuple):
    """A condition without which a term does not have its value, and what to say if it is false."""

    condition: str
    why: str


class Term(NamedTuple):
    text: str
    kind: str
    """`number`, `boolean`, `string` or `ANY`."""
    level: int = _ATOM
    needs: tuple[Need, ...] = ()
    is_rounded: bool = False
    """Whether a double may hold only the number nearest to it, as for 0.1 or `n / 3`."""

    def operand(self, level: int) -> str:
        """The text, in brackets unless it binds at least as tightly as `level`."""
        return self.text if self.level >= level else f"({self.text})"


@dataclass(slots=True)
class DataVariable:
    """A variable of the data model, and what is known of the values that it is given."""

    name: str
    """As labels write it."""
    first: Node = UNDEFINED
    """Its value before anything is assigned to it."""
    sources: list[Node] = field(default_factory=list)
    kind: str | None = ANY
    """None if its values are not all numbers, all truth values or all strings."""
    flag: str | None = None
    """If `first` is not of its kind, the hidden variable that says that it has been assigned."""
    is_rounded: bool = False


def literal_term(value: Constant) -> Term:
    match value:
        case bool():
            return Term(str(value).lower(), "boolean")
        case Fraction():
            digits = format(Decimal(value.numerator) / value.denominator, "f")
            level = _SUM if value < 0 else _ATOM
            return Term(digits, "number", level, is_rounded=value.denominator.bit_count() > 1)
        case str() if not {*value} & {*"\"'`\\"}:
            return Term(f'"{value}"', "string")
    raise Unmodelled("only numbers, truth values and plain strings are modelled")


@dataclass(frozen=True, slots=True)
class Translator:
    """Translates expressions, or raises `Unmodelled`."""

    variables: Mapping[str, DataVariable]
    states: Collection[str]
    has_host_names: bool
    """Whether a name that is not declared comes from the host, rather than perhaps failing."""
    divides_exactly: bool
    has_event_data: bool = False
    """Whether the event comes from outside, so that its data are inputs."""

    def condition(self, node: Node) -> Term:
        """The term for whether a value is truthy."""
        match node:
            case JsLiteral(value):
                return literal_term(is_truthy(value))
            case Operation("&&" | "||" as sign, (left, right)):
                return _connected(sign, self.condition(left), self.condition(right))
            case Name(name) if (variable := self.variables.get(name)) and variable.flag:
                if isinstance(variable.first, JsLiteral) and not is_truthy(variable.first.value):
                    return _truth(self.value(node))._replace(needs=())  # Its stand-in is falsy too.
        return _truth(self.value(node))

    def value(self, node: Node) -> Term:
        match node:
            case JsLiteral(value):
                return literal_term(value)
            case Name() | Operation("."):
                return self._read(node)
            case Operation("()", (function, *arguments)):
                return self._call(path_of(function) or "", arguments)
            case Operation("!", (operand,)):
                return _negated(self.condition(operand))
            case Operation("&&" | "||", operands):
                for operand in operands:
                    self._of_kind(operand, "boolean")
                return self.condition(node)
            case Operation("?", (test, then, otherwise)):
                return _choice(self.condition(test), self.value(then), self.value(otherwise))
            case Operation(sign, (left, right)) if sign in EQUALITIES:
                known = self._by_kind(sign, left, right) or self._by_kind(sign, right, left)
                return known or _equality(sign, self.value(left), self.value(right))
            case Operation("-" | "~" as sign, (operand,)):
                term = self._of_kind(operand, "number")
                return term._replace(text=sign + term.operand(_ATOM), kind="number", level=_SUM)
            case Operation(sign, (left, right)) if sign not in ("[]", "{}"):
                return self._arithmetic(sign, left, right)
        raise Unmodelled("only numbers, truth values and plain strings are modelled")

    def _of_kind(self, node: Node, kind: str) -> Term:
        if (term := self.value(node)).kind not in (kind, ANY):
            raise Unmodelled(f"a {term.kind} is used as a {kind}")
        return term

    def _read(self, node: Node) -> Term:
        if not (variable := self.variables.get(path := path_of(node) or "")):
            return Term(self.host_name(path), ANY)
        if not variable.kind:
            raise Unmodelled(f"`{path}` is not always a number, a truth value or a string")
        needs = [Need(variable.flag, f"`{path}` is read before it is set")] if variable.flag else []
        return Term(variable.name, variable.kind, _ATOM, (*needs,), variable.is_rounded)

    def host_name(self, path: str) -> str:
        """The name of an input or a function that the document leaves to its host."""
        root = path.partition(".")[0]
        variable = self.variables.get(root)
        if root == "" or root in _BUILT_IN or root in SYSTEM_VARIABLES:
            if not (self.has_event_data and f"{path}.".startswith(f"{EVENT_DATA}.")):
                raise Unmodelled(f"`{path or '[]'}` is beyond plain expressions")
        elif variable and (variable.sources or variable.first != UNDEFINED or variable.flag):
            raise Unmodelled(f"`{path}` is beyond plain expressions")
        elif not (variable or self.has_host_names):
            raise Unmodelled(f"`{root}` may raise error.execution; declare it with <data>")
        return path

    def _call(self, function: str, arguments: Sequence[Node]) -> Term:
        match function, arguments:
            case "In", [JsLiteral(str(state))]:
                is_state = state in self.states
                return Term(f"In('{state}')", "boolean") if is_state else literal_term(False)
            case "In", [Name(state)] if state in self.states and state not in self.variables:
                return self._call(function, [JsLiteral(state)])
            case "In", _:
                raise Unmodelled("the state in `In()` is not a constant")
            case "Math.pow", [base, JsLiteral(Fraction() as power)] if power in range(
                _HIGHEST_POWER
            ):
                product: Node = base if power else JsLiteral(Fraction(1))
                for _ in range(1, int(power)):
                    product = Operation("*", (product, base))
                return self._of_kind(product, "number")
            case "Math.min" | "Math.max", [Name() | JsLiteral() as a, b] | [
                b,
                Name() | JsLiteral() as a,
            ]:
                test = Operation("<" if function == "Math.min" else ">", (a, b))
                return self.value(Operation("?", (test, a, b)))
            case "Math.abs", [Name() as number]:
                return self._call("Math.max", [number, Operation("-", (number,))])
        if function.startswith(EVENT_DATA):
            raise Unmodelled(f"`{function}` is beyond plain expressions")
        name, terms = self.host_name(function), [*map(self.value, arguments)]
        needs = (need for term in terms for need in term.needs)
        return Term(f"{name}({', '.join(term.text for term in terms)})", ANY, needs=(*needs,))

    def _by_kind(self, sign: str, tested: Node, other: Node) -> Term | None:
        """The term for `typeof x == "…"` or `x == undefined`, which only asks whether x is set."""
        match tested, other:
            case Operation("typeof", (Name(name),)), JsLiteral(str(wanted)):
                variable = self._variable_of_one_kind(name)
                first = (
                    type_of(variable.first.value) if isinstance(variable.first, JsLiteral) else ""
                )
                if variable.kind == ANY and wanted != "undefined":
                    raise Unmodelled(f"the type of `{name}` is not known")
                before, after = (
                    compared(sign, kind or "", wanted) for kind in (first, variable.kind)
                )
            case Name(name), JsLiteral(Nothing() as nothing):
                variable = self._variable_of_one_kind(name)
                assert isinstance(variable.first, JsLiteral)
                before, after = compared(sign, variable.first.value, nothing), sign[0] == "!"
            case _:
                return None
        if not variable.flag or before == after:
            return literal_term(bool(after))
        is_set = Term(variable.flag, "boolean")
        return is_set if after else _negated(is_set)

    def _variable_of_one_kind(self, name: str) -> DataVariable:
        variable = self.variables.get(name)
        is_given = variable and (variable.flag or variable.first != UNDEFINED)
        if not (variable and is_given and variable.kind and isinstance(variable.first, JsLiteral)):
            raise Unmodelled(f"the type of `{name}` is not known")
        return variable

    def _arithmetic(self, sign: str, *operands: Node) -> Term:
        left, right = (self._of_kind(operand, "number") for operand in operands)
        needs = left.needs + right.needs
        if sign in ("/", "%"):
            if not self.divides_exactly:
                raise Unmodelled(f"`{sign}` is modelled only as in JavaScript")
            if not (isinstance(operands[1], JsLiteral) and operands[1].value):
                divisor = right.operand(_SUM)
                needs += (Need(f"{divisor} != 0", f"the divisor `{right.text}` is zero"),)
        if level := _ARITHMETIC.get(sign):
            if rounded := next((term for term in (left, right) if term.is_rounded), None):
                raise Unmodelled(f"JavaScript rounds `{rounded.text}`; calculate in whole numbers")
            text = f"{left.operand(level)} {sign} {right.operand(level + 1)}"
            is_exact = sign != "/" or _is_power_of_two(operands[1])
            return Term(text, "number", level, needs, is_rounded=not is_exact)
        if sign in ("<", "<=", ">", ">="):
            text = f"{left.operand(_SUM)} {sign} {right.operand(_SUM)}"
            return Term(text, "boolean", _COMPARISON, needs)
        return Term(
            f"({left.operand(_ATOM)} {sign} {right.operand(_ATOM)})", "number", _ATOM, needs
        )


def _is_power_of_two(node: Node) -> bool:
    value = node.value if isinstance(node, JsLiteral) else None
    return isinstance(value, Fraction) and value.numerator.bit_count() == 1


def _truth(term: Term) -> Term:
    if term.kind in ("boolean", ANY):
        return term._replace(kind="boolean")
    return _equality("!=", term, literal_term("" if term.kind == "string" else Fraction(0)))


def _negated(term: Term) -> Term:
    return Term(f"!{term.operand(_ATOM)}", "boolean", _NOT, term.needs)


def _only_if(test: Term, needs: Sequence[Need]) -> tuple[Need, ...]:
    """The needs of a term that is evaluated only where `test` holds."""
    return (*(Need(f"{_negated(test).text} || {need}", why) for need, why in needs),)


def _connected(sign: str, left: Term, right: Term) -> Term:
    level, goes_on = (_AND, left) if sign == "&&" else (_OR, _negated(left))
    text = f"{left.operand(level)} {sign} {right.operand(level)}"
    return Term(text, "boolean", level, left.needs + _only_if(goes_on, right.needs))


def _choice(test: Term, then: Term, otherwise: Term) -> Term:
    if len(kinds := {then.kind, otherwise.kind} - {ANY}) > 1:
        raise Unmodelled("the two values of `?:` have different types")
    needs = test.needs + _only_if(test, then.needs) + _only_if(_negated(test), otherwise.needs)
    text = f"{test.operand(_OR)} ? {then.operand(_OR)} : {otherwise.operand(_OR)}"
    return Term(
        text, next(iter(kinds), ANY), _CHOICE, needs, then.is_rounded or otherwise.is_rounded
    )


def _equality(sign: str, left: Term, right: Term) -> Term:
    needs = left.needs + right.needs
    if len({left.kind, right.kind} - {ANY}) > 1:
        if len(sign) < 3:
            raise Unmodelled(f"`{sign}` compares a {left.kind} with a {right.kind}")
        return literal_term(sign == "!==")._replace(needs=needs)
    text = f"{left.operand(_SUM)} {sign[:2]} {right.operand(_SUM)}"
    return Term(text, "boolean", _COMPARISON, needs)
