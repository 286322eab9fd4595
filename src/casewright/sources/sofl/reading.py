"""From files and options to processes, or to the decisions of single predicates."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from casewright.core import limits
from casewright.core.definedness import has_value, total
from casewright.core.diagnostics import Log, Place, Source, suggestion
from casewright.core.expressions import TRUE, Var, conditions_in, conjuncts, names_in
from casewright.core.syntax.declarations import parse_declaration
from casewright.core.types import Type
from casewright.model.decisions import Assumption, Decision
from casewright.model.processes import Process
from casewright.sources.sofl.meaning import definitions
from casewright.sources.sofl.meaning.expressions import Checker
from casewright.sources.sofl.meaning.invariants import (
    StateInvariants,
    declare_narrowings,
    linked,
    read_invariants,
)
from casewright.sources.sofl.meaning.narrowing import narrowing
from casewright.sources.sofl.meaning.scopes import Scope, Specification, Spoilt
from casewright.sources.sofl.meaning.variables import Variables
from casewright.sources.sofl.processes import Additions, Builder, assumption
from casewright.sources.sofl.syntax import types
from casewright.sources.sofl.syntax.expressions import Parser
from casewright.sources.sofl.syntax.modules import parse_alone, parse_modules
from casewright.sources.sofl.syntax.scanner import Scanner
from casewright.sources.sofl.syntax.tree import Document, Module, Node, Routine


def read_processes(
    documents: Sequence[Document], declarations: Sequence[str], assume: Sequence[str], log: Log
) -> list[Process]:
    """Every process, those with errors too."""
    specification = _specification(
        module for document in documents for module in parse_modules(document)
    )
    scopes = [*specification.scopes.values()]
    invariants = {scope: StateInvariants() for scope in scopes}
    for scope in scopes:
        declare_narrowings(scope)
    for of_types in (True, False):
        for scope in scopes:
            read_invariants(scope, invariants[scope], of_types=of_types)
    additions = Additions({}, [])
    usable = False
    with log.catching():
        additions = Additions(_declared(declarations, log), [*_parsed("--assume", assume, log)])
        usable = True

    def build(scope: Scope, routine: Routine) -> Process:
        def read() -> Process:
            if routine.equal:
                return build(*_original(scope, routine.equal))
            return Builder(
                scope, routine, [invariants[ancestor] for ancestor in scope.lineage], additions
            ).process()

        return scope.once(routine, read)

    processes = []
    counts = Counter(name for scope in scopes for name in scope.own["processes"])
    for scope in scopes:
        _read_the_rest(scope)
        for name, routine in scope.own["processes"].items():
            process = Process(
                name=name, module="", decision=Decision(name, "", TRUE, ()), readable=False
            )
            with contextlib.suppress(Spoilt):
                process = build(scope, routine) if usable else process
            subject = f"{scope.module.name}.{name}" if counts[name] > 1 else name
            place = scope.document.place(routine.span)
            decision = replace(
                process.decision, subject=subject, group=scope.module.name, place=place
            )
            processes.append(
                replace(process, name=name, module=scope.module.name, decision=decision)
            )
    for scope in scopes:
        _question_writers(scope, invariants[scope], processes)
    for at, (document, node) in enumerate(additions.assumptions):
        if at not in additions.applied and not log.failed:
            message = "no process has all the variables that this speaks of"
            log.add(
                document.error(node.span, "unknown-name", message, "check the names").diagnostic
            )
            processes = [replace(process, readable=False) for process in processes]
    return processes


def _question_writers(scope: Scope, own: StateInvariants, processes: Sequence[Process]) -> None:
    """An invariant binds its module and those below. Others may write the same stores."""
    narrowed = (store for store in scope.names("stores") if _narrows(scope, store))
    inherited = {*names_in(*own.facts), *narrowed} - scope.own["stores"].keys()
    for process in processes if inherited else ():
        home = scope.specification.scopes[process.module]
        written = inherited.intersection(output.name for output in process.outputs) & {
            *process.stores
        }
        for name in sorted(written) if scope not in home.lineage else ():
            if home.find("stores", name) == scope.find("stores", name):
                message = (
                    f"{process.subject} writes '{name}', and is not checked against "
                    f"the invariants of {scope.module.name}"
                )
                hint = "move them to the module that declares the store"
                scope.document.log.warn("skipped", message, process.decision.place, hint)


def _narrows(scope: Scope, store: str) -> bool:
    """Whether a module asks more of the type of a store than its parent does."""
    with contextlib.suppress(Spoilt):
        if scope.parent and (declared := scope.store_type(store)):
            here, above = (
                narrowing(Var(store), declared, module) for module in (scope, scope.parent)
            )
            return here != above
    return False


def _specification(modules: Iterable[Module]) -> Specification:
    specification = Specification()
    for module in modules:
        if first := specification.scopes.get(module.name):
            place = first.document.place(first.module.span)
            message = f"the module {module.name} is already declared at {place}"
            first.report(module.document.error(module.span, "duplicate", message, "rename one"))
        else:
            specification.scopes[module.name] = Scope(module, specification)
    for scope in specification.scopes.values():
        if named := scope.module.parent:
            parent = specification.module(named.value)
            if parent and scope not in parent.lineage:
                scope.parent = parent
            else:
                message = f"no module above {scope.module.name} is named {named.value}"
                scope.document.warn(named.span, "unknown-name", message, "give its file too")
    return specification


def _original(scope: Scope, name: Node) -> tuple[Scope, Routine]:
    if not (found := scope.find("processes", name)):
        known = [
            process
            for other in scope.specification.scopes.values()
            for process in other.own["processes"]
        ]
        message = f"there is no process {scope.document.quote(name.span)}"
        raise scope.document.error(
            name.span, "unknown-name", message, suggestion(name.value, known)
        )
    return found


def _read_the_rest(scope: Scope) -> None:
    """So that an error shows even in a declaration that nothing uses."""
    readers: dict[str, Callable[[Any], object]] = {
        "constants": lambda item: definitions.read_constant(scope, item),
        "types": scope.named_type,
        "stores": lambda item: scope.store_type(item.name),
        "functions": lambda item: definitions.read_function(scope, item),
    }
    for kind, declared in scope.own.items():
        for declaration in declared.values() if kind in readers else ():
            with contextlib.suppress(Spoilt):
                readers[kind](declaration)


def _alone(document: Document) -> Scope:
    return Scope(Module("", (0, 0), document), Specification())


def _parsed(option: str, texts: Sequence[str], log: Log) -> Iterator[tuple[Document, Node]]:
    for number, text in enumerate(texts, 1):
        document = Document(text, Place(option, number), log)
        yield document, parse_alone(document, lambda s: Parser(s).expression())


def _declared(declarations: Sequence[str], log: Log) -> dict[str, Type]:
    """`a, b: set of int`, or a range as requirements have them."""
    found: dict[str, Type] = {}
    for number, text in enumerate(declarations, 1):
        document = Document(text, Place("--var", number), log)
        if ".." in text:
            found |= parse_declaration(Source(text, Place("--var", number)))
            continue
        names = types.typed_names(s := Scanner(document), "a name")
        if s.peek().kind != "end":
            raise s.unexpected("the end of the type", "write name: type")
        found |= {name.name: _alone(document).type(name.body) for name in names if name.body}
    return found


def read_predicates(
    predicates: Sequence[str], declarations: Sequence[str], assume: Sequence[str], log: Log
) -> list[Decision]:
    decisions = []
    with log.catching():
        declared, assumed = _declared(declarations, log), [*_parsed("--assume", assume, log)]
        for number, text in enumerate(predicates, 1):
            document = Document(text, Place("-e", number), log)
            with contextlib.suppress(Spoilt):
                scope = _alone(document)
                decisions.append(
                    scope.guarded(
                        "the predicate",
                        (0, 0),
                        partial(_decision, f"P{number}", document, declared, assumed),
                    )
                )
    return decisions


def _decision(
    subject: str,
    document: Document,
    declared: dict[str, Type],
    assumed: Sequence[tuple[Document, Node]],
) -> Decision:
    node = parse_alone(document, lambda s: Parser(s).expression())
    variables = Variables(_alone(document), Routine("", (0, 0)), declared)
    predicate, *facts = (
        Checker(_alone(text), variables).whole(tree).expr
        for text, tree in [(document, node), *assumed]
    )
    if (count := len(conditions_in(predicate))) > limits.CONDITIONS:
        message = f"the predicate has {count} conditions, and the limit is {limits.CONDITIONS}"
        raise document.error(node.span, "too-large", message, "split it")
    names, facts = linked(
        {*names_in(predicate)}, [part for fact in facts for part in conjuncts(fact)]
    )
    defined = (
        Assumption("every operator has a value", total(conjunct))
        for conjunct in conjuncts(has_value(predicate))
    )
    return Decision(
        subject=subject,
        text=document.text,
        predicate=predicate,
        variables=tuple(variable for name, variable in variables.inputs.items() if name in names),
        assumptions=(*map(assumption, facts), *defined),
        place=document.place((0, 0)),
        notation="sofl",
    )
