"""The names, types and expressions of some rules in the input language of NuSMV.

NuSMV lists the values of an integer, and has no bit operations on one. A model that has a wide
variable or such an operator is written with signed words, each as wide as its values need.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import assert_never, cast

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, refusal
from casewright.core.expressions import Apply, Compare, Conditional, Const, Expr, Var
from casewright.core.machine.numbers import MachineInteger
from casewright.core.printing import show
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Value, is_number
from casewright.solve.bdd_words import signed_width
from casewright.sources.statecharts.verify.encoding import Encoding
from casewright.sources.statecharts.verify.rules import RuleSet

CASE = "case {} : {}; TRUE : {}; esac"
_GATES = {"and": "&", "or": "|", "xor": "xor", "implies": "->", "iff": "<->"}
_SIGNS = {"+": "+", "-": "-", "*": "*", "&": "&", "|": "|", "^": "xor"}
_PASSING = ("store", "fit", "count", "choice", "spelt", "after", "require")
"""The operators whose value, if they have one, is that of their last operand."""
_OF_WORDS = ("convert", "quot", "crem", "&", "|", "^", "~", "<<", ">>")
_MOST_LISTED, _WIDEST, _FEW_DIVISORS = 256, 64, 16
_ZERO = Const(0)


class SmvExpressions:
    """Writes expressions. Variables start with `v_` and values with `c_`, so none is reserved."""

    def __init__(self, rules: RuleSet, encoding: Encoding, predicates: Iterable[Expr]) -> None:
        self._rules, self._encoding, self._ends = rules, encoding, cache(self._interval)
        self.originals: dict[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}
        self.shared: dict[str, str] = {}
        """The name of each part that is written once and used again."""
        self._numeric = {name for name, declared in rules.types.items() if _has_numbers(declared)}
        self._partial: set[str] = set()
        """The definitions that can lack a value. A step is blocked if what it stores does."""
        for name, expr in rules.definitions.items():
            self._numeric.update([name] if self._is_numeric(expr) else ())
            is_stored = isinstance(expr, Apply) and expr.name == "store"
            if not (name in rules.truths or is_stored or self._definedness(expr) == exp.TRUE):
                self._partial.add(name)
        is_wide = any(
            encoding.values[n].size > _MOST_LISTED for n in self._numeric & {*rules.types}
        )
        guards = (rule.guard for rule in rules.all)
        nodes = exp.walk(*rules.definitions.values(), *guards, *predicates)
        self.has_words = is_wide or any(map(_needs_words, nodes))

    def _name(self, prefix: str, text: str) -> str:
        if (prefix, text) not in self._names:
            name = prefix + re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
            while name in self.originals:
                name += f"_{len(self.originals)}"
            self._names[prefix, text], self.originals[name] = name, text
        return self._names[prefix, text]

    @property
    def constants(self) -> list[str]:
        return [name for (prefix, _), name in self._names.items() if prefix == "c_"]

    def value(self, value: Value) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str):
            return self._name("c_", "none" * (value == "-") + value)
        if not isinstance(value, int):
            raise _inexpressible(str(value))
        return str(value)

    def read(self, name: str, text: str) -> Value:
        """The value of a variable that NuSMV prints as `text`."""
        if word := re.fullmatch(r"(-?)0sd\d+_(\d+)", text):
            return int(word[1] + word[2])
        return next(value for value in self._encoding.values[name] if self.value(value) == text)

    def type_of(self, name: str) -> str:
        if isinstance(declared := self._rules.types[name], Boolean):
            return "boolean"
        if self.has_words and name in self._numeric:
            self.value(self._encoding.values[name][0])  # It refuses a real.
            return f"signed word[{self._width(Var(name))}]"
        values = [*map(self.value, self._encoding.values[name])]
        if isinstance(declared, Number) and declared.spacing == 1:
            return f"{values[0]}..{values[-1]}"
        return "{" + ", ".join(values) + "}"

    def invariant(self, name: str) -> str | None:
        """What keeps a variable to its values, where its type in NuSMV has more."""
        is_word = self.has_words and name in self._numeric
        return self.text(_holding(Var(name), self._rules.types[name])) if is_word else None

    def definitions(self, name: str) -> dict[str, str]:
        """The text of one of the rules' definitions, and if it needs one that of its condition."""
        expr, own = self._rules.definitions[name], self.text(Var(name))
        if name in self._rules.truths:
            return {own: self.truth(expr)}
        if name not in self._partial:
            return {own: self.assigned(name, expr)}
        condition = self.text(self._definedness(expr))
        return {own: self.assigned(name, expr), self.text(_has_value(name)): condition}

    def assigned(self, name: str, expr: Expr) -> str:
        """An expression in the type of the variable or definition that gets its value."""
        return self._at(expr, self._width(Var(name))) if name in self._numeric else self.text(expr)

    def truth(self, expr: Expr) -> str:
        """A predicate, which is false where it has no value."""
        return self.text(exp.conjunction(self._definedness(expr), expr))

    def text(self, expr: Expr) -> str:
        """An expression. Where it has no value, it has an arbitrary one."""
        match expr:
            case Const(value):
                return self.value(value)
            case Var(name):
                return self._name("v_" if name in self._rules.types else "", name)
            case exp.Not(operand):
                return f"!{self.text(operand)}"
            case exp.Gate(kind, operands):
                return f"({f' {_GATES[kind]} '.join(map(self.text, operands))})"
            case Compare(relation, left, right):
                width = self._width(left, right)
                return f"({self._at(left, width)} {relation} {self._at(right, width)})"
            case exp.Member(element, options):
                return self.text(exp.disjunction(*(Compare("=", element, o) for o in options)))
            case Conditional(_, kept, exp.UNDEFINED) | Conditional(_, exp.UNDEFINED, kept):
                return self._at(kept, self._width(expr))
            case Conditional(test, then, otherwise):
                branches = (self._at(branch, self._width(expr)) for branch in (then, otherwise))
                return CASE.format(self.text(test), *branches)
            case exp.Defined(operand):
                return self.text(self._definedness(operand))
            case Apply(name, (*_, operand)) if name in _PASSING:
                return self._at(operand, self._width(expr))
            case Apply():
                if plainer := _spelt_out(expr):
                    return self._at(plainer, self._width(expr))
                width = self._width(expr, *expr.arguments)
                return _resized(self._operation(expr, width), width, self._width(expr))
            case exp.Bound() | exp.Binding() | exp.Call():
                raise _inexpressible(show(expr))
            case _:
                assert_never(expr)

    def _operation(self, call: Apply, width: int) -> str:
        """An operation on numbers, at a width that holds its operands and its result."""
        match call:
            case Apply(name, (left, right)) if name in _SIGNS:
                return f"({self._at(left, width)} {_SIGNS[name]} {self._at(right, width)})"
            case Apply("%", (left, Const(int(size)))) if not self.has_words:
                return f"(({self.text(left)} mod {size} + {size}) mod {size})"
            case Apply("quot" | "crem" as name, (left, right)):
                return self._division(left, "/" if name == "quot" else "mod", right, width)
            case Apply("%", (left, right)):
                rest = Apply("crem", (left, right))
                if min(self._ends(left)[0], self._ends(right)[0]) >= 0:
                    return self._operation(rest, width)
                is_over = exp.Gate("xor", (Compare("<", rest, _ZERO), Compare("<", right, _ZERO)))
                test = exp.conjunction(Compare("!=", rest, _ZERO), is_over)
                return self._at(Conditional(test, Apply("+", (rest, right)), rest), width)
            case Apply("~", (operand,)):
                return f"(!{self._at(operand, width)})"
            case Apply("<<" | ">>" as sign, (number, count), most):
                low, high = self._ends(count)
                counts = range(max(low, 0), min(high, most) + 1) or [0]
                word = self._at(number, width)
                return self._by_value(
                    count, {n: f"({word} {sign} {min(n, width)})" for n in counts}
                )
            case Apply("convert", (operand,), to) if isinstance(to.type, MachineInteger):
                bits = to.type.bits
                low_bits = f"{self._at(operand, max(bits, width))}[{bits - 1}:0]"
                if to.type.signed or width <= bits:
                    return _resized(f"signed({low_bits})", bits, width)
                return f"signed(extend({low_bits}, {width - bits}))"
        raise _inexpressible(show(call))

    def _division(self, dividend: Expr, sign: str, divisor: Expr, width: int) -> str:
        """A quotient or remainder. NuSMV stops at a zero, even in a branch that is not taken."""
        word, (low, high) = self._at(dividend, width), self._ends(divisor)
        if high - low < _FEW_DIVISORS:
            sizes = [size for size in range(low, high + 1) if size] or [1]
            texts = {size: f"({word} {sign} {self._at(Const(size), width)})" for size in sizes}
            return self._by_value(divisor, texts)
        size, zero = self._at(divisor, width), self._at(_ZERO, width)
        return f"({word} {sign} ({size} | signed(extend(word1({size} = {zero}), {width - 1}))))"

    def _by_value(self, number: Expr, texts: dict[int, str]) -> str:
        """The text for the value that a number has; for any other value, the last."""
        *others, (_, last) = texts.items()
        tests = ((self.text(Compare("=", number, Const(value))), text) for value, text in others)
        cases = "".join(f"{test} : {text}; " for test, text in tests)
        return f"case {cases}TRUE : {last}; esac" if others else last

    # Widths

    def _is_numeric(self, expr: Expr) -> bool:
        match expr:
            case Const(value):
                return is_number(value)
            case Var(name):
                return name in self._numeric
            case Conditional(_, then, otherwise):
                branches = (b for b in (then, otherwise) if b != exp.UNDEFINED)
                return any(map(self._is_numeric, branches))
            case Apply(name, (*_, operand)) if name in _PASSING:
                return self._is_numeric(operand)
        return isinstance(expr, Apply)

    def _interval(self, expr: Expr) -> tuple[int, int]:
        number = self._encoding.number(expr)
        if number is None or number.denominator != 1:
            raise _inexpressible(show(exp.substituted(expr, self._rules.definitions)))
        return number.numerator.low, number.numerator.high

    def _width(self, *exprs: Expr) -> int:
        """The bits of a word that can hold each of the numbers; 0 for what is not a word."""
        numbers = filter(self._is_numeric, exprs) if self.has_words else ()
        width = max((signed_width(*self._ends(number)) for number in numbers), default=0)
        if width > _WIDEST:
            message = f"a number needs {width} bits with its sign, and NuSMV has {_WIDEST}"
            raise refusal("unsupported", message, hint="narrow the ranges")
        return width

    def _at(self, expr: Expr, width: int) -> str:
        """An expression as a word of this width, if it is one."""
        if not width:
            return self.text(expr)
        if isinstance(expr, Const):
            number = MachineInteger(width, signed=True).wrap(int(self.value(expr.value)))
            if number == -(1 << width - 1):
                return f"0sb{width}_{-number:b}"
            return f"0sd{width}_{number}" if number >= 0 else f"(-0sd{width}_{-number})"
        text = self.text(expr)
        if not text.isidentifier():
            text = self.shared.setdefault(text, f"part_{len(self.shared)}")
        return _resized(text, self._width(expr), width)

    # Definedness

    def _definedness(self, expr: Expr) -> Expr:
        """Where the expression has a value. It holds whatever stands in for missing values."""
        needs = [*map(self._definedness, exp.children(expr))]
        match expr:
            case Var(name):
                return _has_value(name) if name in self._partial else exp.TRUE
            case exp.Defined():
                return exp.TRUE
            case exp.Gate("implies", (premise, conclusion)):
                return self._definedness(exp.Gate("or", (exp.Not(premise), conclusion)))
            case exp.Gate("and" | "or" as kind, operands) if {*needs} != {exp.TRUE}:
                decisive = operands if kind == "or" else map(exp.Not, operands)
                return exp.disjunction(
                    exp.conjunction(*needs), *map(exp.conjunction, needs, decisive)
                )
            case Conditional(test) if {*needs[1:]} != {exp.TRUE}:
                return exp.conjunction(needs[0], Conditional(test, needs[1], needs[2]))
            case Apply():
                return exp.conjunction(*needs, _domain(expr))
        return exp.conjunction(*needs)


def _has_value(definition: str) -> Var:
    return Var(f"{definition} is defined")


def _has_numbers(declared: ClosedScalar) -> bool:
    return isinstance(declared, Number) or (isinstance(declared, Enumeration) and declared.numeric)


def _needs_words(node: Expr) -> bool:
    match node:
        case Apply("%", (_, Const(int(size)))):
            return size <= 0
        case Apply(name):
            return name in (*_OF_WORDS, "%")
    return False


def _resized(word: str, width: int, wanted: int) -> str:
    if wanted < width:
        return f"signed({word}[{wanted - 1}:0])"
    return f"extend({word}, {wanted - width})" if wanted > width else word


def _spelt_out(call: Apply) -> Expr | None:
    """The same in plainer terms, for an operator that NuSMV lacks."""
    match call:
        case Apply("undefined"):
            return _ZERO
        case Apply("negate", (operand,)):
            return Apply("-", (_ZERO, operand))
        case Apply("abs", (operand,)):
            return Apply("max", (operand, Apply("negate", (operand,))))
        case Apply("min" | "max" as which, (first, *others)) if others:
            rest = Apply(which, (*others,)) if others[1:] else others[0]
            return Conditional(Compare("<" if which == "min" else ">", first, rest), first, rest)
        case Apply("number", (truth,)):
            return Conditional(truth, Const(1), _ZERO)
        case Apply("code", (named,), Enumeration(values, _, codes)):
            result: Expr = Const(codes[-1])
            for value, code in zip(values[:-1], codes, strict=False):
                result = Conditional(Compare("=", named, Const(value)), Const(code), result)
            return result
    return None


def _domain(call: Apply) -> Expr:
    """Where an operator has a value, if its operands do."""
    match call:
        case Apply("undefined"):
            return exp.FALSE
        case Apply("require", (condition, _)):
            return condition
        case Apply("%" | "quot" | "crem", (_, divisor)):
            is_safe = isinstance(divisor, Const) and divisor.value
            return exp.TRUE if is_safe else Compare("!=", divisor, _ZERO)
        case Apply("fit", (number,), machine):
            return _holding(number, Number.of_machine(machine))
        case Apply("count", (number,), bits):
            return _holding(number, Number(True, 0, bits - 1))
        case Apply("store", (value,), declared):
            return _holding(value, declared)
    return exp.TRUE


def _holding(value: Expr, declared: ClosedScalar) -> Expr:
    """That a type has the value."""
    match declared:
        case Boolean():
            return exp.TRUE
        case Enumeration(values):
            return exp.Member(value, (*map(Const, values),))
        case Number():
            low, high = (Const(cast(int, end)) for end in (declared.low, declared.high))
            tests: list[Expr] = [Compare("<=", low, value), Compare("<=", value, high)]
            if declared.step:
                rest = Apply("%", (Apply("-", (value, low)), Const(declared.step)))
                tests.append(Compare("=", rest, _ZERO))
            return exp.conjunction(*tests)
        case _:
            assert_never(declared)


def _inexpressible(what: str) -> InputError:
    hint = "NuSMV has only whole numbers; use those, or the built-in engine"
    return refusal("unsupported", f"`{what}` cannot be written for NuSMV", hint=hint)
