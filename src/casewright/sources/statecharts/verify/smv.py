"""The rules and properties as a model in the input language of NuSMV."""

from collections.abc import Iterator, Sequence

from casewright.core import expressions as exp
from casewright.core.diagnostics import refusal
from casewright.core.units.durations import show_duration
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.verify.ctl import (
    CtlAtom,
    CtlFormula,
    ef_goal,
    not_,
    predicates_in,
)
from casewright.sources.statecharts.verify.properties import Property
from casewright.sources.statecharts.verify.smv_expressions import CASE, SmvExpressions
from casewright.sources.statecharts.verify.step_rules import StepRule
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.value_lists import Progression


def _comment(text: object) -> str:
    return "-- " + ascii(" ".join(str(text).split()))[1:-1]


class SmvModel:
    """The model's text, and what is needed to read NuSMV's answers."""

    def __init__(self, model: SymbolicModel, properties: Sequence[Property]) -> None:
        for prop in (prop for prop in properties if prop.timed):
            message = "a property with a duration cannot be written for NuSMV"
            raise refusal("unsupported", message, prop.source.place, "export it without this line")
        self._model, self._rules = model, model.rules
        predicates = (test for prop in properties for test in predicates_in(prop.formula))
        self.expressions = SmvExpressions(model.rules, model.encoding, predicates)
        self._expr, self._truth = self.expressions.text, self.expressions.truth
        self._nodes: dict[StateSet, str] = {}
        self._defined: dict[str, str] = {}
        self.steps = [*model.relations]
        """The rules, indexed by the value of the input `step`."""
        self.text = "\n".join(self._lines(properties)) + "\n"

    def _states(self, states: StateSet) -> str:
        """A set of states as a chain of definitions, where choices have to be quantified away."""
        space = self._model.space
        if not (branches := states.cofactors()):
            return self.expressions.value(states.valid())
        if states not in self._nodes:
            high, low = map(self._states, branches)
            test = self._expr(self._bit(space.level(states)))
            self._nodes[states] = f"node_{len(self._nodes)}"
            self._defined[self._nodes[states]] = CASE.format(test, high, low)
        return self._nodes[states]

    def _bit(self, level: int) -> exp.Expr:
        """That the bit at some level of the decision diagrams is set."""
        name = self._model.space.owners[level]
        place, values = (
            self._model.space.levels[name][::-1].index(level),
            self._model.encoding.values[name],
        )
        if not (self.expressions.has_words and isinstance(values, Progression)):
            having = (exp.Const(value) for i, value in enumerate(values) if i >> place & 1)
            return exp.Member(exp.Var(name), (*having,))
        weight = values.spacing * 2**place
        offset = exp.Apply("-", (exp.Var(name), exp.Const(values.first)))
        if values.spacing == 1:
            return exp.Compare("!=", exp.Apply("&", (offset, exp.Const(weight))), exp.Const(0))
        return exp.Compare(">=", exp.Apply("%", (offset, exp.Const(2 * weight))), exp.Const(weight))

    def _enabled(self, rule: StepRule) -> str:
        chooses = not self._rules.reads(rule.guard).isdisjoint(self._rules.choices)
        return self._states(self._model.enabled(rule)) if chooses else self._truth(rule.guard)

    def _formula(self, formula: CtlFormula) -> str:
        if isinstance(formula, CtlAtom):
            return self._truth(formula.predicate)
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
        if self._rules.waits:
            urgent = (r for r in self.steps if r.machine and self._rules.is_urgent(r))
            self._defined["may_wait"] = f"!({' | '.join(map(self._enabled, urgent)) or 'FALSE'})"
        yield "TRANS case"
        for i, rule in enumerate(self.steps):
            transition = next((taken for taken, _ in rule.takes), f"{rule.event} fires nothing")
            stays = rule is model.stutter
            guard = f"!({stable or 'FALSE'})" if stays else self._truth(rule.guard)
            what = "stable" if stays else f"{rule.machine}: {transition}"
            if rule.ticks:
                guard, what = f"may_wait & {guard}", show_duration(rule.ticks * self._rules.tick)
            yield f"  step = {i} : {guard}; {_comment(what)}"
        yield from ("  TRUE : FALSE;", "esac")
        for name in self._rules.start.updates:
            variable = self._expr(exp.Var(name))
            writes = (pair for pair in enumerate(self.steps) if name in pair[1].updates)
            values = (
                (i, self.expressions.assigned(name, rule.updates[name])) for i, rule in writes
            )
            cases = (f"  step = {i} : {value};" for i, value in values)
            yield from (f"TRANS next({variable}) = case", *cases, f"  TRUE : {variable};", "esac")
        numbers = {rule: i for i, rule in enumerate(self.steps)}
        if model.fairness:  # With an input in a constraint, NuSMV can print an unfair loop.
            yield from (f"VAR taken : 0..{len(self.steps)};", f"INIT taken = {len(self.steps)}")
            yield "TRANS next(taken) = step"
        if waits := [str(numbers[rule]) for rule in self._rules.waits if self._rules.has_timers]:
            yield f"FAIRNESS taken in {{{', '.join(waits)}}} -- time goes on"
        for group in model.machine_fairness:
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
            declared = self.expressions.type_of(name)
            yield f"  {self._expr(exp.Var(name))} : {declared}; {_comment(name)}"
        ranges = filter(None, map(self.expressions.invariant, rules.types))
        body = [*(f"INVAR {test}" for test in ranges), f"INIT {self._start()}", *self._steps()]
        for prop in properties:
            note = "it holds if this is false: " * prop.is_existential
            body += [_comment(note + prop.source.text), f"SPEC {self._formula(not_(prop.formula))}"]
        exprs = (expr for rule in self.steps for expr in (rule.guard, *rule.updates.values()))
        needed = {*exp.names_in(*exprs)}
        for name, expr in reversed(rules.definitions.items()):
            if name in needed:
                needed.update(exp.names_in(expr))
                self._defined |= self.expressions.definitions(name)
        self._defined |= {name: text for text, name in reversed(self.expressions.shared.items())}
        yield from ["DEFINE"] * bool(self._defined)
        yield from (f"  {name} := {text};" for name, text in reversed(self._defined.items()))
        constants = self.expressions.constants
        yield from [f"CONSTANTS {', '.join(constants)};"] * bool(constants)
        yield from body
