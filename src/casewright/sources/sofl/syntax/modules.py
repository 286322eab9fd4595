"""Parses modules. After an error it goes on with the next declaration, process or function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from casewright.core.diagnostics import InputError
from casewright.sources.sofl.syntax import types
from casewright.sources.sofl.syntax.expressions import Parser
from casewright.sources.sofl.syntax.keywords import BETWEEN_ITEMS, SECTIONS, accept_keyword, keyword
from casewright.sources.sofl.syntax.routines import read_function, read_process
from casewright.sources.sofl.syntax.scanner import Scanner
from casewright.sources.sofl.syntax.tree import Declaration, Document, Module, Node, Routine


def parse_modules(document: Document) -> list[Module]:
    s, modules = Scanner(document), list[Module]()
    while s.peek().kind != "end":
        with _recovering(s, lambda: keyword(s) == "module"):
            if keyword(s) == "class":
                _skip_class(s)
            elif accept_keyword(s, "module"):
                name = types.name(s, "the name of the module")
                modules.append(Module(name.text, name.span, document))
                _read_module(s, modules[-1])
            else:
                raise s.unexpected("'module'", "all text stands between module and end_module")
            s.accept(";", ".")
    return modules


def parse_alone(document: Document, read: Callable[[Scanner], Node]) -> Node:
    """A predicate or type that is the whole text."""
    node = read(s := Scanner(document))
    if s.peek().kind != "end":
        raise s.unexpected("the end", "is an operator or 'and' missing before it?")
    return node


@contextmanager
def _recovering(s: Scanner, resumes: Callable[[], bool]) -> Iterator[None]:
    start = s.at
    try:
        yield
    except InputError as error:
        s.document.log.add(error.diagnostic)
        while s.peek().kind != "end" and (s.at == start or not resumes()):
            s.take()


def _at_item(s: Scanner) -> bool:
    word = keyword(s)
    after_end = s.folded.endswith((";", "end_process", "end_function"), 0, s.at)
    return word == "end_module" or (word in BETWEEN_ITEMS and (s.starts_line() or after_end))


def _read_module(s: Scanner, module: Module) -> None:
    with _recovering(s, lambda: _at_item(s)):
        if s.accept("/"):
            module.parent = types.qualified(s, "the parent module", "write module Child / Parent;")
        if not s.accept(";"):
            s.document.depart(module.span, "a ';' is missing after the name of the module")
    while not accept_keyword(s, "end_module"):
        if s.peek().kind == "end" or keyword(s) == "module":
            s.document.depart(module.span, f"{module.name} has no 'end_module'")
            return
        with _recovering(s, lambda: _at_item(s)):
            _read_section(s, module)
            s.accept(";")


def _read_section(s: Scanner, module: Module) -> None:
    if keyword(s) == "class":
        return _skip_class(s)
    if not (section := accept_keyword(s, *SECTIONS)):
        raise s.unexpected("a section or a process", f"one starts with {', '.join(SECTIONS[:-1])}")
    match section.text:
        case "process" | "function" as kind:
            name = types.name(s, f"the name of the {kind}")
            routines = module.processes if kind == "process" else module.functions
            routines.append(Routine(name.text, name.span))
            (read_process if kind == "process" else read_function)(s, routines[-1])
        case "behav":
            while not (s.sees(";", "") or _at_item(s)):
                s.take()
        case "const":
            _declarations(s, module.constants, _constant)
        case "type":
            _declarations(s, module.types, _type)
        case "var":
            _declarations(s, module.stores, _stores)
        case "inv":
            _declarations(s, module.invariants, _invariant)
    return None


def _declarations(
    s: Scanner, found: list[Declaration], read: Callable[[Scanner], list[Declaration]]
) -> None:
    def ended() -> bool:
        return s.peek().kind == "end" or keyword(s) in BETWEEN_ITEMS

    while not ended():
        first, new = s.peek(), list[Declaration]()
        name = next(text for n in range(3) if (text := s.peek(n).text) not in ("ext", "#") or n > 1)
        with _recovering(s, lambda: s.sees(";") or _at_item(s)):
            whole = read(s)
            if not (s.sees(";") or ended()):
                if not s.starts_line() or read is _invariant:
                    raise s.unexpected("';'", "end each declaration with ';'")
                s.document.depart(whole[-1].span, "a ';' is missing after this declaration")
            new = whole
        found += new or [Declaration(name, s.since(first), None)]
        s.accept(";")


def _constant(s: Scanner) -> list[Declaration]:
    name = types.name(s, "the name of a constant")
    declared = types.parse_type(s) if s.accept(":") else None
    s.expect("=", "write name = value;")
    return [Declaration(name.text, name.span, Parser(s, ",").expression(), declared)]


def _type(s: Scanner) -> list[Declaration]:
    name = types.name(s, "the name of a type")
    base = types.qualified(s, "a type", "write T / Base = composed of") if s.accept("/") else None
    if not s.accept_for("=", ":"):
        raise s.unexpected("'='", "write Name = type;")
    return [Declaration(name.text, name.span, types.parse_type(s), base)]


def _stores(s: Scanner) -> list[Declaration]:
    external = s.accept("ext")
    if (mark := s.accept("#")) and not external:
        s.document.depart(mark.span, "'#' is read as 'ext #'")
    return types.typed_names(s, "the name of a store")


def _invariant(s: Scanner) -> list[Declaration]:
    predicate = Parser(s).expression()
    return [Declaration("", predicate.span, predicate)]


def _skip_class(s: Scanner) -> None:
    s.document.warn(s.take().span, "skipped", "classes are not read", "only modules are")
    while not (s.peek().kind == "end" or accept_keyword(s, "end_class")):
        s.take()
