"""Parses modules. After an error it goes on with the next declaration, process or function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from casewright.core.diagnostics import InputError
from casewright.sources.sofl.syntax import tree, types
from casewright.sources.sofl.syntax.expressions import SoflParser
from casewright.sources.sofl.syntax.keywords import BETWEEN_ITEMS, SECTIONS, accept_keyword, keyword
from casewright.sources.sofl.syntax.routines import parse_function, parse_process
from casewright.sources.sofl.syntax.scanner import SoflScanner


def parse_modules(document: tree.SoflDocument) -> list[tree.SoflModule]:
    scanner, modules = SoflScanner(document), list[tree.SoflModule]()
    while scanner.peek().kind != "end":
        with _recovering(scanner, lambda: keyword(scanner) == "module"):
            if keyword(scanner) == "class":
                _skip_class(scanner)
            elif accept_keyword(scanner, "module"):
                name = types.name(scanner, "the name of the module")
                modules.append(tree.SoflModule(name.text, name.span, document))
                _parse_module(scanner, modules[-1])
            else:
                hint = "all text stands between module and end_module"
                raise scanner.unexpected("'module'", hint)
            scanner.accept(";", ".")
    return modules


def parse_predicate(document: tree.SoflDocument) -> tree.SoflNode:
    """The syntax tree of a predicate that is the whole text."""
    node = SoflParser(scanner := SoflScanner(document)).expression()
    if scanner.peek().kind != "end":
        raise scanner.unexpected("the end", "is an operator or 'and' missing before it?")
    return node


@contextmanager
def _recovering(scanner: SoflScanner, resumes: Callable[[], bool]) -> Iterator[None]:
    """Log a syntax error, and skip tokens until `resumes` says that parsing can go on."""
    start = scanner.offset
    try:
        yield
    except InputError as error:
        scanner.document.log.add(error.diagnostic)
        while scanner.peek().kind != "end" and (scanner.offset == start or not resumes()):
            scanner.take()


def _at_item(scanner: SoflScanner) -> bool:
    """Whether the next token starts a section, process or function, or ends the module."""
    word = keyword(scanner)
    after_end = scanner.folded.endswith((";", "end_process", "end_function"), 0, scanner.offset)
    return word == "end_module" or (word in BETWEEN_ITEMS and (scanner.starts_line() or after_end))


def _parse_module(scanner: SoflScanner, module: tree.SoflModule) -> None:
    with _recovering(scanner, lambda: _at_item(scanner)):
        if scanner.accept("/"):
            hint = "write module Child / Parent;"
            module.parent = types.qualified_name(scanner, "the parent module", hint)
        if not scanner.accept(";"):
            scanner.document.depart(module.span, "a ';' is missing after the name of the module")
    while not accept_keyword(scanner, "end_module"):
        if scanner.peek().kind == "end" or keyword(scanner) == "module":
            scanner.document.depart(module.span, f"{module.name} has no 'end_module'")
            return
        with _recovering(scanner, lambda: _at_item(scanner)):
            _parse_section(scanner, module)
            scanner.accept(";")


def _parse_section(scanner: SoflScanner, module: tree.SoflModule) -> None:
    if keyword(scanner) == "class":
        return _skip_class(scanner)
    if not (section := accept_keyword(scanner, *SECTIONS)):
        hint = f"one starts with {', '.join(SECTIONS[:-1])}"
        raise scanner.unexpected("a section or a process", hint)
    match section.text:
        case "process" | "function" as kind:
            name = types.name(scanner, f"the name of the {kind}")
            routines = module.processes if kind == "process" else module.functions
            routines.append(tree.Routine(name.text, name.span))
            (parse_process if kind == "process" else parse_function)(scanner, routines[-1])
        case "behav":
            while not (scanner.sees(";", "") or _at_item(scanner)):
                scanner.take()
        case "const":
            _declarations(scanner, module.constants, _constant)
        case "type":
            _declarations(scanner, module.types, _type)
        case "var":
            _declarations(scanner, module.stores, _stores)
        case "inv":
            _declarations(scanner, module.invariants, _invariant)
    return None


def _declarations(
    scanner: SoflScanner,
    into: list[tree.Declaration],
    read: Callable[[SoflScanner], list[tree.Declaration]],
) -> None:
    def ended() -> bool:
        return scanner.peek().kind == "end" or keyword(scanner) in BETWEEN_ITEMS

    while not ended():
        first, new = scanner.peek(), list[tree.Declaration]()
        words = [scanner.peek(ahead).text for ahead in range(3)]
        name = next((word for word in words if word not in ("ext", "#")), words[-1])
        with _recovering(scanner, lambda: scanner.sees(";") or _at_item(scanner)):
            whole = read(scanner)
            if not (scanner.sees(";") or ended()):
                if not scanner.starts_line() or read is _invariant:
                    raise scanner.unexpected("';'", "end each declaration with ';'")
                scanner.document.depart(whole[-1].span, "a ';' is missing after this declaration")
            new = whole
        into += new or [tree.Declaration(name, scanner.since(first), None)]
        scanner.accept(";")


def _constant(scanner: SoflScanner) -> list[tree.Declaration]:
    name = types.name(scanner, "the name of a constant")
    declared = types.parse_type(scanner) if scanner.accept(":") else None
    scanner.expect("=", "write name = value;")
    return [tree.Declaration(name.text, name.span, SoflParser(scanner, ",").expression(), declared)]


def _type(scanner: SoflScanner) -> list[tree.Declaration]:
    name = types.name(scanner, "the name of a type")
    hint = "write T / Base = composed of"
    base = types.qualified_name(scanner, "a type", hint) if scanner.accept("/") else None
    if not scanner.accept_for("=", ":"):
        raise scanner.unexpected("'='", "write Name = type;")
    return [tree.Declaration(name.text, name.span, types.parse_type(scanner), base)]


def _stores(scanner: SoflScanner) -> list[tree.Declaration]:
    external = scanner.accept("ext")
    if (mark := scanner.accept("#")) and not external:
        scanner.document.depart(mark.span, "'#' is read as 'ext #'")
    return types.typed_names(scanner, "the name of a store")


def _invariant(scanner: SoflScanner) -> list[tree.Declaration]:
    predicate = SoflParser(scanner).expression()
    return [tree.Declaration("", predicate.span, predicate)]


def _skip_class(scanner: SoflScanner) -> None:
    span = scanner.take().span
    scanner.document.warn(span, "skipped", "classes are not read", "only modules are")
    while not (scanner.peek().kind == "end" or accept_keyword(scanner, "end_class")):
        scanner.take()
