"""Reads SOFL files into processes, and the predicates of `-e` into decisions."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from casewright.core import limits
from casewright.core.components import linked_to
from casewright.core.definedness import has_value, total
from casewright.core.diagnostics import Log, Place, SourceText, suggestion
from casewright.core.expressions import TRUE, Var, conditions_in, conjuncts, names_in
from casewright.core.syntax.declarations import parse_declaration
from casewright.core.types import Type
from casewright.model.decisions import Assumption, Decision
from casewright.model.processes import Process
from casewright.sources.sofl.semantics import definitions, process_builder
from casewright.sources.sofl.semantics.environments import TypingEnvironment
from casewright.sources.sofl.semantics.expressions import SoflExpressionChecker
from casewright.sources.sofl.semantics.invariants import StateInvariants, read_invariants
from casewright.sources.sofl.semantics.process_builder import ExtraDeclarations, ProcessBuilder
from casewright.sources.sofl.semantics.process_environment import ProcessEnvironment
from casewright.sources.sofl.semantics.scopes import BrokenDeclaration, ModuleScope, Specification
from casewright.sources.sofl.semantics.type_invariants import type_invariant
from casewright.sources.sofl.syntax import types
from casewright.sources.sofl.syntax.modules import parse_modules, parse_predicate
from casewright.sources.sofl.syntax.scanner import SoflScanner
from casewright.sources.sofl.syntax.tree import Routine, SoflDocument, SoflModule, SoflNode


def read_processes(
    documents: Sequence[SoflDocument], declarations: Sequence[str], assume: Sequence[str], log: Log
) -> list[Process]:
    """Every process of the documents. One with an error is listed too, as not `readable`."""
    modules = (module for document in documents for module in parse_modules(document))
    scopes = [*_specification(modules).scopes.values()]
    invariants = read_invariants(scopes)
    extras, usable = ExtraDeclarations({}, []), False
    with log.catching():
        extras = _extra_declarations(declarations, assume, log)
        usable = True

    def build(scope: ModuleScope, routine: Routine) -> Process:
        def read() -> Process:
            if routine.equal:
                return build(*_aliased_process(scope, routine.equal))
            inherited = [invariants[ancestor] for ancestor in scope.ancestry]
            return ProcessBuilder(scope, routine, inherited, extras).process()

        return scope.resolve(routine, read)

    processes = []
    counts = Counter(name for scope in scopes for name in scope.own["processes"])
    for scope in scopes:
        _resolve_declarations(scope)
        module = scope.module.name
        for name, routine in scope.own["processes"].items():
            empty = Decision(name, "", TRUE, ())
            process = Process(name=name, module=module, decision=empty, readable=False)
            with contextlib.suppress(BrokenDeclaration):
                process = build(scope, routine) if usable else process
            subject = f"{module}.{name}" if counts[name] > 1 else name
            place = scope.document.place(routine.span)
            decision = replace(process.decision, subject=subject, group=module, place=place)
            processes.append(replace(process, name=name, module=module, decision=decision))
    for scope in scopes:
        _warn_of_unchecked_writers(scope, invariants[scope], processes)
    for index, (document, node) in enumerate(extras.assumptions):
        if index not in extras.applied and not log.failed:
            message = "no process has all the variables that this speaks of"
            error = document.error(node.span, "unknown-name", message, "check the names")
            log.add(error.diagnostic)
            processes = [replace(process, readable=False) for process in processes]
    return processes


def _warn_of_unchecked_writers(
    scope: ModuleScope, invariants: StateInvariants, processes: Sequence[Process]
) -> None:
    """Warn of processes that write a store outside the modules that its invariant binds."""
    narrowed = (store for store in scope.names("stores") if _adds_type_invariant(scope, store))
    inherited = {*names_in(*invariants.facts), *narrowed} - scope.own["stores"].keys()
    for process in processes if inherited else ():
        home = scope.specification.scopes[process.module]
        outputs = {output.name for output in process.outputs}
        written = inherited & outputs & {*process.stores}
        for name in sorted(written) if scope not in home.ancestry else ():
            if home.find("stores", name) == scope.find("stores", name):
                message = (
                    f"{process.subject} writes '{name}', and is not checked against "
                    f"the invariants of {scope.module.name}"
                )
                hint = "move them to the module that declares the store"
                scope.document.log.warn("skipped", message, process.decision.place, hint)


def _adds_type_invariant(scope: ModuleScope, store: str) -> bool:
    """Whether a module asks more of the type of a store than its parent does."""
    with contextlib.suppress(BrokenDeclaration):
        if scope.parent and (declared := scope.store_type(store)):
            invariant_in = partial(type_invariant, Var(store), declared)
            return invariant_in(scope) != invariant_in(scope.parent)
    return False


def _specification(modules: Iterable[SoflModule]) -> Specification:
    """The scopes of the modules, each linked to its parent."""
    specification = Specification()
    for module in modules:
        if first := specification.scopes.get(module.name):
            place = first.document.place(first.module.span)
            message = f"the module {module.name} is already declared at {place}"
            first.report(module.document.error(module.span, "duplicate", message, "rename one"))
        else:
            specification.scopes[module.name] = ModuleScope(module, specification)
    for scope in specification.scopes.values():
        if named := scope.module.parent:
            parent = specification.module(named.value)
            if parent and scope not in parent.ancestry:
                scope.parent = parent
            else:
                message = f"no module above {scope.module.name} is named {named.value}"
                scope.document.warn(named.span, "unknown-name", message, "give its file too")
    return specification


def _aliased_process(scope: ModuleScope, name: SoflNode) -> tuple[ModuleScope, Routine]:
    """The process that `process P equal Q` names, and its module."""
    if not (found := scope.find("processes", name)):
        known = [p for other in scope.specification.scopes.values() for p in other.own["processes"]]
        message = f"there is no process {scope.document.quote(name.span)}"
        hint = suggestion(name.value, known)
        raise scope.document.error(name.span, "unknown-name", message, hint)
    return found


def _resolve_declarations(scope: ModuleScope) -> None:
    """Resolve every declaration, so that an error shows even in one that nothing uses."""
    checker = SoflExpressionChecker(scope, TypingEnvironment(scope))
    readers: dict[str, Callable[[Any], object]] = {
        "constants": partial(definitions.resolve_constant, checker),
        "types": scope.named_type,
        "stores": lambda item: scope.store_type(item.name),
        "functions": partial(definitions.resolve_function, checker),
    }
    for kind, declared in scope.own.items():
        for declaration in declared.values() if kind in readers else ():
            with contextlib.suppress(BrokenDeclaration):
                readers[kind](declaration)


def _empty_scope(document: SoflDocument) -> ModuleScope:
    return ModuleScope(SoflModule("", (0, 0), document), Specification())


def _extra_declarations(
    variables: Sequence[str], assume: Sequence[str], log: Log
) -> ExtraDeclarations:
    declared = _declared_types(variables, log)
    documents = (SoflDocument(text, Place("--assume", n), log) for n, text in enumerate(assume, 1))
    return ExtraDeclarations(declared, [(text, parse_predicate(text)) for text in documents])


def _declared_types(declarations: Sequence[str], log: Log) -> dict[str, Type]:
    """The types that `--var` gives: `a, b: set of int`, or a range as requirements have them."""
    declared: dict[str, Type] = {}
    for number, text in enumerate(declarations, 1):
        document = SoflDocument(text, Place("--var", number), log)
        if ".." in text:
            declared |= parse_declaration(SourceText(text, Place("--var", number)))
            continue
        names = types.typed_names(scanner := SoflScanner(document), "a name")
        if scanner.peek().kind != "end":
            raise scanner.unexpected("the end of the type", "write name: type")
        scope = _empty_scope(document)
        declared |= {name.name: scope.type(name.body) for name in names if name.body}
    return declared


def read_predicates(
    predicates: Sequence[str], declarations: Sequence[str], assume: Sequence[str], log: Log
) -> list[Decision]:
    """A decision for each predicate of `-e` that can be read, named P1, P2 and so on."""
    decisions = []
    with log.catching():
        extras = _extra_declarations(declarations, assume, log)
        for number, text in enumerate(predicates, 1):
            document = SoflDocument(text, Place("-e", number), log)
            read = partial(_decision, f"P{number}", document, extras)
            with contextlib.suppress(BrokenDeclaration):
                decisions.append(_empty_scope(document).guarded("the predicate", (0, 0), read))
    return decisions


def _decision(subject: str, document: SoflDocument, extras: ExtraDeclarations) -> Decision:
    node = parse_predicate(document)
    variables = ProcessEnvironment(_empty_scope(document), Routine("", (0, 0)), extras.types)
    predicate, *facts = (
        SoflExpressionChecker(_empty_scope(text), variables).top_level(tree).expr
        for text, tree in [(document, node), *extras.assumptions]
    )
    if (count := len(conditions_in(predicate))) > limits.CONDITIONS:
        message = f"the predicate has {count} conditions, and the limit is {limits.CONDITIONS}"
        raise document.error(node.span, "too-large", message, "split it")
    facts = linked_to(names_in(predicate), [c for fact in facts for c in conjuncts(fact)], names_in)
    names = {*names_in(predicate, *facts)}
    totals = map(total, conjuncts(has_value(predicate)))
    defined = (Assumption("every operator has a value", expr) for expr in totals)
    return Decision(
        subject=subject,
        text=document.text,
        predicate=predicate,
        variables=tuple(variable for name, variable in variables.inputs.items() if name in names),
        assumptions=(*map(process_builder.assumption, facts), *defined),
        place=document.place((0, 0)),
        notation="sofl",
    )
