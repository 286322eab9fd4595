"""Parses processes and functions."""

import re

from casewright.sources.sofl.syntax import prose, types
from casewright.sources.sofl.syntax.expressions import Parser, starts_others
from casewright.sources.sofl.syntax.keywords import accept_keyword, keyword
from casewright.sources.sofl.syntax.scanner import Scanner
from casewright.sources.sofl.syntax.tree import Access, Clause, Declaration, Node, Routine

_AFTER_FREE_TEXT = re.compile(
    r"(?im)\bend[_ ](process|function|module)\b|^[ \t]*(process|function)\s+\w+\s*\(|\Z"
)
_CONDITION = re.compile(r"(?m)^[ \t]*(ext|pre|post|FSF)(?=[\s:(])")


def read_process(s: Scanner, process: Routine) -> None:
    decomposed = False
    if s.accept_for("equal"):
        process.equal = types.qualified(s, "a process", "write process P equal Module.Q")
    else:
        process.inputs = _bracketed_ports(s)
        if returns := s.accept("returns"):
            s.document.depart(returns.span, "'returns' is not needed before the outputs")
        if s.sees("("):
            process.outputs = _bracketed_ports(s)
        elif s.peek(1).text == "," or (s.peek(1).text == ":" and _may_be_output(s)):
            process.outputs = _ports(s)
        s.accept(";")
        process.accesses = _accesses(s)
        if accept_keyword(s, "local"):
            while not process.locals or (s.accept(";", ",") and not keyword(s)):
                process.locals += types.typed_names(s, "a variable")
        _conditions(s, process)
        if decomposed := bool(accept_keyword(s, "decom")):
            s.accept(":")
            types.qualified(s, "a module", "name the module that decomposes the process")
        if explicit := accept_keyword(s, "explicit"):
            message = f"the statements of {process.name} are not read"
            s.document.warn(explicit.span, "skipped", message, "only pre and post count")
            _skip_free_text(s)
    _close(s, process, "process", is_defined=decomposed)


def _may_be_output(s: Scanner) -> bool:
    return not keyword(s) or (keyword(s) == "comment" and not s.starts_line())


def read_function(s: Scanner, function: Routine) -> None:
    function.inputs = _bracketed_ports(s)
    if not s.accept_for(":", "returns"):
        raise s.unexpected("':'", "write function f(x: T): Result")
    function.result = types.parse_type(s)
    if not (keyword(s) or s.sees("==", "=")):
        _scenarios(s, function, "==")
    _conditions(s, function, "==")
    if s.accept_for("==", "="):
        function.body = Parser(s).expression()
        s.accept(";")
    _close(s, function, "function")


def _bracketed_ports(s: Scanner) -> list[list[Declaration]]:
    s.expect("(", "the inputs stand in brackets, even if there are none")
    ports = [] if s.sees(")") else _ports(s)
    s.expect(")", "separate variables with ',' and ports with '|'")
    return ports


def _ports(s: Scanner) -> list[list[Declaration]]:
    ports = [types.typed_names(s, "a variable")]
    while separator := s.accept(",", "|"):
        ports += [[]] * (separator.text == "|")
        ports[-1] += types.typed_names(s, "a variable")
    return ports


def _accesses(s: Scanner) -> list[Access]:
    accesses = []
    while accept_keyword(s, "ext") or s.sees("rd", "wr"):
        if not (mode := s.accept_for("rd") or s.accept_for("wr")):
            raise s.unexpected("'rd' or 'wr'", "write ext rd store, or ext wr store")
        more = True
        while more:
            s.accept("#")
            if keyword(s):
                raise s.unexpected("the name of a store", "write ext rd store, or ext wr store")
            store = types.name(s, "the name of a store")
            declared = types.parse_type(s) if s.accept(":") else None
            written = mode.text.lower() == "wr"
            accesses.append(Access(Declaration(store.text, store.span, declared), written))
            more = bool(s.accept(",", ";")) and not (keyword(s) or s.sees("rd", "wr"))
    return accesses


def _conditions(s: Scanner, routine: Routine, *unread: str) -> None:
    if accept_keyword(s, "pre"):
        s.accept(":")
        routine.pre = Parser(s, *unread).expression()
        s.accept(";")
    if word := accept_keyword(s, "post", "FSF"):
        if not s.accept(":") and word.text == "FSF":
            s.document.depart(word.span, "a colon is missing after 'FSF'")
        _scenarios(s, routine, *unread)
        s.accept(";")


def _scenarios(s: Scanner, routine: Routine, *unread: str) -> None:
    """A post-condition, or a functional scenario form. Either may end with `others`."""
    while not (length := starts_others(s)):
        first, guard = s.peek(), _with_remark(s, unread)
        if s.accept("&&"):
            routine.clauses.append(Clause(guard, _with_remark(s, unread), s.since(first)))
        elif routine.clauses or s.sees("||"):
            raise s.document.error(
                guard.span, "syntax", "this scenario has no '&&'", "write guard && result"
            )
        else:
            routine.post = guard
        if not (s.accept("||", "or") or starts_others(s)):
            return
    first, *_ = [s.take() for _ in range(length)]
    s.read_as(first._replace(text=s.document.quote(s.since(first))), "others")
    if not s.accept_for("&&", ":", "and"):
        raise s.unexpected("'&&'", "write others && result")
    routine.clauses.append(Clause(None, _with_remark(s, unread), s.since(first)))
    if s.sees("||"):
        message = "another scenario follows 'others'"
        raise s.document.error(first.span, "syntax", message, "put 'others' last")


def _with_remark(s: Scanner, unread: tuple[str, ...]) -> Node:
    """A predicate, and any prose that follows it with no `and`."""
    first, predicate = s.peek(), Parser(s, *unread).expression()
    if starts_others(s) or not (remark := prose.read(s, *unread)):
        return predicate
    more = [Parser(s, *unread).expression()] if s.accept("and") else []
    return Node("and", (predicate, remark, *more), None, s.since(first))


def _skip_free_text(s: Scanner) -> None:
    end = _AFTER_FREE_TEXT.search(s.folded, s.at)
    s.at = end.start() if end else s.at


def _close(s: Scanner, routine: Routine, kind: str, *, is_defined: bool = False) -> None:
    if comment := accept_keyword(s, "comment"):
        start = s.at
        _skip_free_text(s)
        is_bare = not (is_defined or routine.post or routine.clauses or routine.body)
        if is_bare and (hidden := _CONDITION.search(s.folded, start, s.at)):
            message = f"this comment runs to the end of {routine.name}, and hides '{hidden[1]}'"
            raise s.document.error(comment.span, "syntax", message, "put the comment last")
    if not accept_keyword(s, f"end_{kind}"):
        if keyword(s) not in ("process", "function", "end_module", "module"):
            hint = "is an operator or 'and' missing before it?"
            raise s.unexpected(f"'end_{kind}'", hint)
        s.document.depart(routine.span, f"{routine.name} has no 'end_{kind}'")
    routine.readable = True
