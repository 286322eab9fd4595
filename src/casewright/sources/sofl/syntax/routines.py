"""Parses processes and functions."""

import re

from casewright.sources.sofl.syntax import prose, types
from casewright.sources.sofl.syntax.expressions import SoflParser, starts_others
from casewright.sources.sofl.syntax.keywords import accept_keyword, keyword
from casewright.sources.sofl.syntax.scanner import SoflScanner
from casewright.sources.sofl.syntax.tree import Access, Declaration, FsfLine, Routine, SoflNode

_AFTER_FREE_TEXT = re.compile(
    r"(?im)\bend[_ ](process|function|module)\b|^[ \t]*(process|function)\s+\w+\s*\(|\Z"
)
_CONDITION = re.compile(r"(?m)^[ \t]*(ext|pre|post|FSF)(?=[\s:(])")


def parse_process(scanner: SoflScanner, process: Routine) -> None:
    decomposed = False
    if scanner.accept_for("equal"):
        process.equal = types.qualified_name(scanner, "a process", "write process P equal Module.Q")
    else:
        process.inputs = _bracketed_ports(scanner)
        if returns := scanner.accept("returns"):
            scanner.document.depart(returns.span, "'returns' is not needed before the outputs")
        if scanner.sees("("):
            process.outputs = _bracketed_ports(scanner)
        elif _starts_outputs(scanner):
            process.outputs = _ports(scanner)
        scanner.accept(";")
        process.accesses = _accesses(scanner)
        if accept_keyword(scanner, "local"):
            while not process.locals or (scanner.accept(";", ",") and not keyword(scanner)):
                process.locals += types.typed_names(scanner, "a variable")
        _parse_conditions(scanner, process)
        if decomposed := bool(accept_keyword(scanner, "decom")):
            scanner.accept(":")
            types.qualified_name(scanner, "a module", "name the module that decomposes the process")
        if explicit := accept_keyword(scanner, "explicit"):
            message = f"the statements of {process.name} are not read"
            scanner.document.warn(explicit.span, "skipped", message, "only pre and post count")
            _skip_free_text(scanner)
    _parse_ending(scanner, process, "process", is_defined=decomposed)


def _starts_outputs(scanner: SoflScanner) -> bool:
    word, second = keyword(scanner), scanner.peek(1).text
    may_be_name = not word or (word == "comment" and not scanner.starts_line())
    return second == "," or (second == ":" and may_be_name)


def parse_function(scanner: SoflScanner, function: Routine) -> None:
    function.inputs = _bracketed_ports(scanner)
    if not scanner.accept_for(":", "returns"):
        raise scanner.unexpected("':'", "write function f(x: T): Result")
    function.result = types.parse_type(scanner)
    if not (keyword(scanner) or scanner.sees("==", "=")):
        _parse_scenarios(scanner, function, "==")
    _parse_conditions(scanner, function, "==")
    if scanner.accept_for("==", "="):
        function.body = SoflParser(scanner).expression()
        scanner.accept(";")
    _parse_ending(scanner, function, "function")


def _bracketed_ports(scanner: SoflScanner) -> list[list[Declaration]]:
    scanner.expect("(", "the inputs stand in brackets, even if there are none")
    ports = [] if scanner.sees(")") else _ports(scanner)
    scanner.expect(")", "separate variables with ',' and ports with '|'")
    return ports


def _ports(scanner: SoflScanner) -> list[list[Declaration]]:
    ports = [types.typed_names(scanner, "a variable")]
    while separator := scanner.accept(",", "|"):
        ports += [[]] * (separator.text == "|")
        ports[-1] += types.typed_names(scanner, "a variable")
    return ports


def _accesses(scanner: SoflScanner) -> list[Access]:
    accesses, hint = [], "write ext rd store, or ext wr store"
    while accept_keyword(scanner, "ext") or scanner.sees("rd", "wr"):
        if not (mode := scanner.accept_for("rd") or scanner.accept_for("wr")):
            raise scanner.unexpected("'rd' or 'wr'", hint)
        while True:
            scanner.accept("#")
            if keyword(scanner):
                raise scanner.unexpected("the name of a store", hint)
            store = types.name(scanner, "the name of a store")
            declared = types.parse_type(scanner) if scanner.accept(":") else None
            written = mode.text.lower() == "wr"
            accesses.append(Access(Declaration(store.text, store.span, declared), written))
            if not scanner.accept(",", ";") or keyword(scanner) or scanner.sees("rd", "wr"):
                break
    return accesses


def _parse_conditions(scanner: SoflScanner, routine: Routine, *unread: str) -> None:
    if accept_keyword(scanner, "pre"):
        scanner.accept(":")
        routine.pre = SoflParser(scanner, *unread).expression()
        scanner.accept(";")
    if word := accept_keyword(scanner, "post", "FSF"):
        if not scanner.accept(":") and word.text == "FSF":
            scanner.document.depart(word.span, "a colon is missing after 'FSF'")
        _parse_scenarios(scanner, routine, *unread)
        scanner.accept(";")


def _parse_scenarios(scanner: SoflScanner, routine: Routine, *unread: str) -> None:
    """Parse a post-condition, or a functional scenario form. Either may end with `others`."""
    while not (length := starts_others(scanner)):
        first, guard = scanner.peek(), _with_remark(scanner, unread)
        if scanner.accept("&&"):
            defines = _with_remark(scanner, unread)
            routine.fsf_lines.append(FsfLine(guard, defines, scanner.since(first)))
        elif routine.fsf_lines or scanner.sees("||"):
            message = "this scenario has no '&&'"
            raise scanner.document.error(guard.span, "syntax", message, "write guard && result")
        else:
            routine.post = guard
        if not (scanner.accept("||", "or") or starts_others(scanner)):
            return
    first, *_ = [scanner.take() for _ in range(length)]
    scanner.read_as(first._replace(text=scanner.document.quote(scanner.since(first))), "others")
    if not scanner.accept_for("&&", ":", "and"):
        raise scanner.unexpected("'&&'", "write others && result")
    routine.fsf_lines.append(FsfLine(None, _with_remark(scanner, unread), scanner.since(first)))
    if scanner.sees("||"):
        message = "another scenario follows 'others'"
        raise scanner.document.error(first.span, "syntax", message, "put 'others' last")


def _with_remark(scanner: SoflScanner, unread: tuple[str, ...]) -> SoflNode:
    """A predicate, and any prose that follows it with no `and`."""
    first, predicate = scanner.peek(), SoflParser(scanner, *unread).expression()
    if starts_others(scanner) or not (remark := prose.accept_prose(scanner, *unread)):
        return predicate
    more = [SoflParser(scanner, *unread).expression()] if scanner.accept("and") else []
    return SoflNode("and", (predicate, remark, *more), None, scanner.since(first))


def _skip_free_text(scanner: SoflScanner) -> None:
    end = _AFTER_FREE_TEXT.search(scanner.folded, scanner.offset)
    scanner.offset = end.start() if end else scanner.offset


def _parse_ending(
    scanner: SoflScanner, routine: Routine, kind: str, *, is_defined: bool = False
) -> None:
    if comment := accept_keyword(scanner, "comment"):
        start = scanner.offset
        _skip_free_text(scanner)
        is_bare = not (is_defined or routine.post or routine.fsf_lines or routine.body)
        if is_bare and (hidden := _CONDITION.search(scanner.folded, start, scanner.offset)):
            message = f"this comment runs to the end of {routine.name}, and hides '{hidden[1]}'"
            raise scanner.document.error(comment.span, "syntax", message, "put the comment last")
    if not accept_keyword(scanner, f"end_{kind}"):
        if keyword(scanner) not in ("process", "function", "end_module", "module"):
            hint = "is an operator or 'and' missing before it?"
            raise scanner.unexpected(f"'end_{kind}'", hint)
        scanner.document.depart(routine.span, f"{routine.name} has no 'end_{kind}'")
    routine.readable = True
