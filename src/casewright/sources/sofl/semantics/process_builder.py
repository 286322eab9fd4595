"""Builds a process: its inputs and their context, its outputs, and its scenarios."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casewright.core import expressions as exp
from casewright.core.components import linked_to
from casewright.core.definedness import holds
from casewright.core.diagnostics import InputError, Span
from casewright.core.printing import show
from casewright.core.types import Type, Variable
from casewright.model.decisions import Assumption, Decision
from casewright.model.processes import Process, Scenario, plain_name
from casewright.sources.sofl.semantics import ports, scenarios
from casewright.sources.sofl.semantics.applications import is_of_type
from casewright.sources.sofl.semantics.expressions import SoflExpressionChecker
from casewright.sources.sofl.semantics.finite_domains import confine_binders
from casewright.sources.sofl.semantics.invariants import StateInvariants
from casewright.sources.sofl.semantics.process_environment import Part, ProcessEnvironment
from casewright.sources.sofl.semantics.scenarios import DraftScenario
from casewright.sources.sofl.semantics.scopes import BrokenDeclaration, ModuleScope
from casewright.sources.sofl.semantics.type_invariants import type_invariant
from casewright.sources.sofl.semantics.type_lattice import ANY, INT, REAL, Typed, is_integral
from casewright.sources.sofl.syntax.tree import Routine, SoflDocument, SoflNode

_KEEPING_INTEGERS = ("+", "-", "*", "negate", "abs")


@dataclass(slots=True)
class ExtraDeclarations:
    """The types and assumptions that `--var` and `--assume` add to every process."""

    types: Mapping[str, Type]
    assumptions: Sequence[tuple[SoflDocument, SoflNode]]
    applied: set[int] = field(default_factory=set)
    """The positions of the assumptions that fitted some process."""


def assumption(expr: exp.Expr, *, shared: bool = True) -> Assumption:
    """The assumption that an expression holds, with its SOFL text."""
    return Assumption(f"`{show(expr, 'sofl')}`", holds(expr), shared)


class ProcessBuilder:
    """Type-checks the syntax tree of one process, and builds its `Process`."""

    def __init__(
        self,
        scope: ModuleScope,
        routine: Routine,
        invariants: Sequence[StateInvariants],
        extras: ExtraDeclarations,
    ) -> None:
        self._scope, self._routine, self._invariants = scope, routine, invariants
        self._extras = extras
        self._variables = ProcessEnvironment(scope, routine, extras.types)
        self._checker = SoflExpressionChecker(scope, self._variables)

    def _check_predicate(self, node: SoflNode, part: Part) -> exp.Expr:
        self._variables.part = part
        return self._checker.top_level(node).expr

    def process(self) -> Process:
        routine, variables = self._routine, self._variables
        pre = self._check_predicate(routine.pre, "pre") if routine.pre else exp.TRUE
        drafts, complete = self._draft_scenarios()
        drafts = [(self._without_locals(draft, span), span) for draft, span in drafts]
        stores, facts = self._linked_state()
        written = variables.written
        changed = [fact for fact in facts if not written.isdisjoint(exp.names_in(fact))]
        initial = {name: f"~{name}" for name in written}
        before = [replace(store, name=initial.get(name, name)) for name, store in stores.items()]
        if routine.name == "Init":  # It assumes nothing of the stores that it writes.
            facts = [fact for fact in facts if fact not in changed]
            parts = (part for draft, _ in drafts for side in draft.parts for part in side)
            needed = {*exp.names_in(pre, *parts), *stores}
            before = [store for store in before if store.name in needed]
        initially = {name: exp.Var(f"~{name}") for name in written}
        assumed = [exp.substituted(fact, initially) for fact in facts]
        inputs = (*variables.inputs.values(), *before)
        assumptions = (
            *ports.one_input_port([[item.name for item in port] for port in routine.inputs]),
            *(assumption(conjunct) for whole in assumed for conjunct in exp.conjuncts(whole)),
            *self._type_assumptions(inputs),
            *_congruences(variables.calls),
            *self._extra_assumptions(),
            *(assumption(conjunct, shared=False) for conjunct in exp.conjuncts(pre)),
        )
        final = (store for store in stores.values() if store.name in written)
        outputs, locals = (*variables.outputs.values(), *final), (*variables.locals.values(),)
        inferred = any(variable.inferred for variable in (*inputs, *outputs, *locals))
        informal = any(invariant.informal for invariant in self._invariants)
        signature = self._signature()
        return Process(
            name=routine.name,
            module=self._scope.module.name,
            decision=Decision(
                routine.name, signature, exp.TRUE, inputs, assumptions, notation="sofl"
            ),
            pre=pre,
            outputs=outputs,
            locals=locals,
            stores=(*stores,),
            linked=(*(name for name in stores if name not in variables.stores),),
            invariants=(*map(assumption, changed),),
            scenarios=tuple(self._scenario(n, *pair, outputs) for n, pair in enumerate(drafts, 1)),
            complete=complete,
            uncertain=variables.in_doubt or inferred or informal,
        )

    def _type_assumptions(self, inputs: Sequence[Variable]) -> Iterator[Assumption]:
        for variable in inputs:
            if (fact := self._type_invariants(variable)) != exp.TRUE:
                text = f"`{variable.name}` meets the invariants of its type"
                yield Assumption(text, holds(fact), True)

    def _signature(self) -> str:
        types = self._variables.plain_types
        inputs, outputs = (
            " | ".join(", ".join(f"{v.name}: {types[v.name]}" for v in port) for port in side)
            for side in (self._routine.inputs, self._routine.outputs)
        )
        return f"({inputs}) {outputs}".rstrip()

    def _draft_scenarios(self) -> tuple[list[tuple[DraftScenario, Span]], bool]:
        """The draft scenarios with their places, and whether they are meant to cover all inputs."""
        routine, variables = self._routine, self._variables
        drafts: list[tuple[DraftScenario, Span]] = []
        if routine.post:
            post = self._check_predicate(routine.post, "post")
            inferred = {name for name, local in variables.locals.items() if local.inferred}
            try:
                split = scenarios.split_post_condition(post, variables.results | inferred)
            except InputError as error:
                place = self._scope.document.place(routine.post.span)
                raise InputError(replace(error.diagnostic, place=place)) from None
            drafts += [(draft, _first_span(draft) or routine.post.span) for draft in split]
        for line in routine.fsf_lines:
            guard = line.guard and self._check_predicate(line.guard, "guard")
            defines = self._check_predicate(line.defines, "defines")
            if defines == exp.UNDEFINED and not guard:
                return drafts, False
            if guard:
                drafts.append((DraftScenario((*exp.conjuncts(guard),), (defines,)), line.span))
            else:
                earlier = (self._without_locals(*pair) for pair in drafts)
                drafts.append((scenarios.others_scenario(earlier, defines), line.span))
        return drafts or [(DraftScenario(), routine.span)], True

    def _without_locals(self, draft: DraftScenario, span: Span) -> DraftScenario:
        """The draft with no local in its guards. A guard holds if some value of the local does."""
        locals, guards = self._variables.locals, [*draft.guards]
        for guard in guards:
            match guard:
                case exp.Compare("=", exp.Var(name), value) if (
                    name in locals and name not in exp.names_in(value)
                ):
                    declared = locals[name].type
                    rest = replace(draft, guards=tuple(g for g in guards if g is not guard))
                    test = exp.conjuncts(self._type_test(value, declared))
                    rest = DraftScenario(guards=tuple(test)) & rest
                    stand_in = exp.Apply("as", (value,), declared)
                    return self._without_locals(rest.substituted({name: stand_in}), span)
        tied = [guard for guard in guards if not locals.keys().isdisjoint(exp.names_in(guard))]
        if not tied:
            return draft
        names = [name for name in exp.names_in(*tied) if name in locals]
        narrowed = (self._type_invariants(locals[name]) for name in names)
        fact = exp.substituted(
            exp.conjunction(*tied, *narrowed), {name: exp.Bound(name) for name in names}
        )
        binders, loose = confine_binders([exp.Binder(n, type=locals[n].type) for n in names], fact)
        if loose and exp.names_in(fact):
            message = f"a guard depends on the local '{loose[0].name}', and nothing confines it"
            hint = "give it an equation or bounds"
            raise self._scope.document.error(span, "unsupported", message, hint)
        guards = [guard for guard in guards if guard not in tied]
        guards += [] if loose else [exp.Binding("exists", (*binders,), fact)]
        return replace(draft, guards=(*guards,), defines=(*tied, *draft.defines))

    def _type_test(self, value: exp.Expr, declared: Type) -> exp.Expr:
        """The fact that a value is of a type, or TRUE where that goes without saying."""
        is_plain = declared == REAL or (declared == INT and not self._may_be_real(value))
        return exp.TRUE if is_plain else is_of_type(self._checker, Typed(value, ANY), declared).expr

    def _may_be_real(self, value: exp.Expr) -> bool:
        """Whether a value may be a fraction, which sums and products of integers cannot."""
        types = self._variables.plain_types
        leaves = (
            node
            for node in exp.walk(value)
            if not (isinstance(node, exp.Apply) and node.name in _KEEPING_INTEGERS)
        )
        return not all(
            (isinstance(leaf, exp.Const) and type(leaf.value) is int)
            or (isinstance(leaf, exp.Var) and is_integral(types[plain_name(leaf.name)]))
            for leaf in leaves
        )

    def _linked_state(self) -> tuple[dict[str, Variable], list[exp.Expr]]:
        """The stores that matter to the process, in declaration order, and their invariants."""
        variables, scope = self._variables, self._scope
        facts = [fact for invariant in self._invariants for fact in invariant.facts]
        facts = linked_to(variables.stores, facts, exp.names_in)
        names = {*variables.stores, *exp.names_in(*facts)}
        for name in sorted(names):
            if any(name in invariant.broken_stores for invariant in self._invariants):
                raise BrokenDeclaration(f"an invariant of '{name}'")
            if name in variables.declared and name not in variables.stores:
                message = f"'{name}' is also a store, which an invariant ties to this process"
                raise scope.document.error(self._routine.span, "duplicate", message, "rename one")
        types = {name: scope.store_type(name) for name in scope.names("stores") if name in names}
        stores = {name: Variable(name, declared) for name, declared in types.items() if declared}
        return variables.stores | stores, facts

    def _type_invariants(self, variable: Variable) -> exp.Expr:
        return type_invariant(exp.Var(variable.name), variable.type, self._scope)

    def _extra_assumptions(self) -> Iterator[Assumption]:
        """The assumptions of `--assume` that mention only what this process has."""
        variables, scope = self._variables, self._scope
        for index, (document, node) in enumerate(self._extras.assumptions):
            known = {*variables.inputs, *variables.stores, *scope.names("constants")}
            if self._routine.name == "Init":
                known -= variables.written  # They have no value yet.
            if _free_names(node, scope) <= known | scope.symbols():
                original, scope.document = scope.document, document
                try:
                    yield assumption(self._check_predicate(node, "pre"))
                finally:
                    scope.document = original
                self._extras.applied.add(index)

    def _scenario(
        self, number: int, draft: DraftScenario, span: Span, outputs: Sequence[Variable]
    ) -> Scenario:
        document, defines = self._scope.document, exp.conjunction(*draft.defines)
        names = [[output.name for output in port] for port in self._routine.outputs]
        types = self._variables.plain_types
        produced = ports.produced_outputs(names, defines, draft.constraints, outputs, types)
        if produced.several:
            message = f"scenario {number} of {self._routine.name} defines outputs of several ports"
            document.warn(span, "departure", message, "only one port is meant to be produced")
        narrowed = [self._type_invariants(Variable(*output)) for output in produced.types.items()]
        narrowed += map(self._type_invariants, self._variables.locals.values())
        return Scenario(
            number=number,
            guard=exp.conjunction(*draft.guards),
            defines=defines,
            types=produced.types,
            constraints=exp.conjunction(*draft.constraints, produced.constraint, *narrowed),
            origin=draft.origin,
            disjunctions=draft.disjunctions,
            place=document.place(span),
        )


def _congruences(calls: Mapping[str, tuple[Variable, Sequence[exp.Expr]]]) -> Iterator[Assumption]:
    """The assumptions that a function with no definition gives equal results for equal arguments.

    Calls whose types were guessed differently stay apart, since one of the guesses is wrong.
    """
    for (first, (f, xs)), (second, (g, ys)) in itertools.combinations(calls.items(), 2):
        if f == g and len(xs) == len(ys):
            same = (exp.Compare("=", x, y, numeric=False) for x, y in zip(xs, ys, strict=True))
            differ = exp.Compare("!=", exp.Var(first), exp.Var(second), numeric=False)
            breach = exp.conjunction(*same, differ)
            text = f"`{first}` and `{second}` agree if their arguments do"
            yield Assumption(text, exp.Not(holds(breach)), True)


def _free_names(node: SoflNode, scope: ModuleScope) -> set[str]:
    """The names that are not called, bound, or of types."""
    bound = {part.value for part in node.walk() if part.form in ("binder", "let")}
    called = {part.parts[0].value for part in node.walk() if part.form == "apply"}
    named = (part for part in node.walk() if part.form in ("name", "initial"))
    return {part.value for part in named if not scope.is_type(part)} - bound - called


def _first_span(draft: DraftScenario) -> Span | None:
    """The span of the first condition that is the scenario's own, as far as that can be told."""
    nodes = exp.walk(*(draft.defines or draft.guards))
    return next((node.span for node in nodes if node.span != (0, 0)), None)
