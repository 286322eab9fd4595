"""Encodes expressions for an SMT solver, with the meaning that `core.evaluate` gives them.

Variables are numbered and texts become integers, so nothing that a user wrote reaches the solver.
"""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from fractions import Fraction
from typing import Literal, NamedTuple, assert_never

from casewright.core.domains import every_value
from casewright.core.expressions import Apply, Compare, Const, Expr, Gate, Member, Not, Var
from casewright.core.types import Boolean, Enumeration, FiniteText, Number
from casewright.core.values import Numeric, Value, is_number
from casewright.solve.smt import z3_process


class NoValues(Enum):
    IMPOSSIBLE = auto()
    """Proved."""
    UNKNOWN = auto()
    """The time ran out, or the only values found are irrational."""


class _Term(NamedTuple):
    text: str
    sort: Literal["Bool", "Int", "Real"]

    def real(self) -> str:
        return f"(to_real {self.text})" if self.sort == "Int" else self.text


_CONNECTIVES = {"and": "and", "or": "or", "xor": "xor", "implies": "=>", "iff": "="}
_TO_INTEGER = {
    "floor": "(to_int a)",
    "ceil": "(- (to_int (- a)))",
    "round": "(ite (>= a 0.0) (to_int (+ a 0.5)) (- (to_int (- 0.5 a))))",
}


class Problem:
    """Some typed variables, about which many queries can be asked."""

    def __init__(self, types: Mapping[str, FiniteText]) -> None:
        self._types = types
        self._codes: dict[str, int] = {}
        self._encoded: dict[Expr, str] = {}
        self._variables: dict[str, _Term] = {}
        self._roots: dict[_Term, _Term] = {}
        self._preamble = "".join(self._declare(name, each) for name, each in types.items())

    def solve(
        self, constraints: Iterable[Expr], *, seconds: float, grid: Fraction | None = None
    ) -> dict[str, Value] | NoValues:
        """Values that meet `constraints`. With a `grid`, reals without a step are its multiples."""
        if seconds <= 0:
            return NoValues.UNKNOWN
        assertions = "".join(map(self._assertion, constraints))  # It may add to the preamble.
        script = self._preamble + assertions
        for name, each in self._types.items():
            if grid and isinstance(each, Number) and each.spacing is None:
                script += _on_grid(self._variables[name], 0, grid)
        terms = " ".join(term.text for term in self._variables.values())
        verdict, printed = z3_process.check(script, terms, seconds)
        if verdict != "sat" or "root-obj" in printed:
            return NoValues.IMPOSSIBLE if verdict == "unsat" else NoValues.UNKNOWN
        pairs = zip(self._types, read_values(printed), strict=True)
        return {name: self._decode(name, value) for name, value in pairs}

    def _declare(self, name: str, declared: FiniteText) -> str:
        symbol, facts = f"v{len(self._variables)}", ""
        match declared:
            case Boolean():
                term = _Term(symbol, "Bool")
            case Number(integral, low, high, step):
                term = _Term(symbol, "Int" if integral else "Real")
                for relation, end in ((">=", low), ("<=", high)):
                    if end is not None:
                        facts += f"(assert {_call(relation, [term, _number(end)]).text})"
                if step:
                    facts += _on_grid(term, declared.origin, step)
            case Enumeration(values):
                real = any(isinstance(value, Fraction) for value in values)
                term = _Term(symbol, "Real" if real else "Int")
                facts = f"(assert {_one_of(term, map(self._constant, values))})"
            case _:
                assert_never(declared)
        self._variables[name] = term
        return f"(declare-const {symbol} {term.sort}){facts}"

    def _decode(self, name: str, value: bool | Fraction) -> Value:
        match self._types[name]:
            case Number() as declared:
                return declared.cast(value)
            case Enumeration(values):
                return next(
                    v for v in values if (self._codes[v] if isinstance(v, str) else v) == value
                )
            case _:
                return value

    def _assertion(self, constraint: Expr) -> str:
        if (known := self._encoded.get(constraint)) is None:
            known = self._encoded[constraint] = f"(assert {self._term(constraint).text})"
        return known

    def _constant(self, value: Value) -> _Term:
        match value:
            case bool():
                return _Term("true" if value else "false", "Bool")
            case str():
                return _number(self._codes.setdefault(value, len(self._codes)))
            case _:
                assert is_number(value)
                return _number(value)

    def _term(self, expr: Expr) -> _Term:
        match expr:
            case Const(value):
                return self._constant(value)
            case Var(name):
                return self._variables[name]
            case Not(operand):
                return _call("not", [self._term(operand)])
            case Gate(kind, operands):
                return _call(_CONNECTIVES[kind], [self._term(operand) for operand in operands])
            case Compare(relation, left, right):
                sign = "distinct" if relation == "!=" else relation
                return _Term(_call(sign, [self._term(left), self._term(right)]).text, "Bool")
            case Member(element, options):
                return _Term(_one_of(self._term(element), map(self._term, options)), "Bool")
            case Apply("sqrt", (radicand,)):
                return self._root(self._term(radicand))
            case Apply("pow", (base, exponent)):
                return self._power(self._term(base), exponent)
            case Apply("round", (number, Const(int(places)))):
                scale = _number(Fraction(10) ** places)
                steps = _arithmetic("round", [_call("*", [self._term(number), scale])])
                return _arithmetic("/", [steps, scale])
            case Apply(function, arguments):
                return _arithmetic(function, [self._term(argument) for argument in arguments])
            case _:
                raise TypeError(f"{expr} is for `solve.structured`")

    def _root(self, radicand: _Term) -> _Term:
        """A new constant whose square is `radicand`, unless that is negative."""
        if radicand not in self._roots:
            root, square = f"root{len(self._roots)}", radicand.real()
            self._roots[radicand] = _Term(root, "Real")
            self._preamble += (
                f"(declare-const {root} Real)(assert (>= {root} 0.0))"
                f"(assert (=> (>= {square} 0.0) (= (* {root} {root}) {square})))"
            )
        return self._roots[radicand]

    def _power(self, base: _Term, exponent: Expr) -> _Term:
        """A product; or for a variable exponent, a choice among products."""

        def product(count: int) -> _Term:
            factors = _call("*", [_number(1), _number(1), *[base._replace(text="a")] * abs(count)])
            return factors if count >= 0 else _arithmetic("/", [_number(1), factors])

        match exponent:
            case Const(int(count)):
                counts = [count]
            case Var(name) if values := every_value(self._types[name]):
                counts = [value for value in values if isinstance(value, int)]
            case _:
                raise TypeError(f"{exponent} is no exponent")
        choice, *products = _alike([*map(product, counts)])
        for count, term in zip(counts[1:], products, strict=True):
            test = _call("=", [self._term(exponent), _number(count)])
            choice = term._replace(text=f"(ite {test.text} {term.text} {choice.text})")
        return choice._replace(text=f"(let ((a {base.text})) {choice.text})")


def numeral(number: Numeric) -> str:
    size = max(number, -number)
    text = str(size) if isinstance(size, int) else f"(/ {size.numerator}.0 {size.denominator}.0)"
    return f"(- {text})" if number < 0 else text


def _number(number: Numeric) -> _Term:
    return _Term(numeral(number), "Int" if isinstance(number, int) else "Real")


def _alike(terms: list[_Term]) -> list[_Term]:
    """The terms in one sort: integers become reals beside a real."""
    if any(term.sort == "Real" for term in terms):
        return [_Term(term.real(), "Real") for term in terms]
    return terms


def _call(function: str, arguments: list[_Term]) -> _Term:
    arguments = _alike(arguments)
    return _Term(
        f"({function} {' '.join(argument.text for argument in arguments)})", arguments[0].sort
    )


def _one_of(element: _Term, options: Iterable[_Term]) -> str:
    return f"(or false {' '.join(_call('=', [element, option]).text for option in options)})"


def _on_grid(variable: _Term, origin: Numeric, step: Numeric) -> str:
    steps = _Term(f"{variable.text}_steps", "Int")
    value = _call("+", [_number(origin), _call("*", [_number(step), steps])])
    return f"(declare-const {steps.text} Int)(assert {_call('=', [variable, value]).text})"


def _arithmetic(function: str, arguments: list[_Term]) -> _Term:
    first, *rest = arguments = _alike(arguments)

    def with_names(a: _Term, b: _Term, body: str) -> _Term:
        return _Term(f"(let ((a {a.text}) (b {b.text})) {body})", a.sort)

    match function:
        case "negate":
            return _call("-", arguments)
        case "/":
            return _Term(f"(/ {first.real()} {rest[0].real()})", "Real")
        case "%" if first.sort == "Int":  # The remainder takes the divisor's sign.
            return with_names(first, rest[0], "(ite (> b 0) (mod a b) (- (mod (- a) (- b))))")
        case "%":
            return with_names(first, rest[0], "(- a (* b (to_real (to_int (/ a b)))))")
        case "floor" | "ceil" | "round" if first.sort == "Int":
            return first
        case "floor" | "ceil" | "round":
            return _Term(f"(let ((a {first.text})) {_TO_INTEGER[function]})", "Int")
        case "min" | "max":
            for other in rest:
                first = with_names(
                    first, other, f"(ite ({'<' if function == 'min' else '>'} a b) a b)"
                )
            return first
        case _:
            return _call(function, arguments)


def read_values(printed: str) -> list[bool | Fraction]:
    """The values in `((v0 true) (v1 (- (/ 1.0 2.0))))`."""
    values: list[bool | Fraction] = []
    for entry in re.split(r"\(v\d+\s", printed)[1:]:
        if numbers := re.findall(r"[\d.]+", entry):
            size = Fraction(numbers[0]) / Fraction(numbers[1] if numbers[1:] else 1)
            values.append(-size if "-" in entry else size)
        else:
            values.append("true" in entry)
    return values
