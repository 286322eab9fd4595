"""The rules and properties as a model in the input language of NuSMV."""

import re
from collections.abc import Iterator, Sequence
from typing import assert_never

from casewright.core import expressions as exp
from casewright.core.diagnostics import refusal
from casewright.core.printing import show
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Value
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.verify.ctl import CtlAtom, CtlFormula, ef_goal, not_
from casewright.sources.statecharts.verify.properties import Property
from casewright.sources.statecharts.verify.rules import StepRule
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

_CASE = "case {} : {}; TRUE : {}; esac"
_GATES = {"and": "&", "or": "|", "xor": "xor", "implies": "->", "iff": "<->"}


def _comment(text: object) -> str:
    return "-- " + ascii(" ".join(str(text).split()))[1:-1]


class SmvModel:
    """The model's text. Variables start with `v_` and values with `c_`, so none is reserved."""

    def __init__(self, model: SymbolicModel, properties: Sequence[Property]) -> None:
        self._model, self._rules = model, model.rules
        self.originals: dict[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._nodes: dict[StateSet, str] = {}
        self._defined: dict[str, str] = {}
        self.steps = [*model.relations]
        """The rules, indexed by the value of the input `step`."""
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

    def _type(self, name: str, declared: ClosedScalar) -> str:
        if isinstance(declared, Boolean):
            return "boolean"
        values = [*map(self._value, self._model.encoding.values[name])]
        if isinstance(declared, Number) and declared.spacing == 1:
            return f"{values[0]}..{values[-1]}"
        return "{" + ", ".join(values) + "}"

    def _expr(self, expr: exp.Expr) -> str:
        match expr:
            case exp.Const(value):
                return self._value(value)
            case exp.Var(name):
                return self._name("v_" if name in self._rules.types else "", name)
            case exp.Not(operand):
                return f"!{self._expr(operand)}"
            case exp.Gate(kind, operands):
                return f"({f' {_GATES[kind]} '.join(map(self._expr, operands))})"
            case exp.Compare(relation, left, right):
                return f"({self._expr(left)} {relation} {self._expr(right)})"
            case exp.Member(element, options):
                tests = (exp.Compare("=", element, option) for option in options)
                return self._expr(exp.Gate("or", (*tests,)))
            case exp.Conditional(test, then, otherwise):
                return _CASE.format(*map(self._expr, (test, then, otherwise)))
            case exp.Defined(exp.Apply("store", (operand,), declared)):
                return self._fits(self._expr(operand), declared)
            case exp.Apply("store", (operand,)):
                return self._expr(operand)
            case exp.Apply("%", (left, exp.Const(int(size)))) if size > 0:
                return f"(({self._expr(left)} mod {size} + {size}) mod {size})"
            case exp.Apply("+" | "-" | "*" as sign, (left, right)):
                return f"({self._expr(left)} {sign} {self._expr(right)})"
            case exp.Apply("negate", (operand,)):
                return f"(0 - {self._expr(operand)})"
            case exp.Apply("abs", (operand,)):
                return self._expr(exp.Apply("max", (operand, exp.Apply("negate", (operand,)))))
            case exp.Apply("min" | "max" as which, (first, *others)) if others:
                rest = exp.Apply(which, (*others,)) if others[1:] else others[0]
                test = exp.Compare("<" if which == "min" else ">", first, rest)
                return self._expr(exp.Conditional(test, first, rest))
        raise _inexpressible(show(expr))

    def _fits(self, value: str, declared: ClosedScalar) -> str:
        match declared:
            case Boolean():
                return "TRUE"
            case Number() if declared.spacing == 1:
                return f"({declared.low} <= {value} & {value} <= {declared.high})"
            case Number() | Enumeration():
                name = next(name for name, other in self._rules.types.items() if other == declared)
                return f"({value} in {self._type(name, declared)})"
            case _:
                assert_never(declared)

    def _states(self, states: StateSet) -> str:
        """A set of states as a chain of definitions, where choices have to be quantified away."""
        space = self._model.space
        if not (branches := states.cofactors()):
            return self._value(states.valid())
        if states not in self._nodes:
            name = space.owners[level := space.level(states)]
            bit = space.levels[name][::-1].index(level)
            values = [v for i, v in enumerate(self._model.encoding.values[name]) if i >> bit & 1]
            high, low = map(self._states, branches)
            test = self._expr(exp.Member(exp.Var(name), (*map(exp.Const, values),)))
            self._nodes[states] = f"node_{len(self._nodes)}"
            self._defined[self._nodes[states]] = _CASE.format(test, high, low)
        return self._nodes[states]

    def _enabled(self, rule: StepRule) -> str:
        chooses = not self._rules.reads(rule.guard).isdisjoint(self._rules.choices)
        return self._states(self._model.enabled(rule)) if chooses else self._expr(rule.guard)

    def _formula(self, formula: CtlFormula) -> str:
        if isinstance(formula, CtlAtom):
            return self._expr(formula.predicate)
        if goal := ef_goal(formula):
            return f"(EF {self._formula(goal)})"
        if goal := ef_goal(not_(formula)):
            return f"(AG {self._formula(not_(goal))})"
        operands = [*map(self._formula, formula.operands)]
        forms = {"not": "!{}", "EX": "(EX {})", "EG": "(EG {})", "EU": "E [{} U {}]"}
        if formula.operator == "and":
            return f"({' & '.join(operands)})"
        return forms[formula.operator].format(*operands)

    def _start(self) -> str:
        start = self._rules.start
        is_constant = all(isinstance(value, exp.Const) for value in start.updates.values())
        if not is_constant or self._rules.reads(start.guard):
            return self._states(self._model.initial)
        equations = (
            exp.Compare("=", exp.Var(name), value) for name, value in start.updates.items()
        )
        return "\n  & ".join(map(self._expr, equations)) or "TRUE"

    def _steps(self) -> Iterator[str]:
        model = self._model
        stable = " | ".join(self._enabled(rule) for group in model.internal for rule in group.rules)
        yield "TRANS case"
        for i, rule in enumerate(self.steps):
            transition = next((taken for taken, _ in rule.takes), f"{rule.event} fires nothing")
            stays = rule is model.stutter
            guard = f"!({stable or 'FALSE'})" if stays else self._expr(rule.guard)
            what = "stable" if stays else f"{rule.machine}: {transition}"
            yield f"  step = {i} : {guard}; {_comment(what)}"
        yield from ("  TRUE : FALSE;", "esac")
        for name in self._rules.start.updates:
            variable = self._expr(exp.Var(name))
            writes = (pair for pair in enumerate(self.steps) if name in pair[1].updates)
            cases = (f"  step = {i} : {self._expr(rule.updates[name])};" for i, rule in writes)
            yield from (f"TRANS next({variable}) = case", *cases, f"  TRUE : {variable};", "esac")
        numbers = {rule: i for i, rule in enumerate(self.steps)}
        if model.fairness:  # With an input in a constraint, NuSMV can print an unfair loop.
            yield from (f"VAR taken : 0..{len(self.steps)};", f"INIT taken = {len(self.steps)}")
            yield "TRANS next(taken) = step"
        for group in model.fairness:
            taken = ", ".join(str(numbers[rule]) for rule in group.rules)
            able = " | ".join(map(self._enabled, group.rules))
            whose = _comment(group.event or group.machine)
            yield f"FAIRNESS taken in {{{taken}}} | !({able}) {whose}"

    def _lines(self, properties: Sequence[Property]) -> Iterator[str]:
        rules = self._rules
        yield from ("MODULE main", "IVAR", f"  step : 0..{len(self.steps)};")
        yield from (f"  {self._expr(exp.Var(name))} : boolean;" for name in rules.choices)
        yield "VAR"
        for name in self._model.space.levels:
            declared = self._type(name, rules.types[name])
            yield f"  {self._expr(exp.Var(name))} : {declared}; {_comment(name)}"
        body = [f"INIT {self._start()}", *self._steps()]
        for prop in properties:
            note = "it holds if this is false: " * prop.is_existential
            body += [_comment(note + prop.source.text), f"SPEC {self._formula(not_(prop.formula))}"]
        exprs = (expr for rule in self.steps for expr in (rule.guard, *rule.updates.values()))
        needed = {*exp.names_in(*exprs)}
        for name, expr in reversed(rules.definitions.items()):
            if name in needed:
                needed.update(exp.names_in(expr))
                self._defined[self._expr(exp.Var(name))] = self._expr(expr)
        yield from ["DEFINE"] * bool(self._defined)
        yield from (f"  {name} := {text};" for name, text in reversed(self._defined.items()))
        constants = [name for (prefix, _), name in self._names.items() if prefix == "c_"]
        yield from [f"CONSTANTS {', '.join(constants)};"] * bool(constants)
        yield from body

    def read(self, name: str, text: str) -> Value:
        """The value of a variable that NuSMV prints as `text`."""
        return next(v for v in self._model.encoding.values[name] if self._value(v) == text)


def _inexpressible(what: str) -> Exception:
    hint = "use whole numbers, no / and % only by a positive constant; or the built-in engine"
    return refusal("unsupported", f"`{what}` cannot be written for NuSMV", hint=hint)
