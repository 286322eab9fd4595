"""Builds a process: its inputs and their context, its outputs, and its scenarios."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casewright.core.definedness import holds
from casewright.core.diagnostics import InputError, Span
from casewright.core.expressions import (
    TRUE,
    UNDEFINED,
    Apply,
    Binder,
    Binding,
    Bound,
    Compare,
    Const,
    Expr,
    Not,
    Operation,
    Var,
    conjunction,
    conjuncts,
    names_in,
    substituted,
    walk,
)
from casewright.core.printing import show
from casewright.core.types import Type, Variable
from casewright.model.decisions import Assumption, Decision
from casewright.model.processes import Process, Scenario, plain_name
from casewright.sources.sofl import ports, scenarios
from casewright.sources.sofl.finite_domains import confined
from casewright.sources.sofl.meaning.applications import is_of_type
from casewright.sources.sofl.meaning.expressions import Checker
from casewright.sources.sofl.meaning.invariants import StateInvariants, linked
from casewright.sources.sofl.meaning.lattice import ANY, INT, REAL, Typed, is_integral
from casewright.sources.sofl.meaning.narrowing import narrowing
from casewright.sources.sofl.meaning.scopes import Scope, Spoilt
from casewright.sources.sofl.meaning.variables import Part, Variables
from casewright.sources.sofl.scenarios import Branch
from casewright.sources.sofl.syntax.tree import Document, Node, Routine

_KEEPING_INTEGERS = ("+", "-", "*", "negate", "abs")


@dataclass(slots=True)
class Additions:
    """What the options add to every process."""

    types: Mapping[str, Type]
    assumptions: Sequence[tuple[Document, Node]]
    applied: set[int] = field(default_factory=set)
    """The positions of the assumptions that fitted some process."""


def assumption(expr: Expr, *, shared: bool = True) -> Assumption:
    return Assumption(f"`{show(expr, 'sofl')}`", holds(expr), shared)


class Builder:
    def __init__(
        self,
        scope: Scope,
        routine: Routine,
        invariants: Sequence[StateInvariants],
        additions: Additions,
    ) -> None:
        self._scope, self._routine, self._invariants = scope, routine, invariants
        self._additions = additions
        self._variables = Variables(scope, routine, additions.types)

    def _typed(self, node: Node, part: Part) -> Expr:
        self._variables.part = part
        return Checker(self._scope, self._variables).whole(node).expr

    def process(self) -> Process:
        routine, v = self._routine, self._variables
        pre = self._typed(routine.pre, "pre") if routine.pre else TRUE
        found, complete = self._branches()
        found = [(self._without_locals(branch, span), span) for branch, span in found]
        stores, facts = self._state()
        initial = {name: Var(f"~{name}") for name in v.written}
        changed = [fact for fact in facts if not v.written.isdisjoint(names_in(fact))]
        assumed = [
            substituted(fact, initial)
            for fact in facts
            if routine.name != "Init" or fact not in changed
        ]
        mentioned = names_in(
            pre, *(e for b, _ in found for e in (*b.guards, *b.defines, *b.besides))
        )
        before = [
            replace(each, name=f"~{n}") if n in v.written else each for n, each in stores.items()
        ]
        before = [
            e for e in before if routine.name != "Init" or e.name in mentioned or e.name in stores
        ]
        inputs = (*v.inputs.values(), *before)
        narrowed = {each.name: self._narrowing(each) for each in inputs}
        assumptions = [
            *ports.one_input_port([[item.name for item in port] for port in routine.inputs]),
            *(assumption(conjunct) for whole in assumed for conjunct in conjuncts(whole)),
            *(
                Assumption(f"`{name}` meets the invariants of its type", holds(fact), True)
                for name, fact in narrowed.items()
                if fact != TRUE
            ),
            *_congruences(v.calls),
            *self._added(),
            *(assumption(conjunct, shared=False) for conjunct in conjuncts(pre)),
        ]
        outputs = (*v.outputs.values(), *(each for n, each in stores.items() if n in v.written))
        everything = (*inputs, *outputs, *v.locals.values())
        return Process(
            name=routine.name,
            module=self._scope.module.name,
            decision=Decision(
                routine.name, self._signature(), TRUE, inputs, (*assumptions,), notation="sofl"
            ),
            pre=pre,
            outputs=outputs,
            locals=(*v.locals.values(),),
            stores=(*stores,),
            linked=(*(name for name in stores if name not in v.stores),),
            invariants=(*map(assumption, changed),),
            scenarios=(*(self._scenario(n, *each, outputs) for n, each in enumerate(found, 1)),),
            complete=complete,
            guessed=v.in_doubt
            or any(variable.inferred for variable in everything)
            or any(invariant.informal for invariant in self._invariants),
        )

    def _signature(self) -> str:
        inputs, outputs = (
            " | ".join(
                ", ".join(f"{item.name}: {self._variables.plain_types[item.name]}" for item in port)
                for port in side
            )
            for side in (self._routine.inputs, self._routine.outputs)
        )
        return f"({inputs}) {outputs}".rstrip()

    def _branches(self) -> tuple[list[tuple[Branch, Span]], bool]:
        routine, v, found = self._routine, self._variables, list[tuple[Branch, Span]]()
        if routine.post:
            post = self._typed(routine.post, "post")
            results = v.results | {name for name, local in v.locals.items() if local.inferred}
            try:
                split = scenarios.branches(post, results)
            except InputError as error:
                place = self._scope.document.place(routine.post.span)
                raise InputError(replace(error.diagnostic, place=place)) from None
            found += [(draft, _start(draft) or routine.post.span) for draft in split]
        for clause in routine.clauses:
            guard = clause.guard and self._typed(clause.guard, "guard")
            if (defines := self._typed(clause.defines, "defines")) == UNDEFINED and not guard:
                return found, False
            branch = (
                Branch((*conjuncts(guard),), (defines,))
                if guard
                else (scenarios.others((self._without_locals(*pair) for pair in found), defines))
            )
            found.append((branch, clause.span))
        return found or [(Branch(), routine.span)], True

    def _without_locals(self, branch: Branch, span: Span) -> Branch:
        """A guard that has a local variable holds if some value of it would do."""
        own, guards = self._variables.locals, [*branch.guards]
        for guard in guards:
            match guard:
                case Compare("=", Var(name), value) if name in own and name not in names_in(value):
                    declared = own[name].type
                    rest = replace(
                        branch, guards=(*(other for other in guards if other is not guard),)
                    )
                    rest = Branch(guards=(*conjuncts(self._fits(value, declared)),)) & rest
                    stand_in = Operation("as", (value,), declared)
                    return self._without_locals(rest.substituted({name: stand_in}), span)
        if not (tied := [guard for guard in guards if not own.keys().isdisjoint(names_in(guard))]):
            return branch
        names = [name for name in names_in(*tied) if name in own]
        narrowed = (self._narrowing(own[name]) for name in names)
        fact = substituted(conjunction(*tied, *narrowed), {name: Bound(name) for name in names})
        binders, loose = confined([Binder(name, type=own[name].type) for name in names], fact)
        if loose and names_in(fact):
            message = f"a guard depends on the local '{loose[0].name}', and nothing confines it"
            raise self._scope.document.error(
                span, "unsupported", message, "give it an equation or bounds"
            )
        guards = [guard for guard in guards if guard not in tied] + (
            [] if loose else [Binding("exists", (*binders,), fact)]
        )
        return replace(branch, guards=(*guards,), defines=(*tied, *branch.defines))

    def _fits(self, value: Expr, declared: Type) -> Expr:
        is_plain = declared == REAL or (declared == INT and not self._may_be_real(value))
        checker = Checker(self._scope, self._variables)
        return TRUE if is_plain else is_of_type(checker, Typed(value, ANY), declared).expr

    def _may_be_real(self, value: Expr) -> bool:
        """False for sums and products of integers, whose type goes without saying."""
        types = self._variables.plain_types
        leaves = (
            node
            for node in walk(value)
            if not (isinstance(node, Apply) and node.name in _KEEPING_INTEGERS)
        )
        return not all(
            (isinstance(leaf, Const) and type(leaf.value) is int)
            or (isinstance(leaf, Var) and is_integral(types[plain_name(leaf.name)]))
            for leaf in leaves
        )

    def _state(self) -> tuple[dict[str, Variable], list[Expr]]:
        """The stores that matter to the process, in the order of their declarations."""
        v, scope = self._variables, self._scope
        names, facts = linked(
            {*v.stores}, [fact for invariant in self._invariants for fact in invariant.facts]
        )
        for name in sorted(names):
            if any(name in invariant.spoilt for invariant in self._invariants):
                raise Spoilt(f"an invariant of '{name}'")
            if name in v.declared and name not in v.stores:
                message = f"'{name}' is also a store, which an invariant ties to this process"
                raise scope.document.error(self._routine.span, "duplicate", message, "rename one")
        declared = {
            store: Variable(store, t)
            for store in scope.names("stores")
            if store in names and (t := scope.store_type(store))
        }
        return v.stores | declared, facts

    def _narrowing(self, variable: Variable) -> Expr:
        return narrowing(Var(variable.name), variable.type, self._scope)

    def _added(self) -> Iterator[Assumption]:
        """Each `--assume` that is about what this process has."""
        v, scope = self._variables, self._scope
        for at, (document, node) in enumerate(self._additions.assumptions):
            known = {*v.inputs, *v.stores, *scope.names("constants")}
            known -= v.written if self._routine.name == "Init" else set()  # They have no value yet.
            if _free_names(node, scope) <= known | scope.symbols():
                own, scope.document = scope.document, document
                try:
                    yield assumption(self._typed(node, "pre"))
                finally:
                    scope.document = own
                self._additions.applied.add(at)

    def _scenario(
        self, number: int, branch: Branch, span: Span, outputs: Sequence[Variable]
    ) -> Scenario:
        document, defines = self._scope.document, conjunction(*branch.defines)
        names = [[output.name for output in port] for port in self._routine.outputs]
        produced = ports.produced(
            names, defines, branch.besides, outputs, self._variables.plain_types
        )
        if produced.several:
            message = f"scenario {number} of {self._routine.name} defines outputs of several ports"
            document.warn(span, "departure", message, "only one port is meant to be produced")
        narrowed = [
            self._narrowing(Variable(name, declared)) for name, declared in produced.types.items()
        ]
        narrowed += map(self._narrowing, self._variables.locals.values())
        return Scenario(
            number=number,
            guard=conjunction(*branch.guards),
            defines=defines,
            types=produced.types,
            besides=conjunction(*branch.besides, produced.constraint, *narrowed),
            origin=branch.origin,
            choices=branch.choices,
            place=document.place(span),
        )


def _congruences(calls: Mapping[str, tuple[Variable, Sequence[Expr]]]) -> Iterator[Assumption]:
    """Even a function that is not specified gives equal results for equal arguments.

    Calls whose types were guessed differently stay apart, since one of the guesses is wrong.
    """
    for (one, (f, xs)), (two, (g, ys)) in itertools.combinations(calls.items(), 2):
        if f == g and len(xs) == len(ys):
            same = (Compare("=", x, y, numeric=False) for x, y in zip(xs, ys, strict=True))
            breach = conjunction(*same, Compare("!=", Var(one), Var(two), numeric=False))
            text = f"`{one}` and `{two}` agree if their arguments do"
            yield Assumption(text, Not(holds(breach)), True)


def _free_names(node: Node, scope: Scope) -> set[str]:
    """The names that are not called, bound, or of types."""
    bound = {part.value for part in node.walk() if part.form in ("binder", "let")}
    called = {part.parts[0].value for part in node.walk() if part.form == "apply"}
    named = (part for part in node.walk() if part.form in ("name", "initial"))
    return {part.value for part in named if not scope.is_type(part)} - bound - called


def _start(branch: Branch) -> Span | None:
    """Of the first condition that is the scenario's own, as far as that can be told."""
    spans = [
        node.span
        for part in (branch.defines or branch.guards)
        for node in walk(part)
        if node.span != (0, 0)
    ]
    return spans[0] if spans else None
