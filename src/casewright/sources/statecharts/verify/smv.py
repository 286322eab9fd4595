"""The rules and properties as a model for NuSMV."""

import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import refusal
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Member,
    Not,
    Var,
    names_in,
)
from casewright.core.printing import show
from casewright.core.types import Boolean, Number, Type
from casewright.core.values import Value
from casewright.solve.bdd import Set
from casewright.sources.statecharts.verify.formulas import Atom, Formula, goal_of, no
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.properties import Property
from casewright.sources.statecharts.verify.rules import Rule

_CASE = "case {} : {}; TRUE : {}; esac"
_GATES = {"and": "&", "or": "|", "xor": "xor", "implies": "->", "iff": "<->"}


def _comment(text: object) -> str:
    return "-- " + ascii(" ".join(str(text).split()))[1:-1]


class Smv:
    """Names have a prefix, so that none is reserved: `v_` for a variable and `c_` for a value."""

    def __init__(self, model: Model, properties: Sequence[Property]) -> None:
        self._model, self._rules = model, model.rules
        self.originals: dict[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._nodes: dict[Set, str] = {}
        self._defined: dict[str, str] = {}
        self.steps = [*model.relations]
        """By the value of the input `step`."""
        self.text = "\n".join(self._lines(properties)) + "\n"

    def _name(self, prefix: str, text: str) -> str:
        if (prefix, text) not in self._names:
            name = prefix + re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
            while name in self.originals:
                name += f"_{len(self.originals)}"
            self._names[prefix, text], self.originals[name] = name, text
        return self._names[prefix, text]

    def _value(self, value: Value) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str):
            return self._name("c_", "none" * (value == "-") + value)
        if not isinstance(value, int):
            raise _inexpressible(str(value))
        return str(value)

    def _type(self, name: str, declared: Type) -> str:
        if isinstance(declared, Boolean):
            return "boolean"
        values = [*map(self._value, self._model.encoding.values[name])]
        if isinstance(declared, Number) and declared.spacing == 1:
            return f"{values[0]}..{values[-1]}"
        return "{" + ", ".join(values) + "}"

    def _expr(self, expr: Expr) -> str:
        match expr:
            case Const(value):
                return self._value(value)
            case Var(name):
                return self._name("v_" if name in self._rules.types else "", name)
            case Not(operand):
                return f"!{self._expr(operand)}"
            case Gate(kind, operands):
                return f"({f' {_GATES[kind]} '.join(map(self._expr, operands))})"
            case Compare(relation, left, right):
                return f"({self._expr(left)} {relation} {self._expr(right)})"
            case Member(element, options):
                return self._expr(
                    Gate("or", (*(Compare("=", element, option) for option in options),))
                )
            case Conditional(test, then, otherwise):
                return _CASE.format(*map(self._expr, (test, then, otherwise)))
            case Defined(Apply("store", (operand,), declared)):
                return self._fits(self._expr(operand), declared)
            case Apply("store", (operand,)):
                return self._expr(operand)
            case Apply("%", (left, Const(int(size)))) if size > 0:
                return f"(({self._expr(left)} mod {size} + {size}) mod {size})"
            case Apply("+" | "-" | "*" as sign, (left, right)):
                return f"({self._expr(left)} {sign} {self._expr(right)})"
            case Apply("negate", (operand,)):
                return f"(0 - {self._expr(operand)})"
            case Apply("abs", (operand,)):
                return self._expr(Apply("max", (operand, Apply("negate", (operand,)))))
            case Apply("min" | "max" as which, (first, *others)) if others:
                rest = Apply(which, (*others,)) if others[1:] else others[0]
                test = Compare("<" if which == "min" else ">", first, rest)
                return self._expr(Conditional(test, first, rest))
        raise _inexpressible(show(expr))

    def _fits(self, value: str, declared: Type) -> str:
        if isinstance(declared, Boolean):
            return "TRUE"
        if isinstance(declared, Number) and declared.spacing == 1:
            return f"({declared.low} <= {value} & {value} <= {declared.high})"
        name = next(name for name, each in self._rules.types.items() if each == declared)
        return f"({value} in {self._type(name, declared)})"

    def _states(self, states: Set) -> str:
        """Where coins have to be quantified away, as a chain of definitions."""
        space = self._model.space
        if not (branches := states.cofactors()):
            return self._value(states.valid())
        if states not in self._nodes:
            name = space.owners[level := space.level(states)]
            bit = space.levels[name][::-1].index(level)
            values = [v for at, v in enumerate(self._model.encoding.values[name]) if at >> bit & 1]
            high, low = map(self._states, branches)
            test = self._expr(Member(Var(name), (*map(Const, values),)))
            self._nodes[states] = f"node_{len(self._nodes)}"
            self._defined[self._nodes[states]] = _CASE.format(test, high, low)
        return self._nodes[states]

    def _able(self, rule: Rule) -> str:
        tosses = not self._rules.reads(rule.guard).isdisjoint(self._rules.coins)
        return self._states(self._model.able(rule)) if tosses else self._expr(rule.guard)

    def _formula(self, formula: Formula) -> str:
        if isinstance(formula, Atom):
            return self._expr(formula.predicate)
        if goal := goal_of(formula):
            return f"(EF {self._formula(goal)})"
        if goal := goal_of(no(formula)):
            return f"(AG {self._formula(no(goal))})"
        own = [*map(self._formula, formula.operands)]
        forms = {"not": "!{}", "EX": "(EX {})", "EG": "(EG {})", "EU": "E [{} U {}]"}
        return (
            f"({' & '.join(own)})"
            if formula.operator == "and"
            else forms[formula.operator].format(*own)
        )

    def _start(self) -> str:
        start = self._rules.start
        if self._rules.reads(start.guard, *start.updates.values()) or any(
            not isinstance(each, Const) for each in start.updates.values()
        ):
            return self._states(self._model.initial)
        equations = (Compare("=", Var(name), value) for name, value in start.updates.items())
        return "\n  & ".join(map(self._expr, equations)) or "TRUE"

    def _steps(self) -> Iterator[str]:
        model = self._model
        stable = " | ".join(self._able(rule) for duty in model.own for rule in duty.rules)
        yield "TRANS case"
        for at, rule in enumerate(self.steps):
            transition = next((each for each, _ in rule.takes), f"{rule.event} fires nothing")
            stays = rule is model.stay
            guard = f"!({stable or 'FALSE'})" if stays else self._expr(rule.guard)
            what = "stable" if stays else f"{rule.machine}: {transition}"
            yield f"  step = {at} : {guard}; {_comment(what)}"
        yield from ("  TRUE : FALSE;", "esac")
        for name in self._rules.start.updates:
            own = self._expr(Var(name))
            writes = ((at, e.updates[name]) for at, e in enumerate(self.steps) if name in e.updates)
            cases = (f"  step = {at} : {self._expr(value)};" for at, value in writes)
            yield from (f"TRANS next({own}) = case", *cases, f"  TRUE : {own};", "esac")
        numbers = {rule: at for at, rule in enumerate(self.steps)}
        if model.duties:  # With an input in a constraint, NuSMV can print a loop that is not fair.
            yield from (f"VAR taken : 0..{len(self.steps)};", f"INIT taken = {len(self.steps)}")
            yield "TRANS next(taken) = step"
        for duty in model.duties:
            taken = ", ".join(str(numbers[rule]) for rule in duty.rules)
            able = " | ".join(map(self._able, duty.rules))
            whose = _comment(duty.event or duty.machine)
            yield f"FAIRNESS taken in {{{taken}}} | !({able}) {whose}"

    def _lines(self, properties: Sequence[Property]) -> Iterator[str]:
        rules = self._rules
        yield from ("MODULE main", "IVAR", f"  step : 0..{len(self.steps)};")
        yield from (f"  {self._expr(Var(name))} : boolean;" for name in rules.coins)
        yield "VAR"
        for name in self._model.space.levels:
            declared = self._type(name, rules.types[name])
            yield f"  {self._expr(Var(name))} : {declared}; {_comment(name)}"
        body = [f"INIT {self._start()}", *self._steps()]
        for each in properties:
            note = "it holds if this is false: " * each.wanted
            body += [_comment(note + each.source.text), f"SPEC {self._formula(no(each.shown))}"]
        needed = {
            *names_in(*(e for rule in self.steps for e in (rule.guard, *rule.updates.values())))
        }
        for name, expr in reversed(rules.definitions.items()):
            if name in needed:
                needed.update(names_in(expr))
                self._defined[self._expr(Var(name))] = self._expr(expr)
        yield from ["DEFINE"] * bool(self._defined)
        yield from (f"  {name} := {text};" for name, text in reversed(self._defined.items()))
        constants = [name for (prefix, _), name in self._names.items() if prefix == "c_"]
        yield from [f"CONSTANTS {', '.join(constants)};"] * bool(constants)
        yield from body

    def read(self, name: str, text: str) -> Value:
        """A value of a variable, as NuSMV prints it."""
        return next(e for e in self._model.encoding.values[name] if self._value(e) == text)


def _inexpressible(what: str) -> Exception:
    message = f"`{what}` cannot be written for NuSMV"
    return refusal(
        "unsupported",
        message,
        hint="use whole numbers, no / and % only by a positive constant; or the built-in engine",
    )
