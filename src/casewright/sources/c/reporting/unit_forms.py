"""The functions of one unit as forms, with what earlier runs recorded of the same code."""

import re
from collections.abc import Hashable, Iterator, Sequence, Set
from pathlib import PurePath

from casewright.sources.c.reporting.forms import Form
from casewright.sources.c.reporting.source_map import SourceMap
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.reporting.tokens import preprocessed_tokens
from casewright.sources.c.syntax.tree import Function, Span

_NUMBER = re.compile(r"\d+")


def form_of(function: Function) -> Form:
    return Form(function, preprocessed_tokens(function.text), PurePath(function.file).name)


def credit_runs(
    form: Form, measured: Sequence[Form], source: SourceText, library_macros: Set[str]
) -> None:
    """Add to a form the runs of each `measured` form that is the same code.

    Two compilers spell the macros of their libraries differently, as with `INT_MAX`. Forms that
    differ only inside the uses of those macros are the same code, if their logic is alike.
    """
    for other in measured:
        if other.identity() == form.identity():
            form.recorded.merge(other.recorded)
        elif _as_written(other, source, library_macros) == _as_written(
            form, source, library_macros
        ):
            _translate(other, form)


def _as_written(form: Form, source: SourceText, library_macros: Set[str]) -> Hashable:
    """What a form is, apart from the expansion of each macro that involves the library."""
    source_map, function = SourceMap(source, form.function, form.tokens), form.function
    code = tuple(
        tuple(written) if _involves(written, library_macros, source) else form.code(expansion)
        for written, expansion in source_map.macro_uses()
    )
    statements = tuple(
        (s.kind, source_map.extent(s.header), s.constant) for s in function.body.walk()
    )
    decisions = tuple(
        (d.shape, bool(d.dead_by), *map(source_map.extent, d.conditions))
        for d in function.decisions
    )
    return function.line, code, statements, decisions, function.unmeasured


def _involves(words: Sequence[str], library_macros: Set[str], source: SourceText) -> bool:
    """Whether some words name a macro of the library, or a macro whose body does."""
    for word in (pending := [*dict.fromkeys(words)]):
        if word in library_macros:
            return True
        bodies = (inner for macro in source.definitions(word) for inner in macro.body)
        pending += (inner for inner in dict.fromkeys(bodies) if inner not in pending)
    return False


def _translate(measured: Form, form: Form) -> None:
    """Add the runs of a form whose statements and decisions correspond one to one."""
    pairs = zip(_boundaries(measured), _boundaries(form), strict=True)
    tokens = {f"{theirs}": f"{ours}" for theirs, ours in pairs}

    def translated(key: str) -> str:
        return _NUMBER.sub(lambda number: tokens.get(number[0], "?"), key)

    form.recorded.statements.update(map(translated, measured.recorded.statements))
    for key, paths in measured.recorded.paths.items():
        form.recorded.paths[translated(key)] |= paths
    for number, vectors in measured.recorded.vectors.items():
        for vector, tests in vectors.items():
            form.recorded.add_vector(number, vector, *tests)


def _boundaries(form: Form) -> Iterator[int]:
    """The tokens at which its statements and blocks start and end, which keys are made of."""
    spans: list[Span] = [form.function.body.span]
    for statement in form.function.body.walk():
        spans += statement.span, *(block.span for block in statement.blocks)
    yield from (form.tokens.index(span.end) for span in spans)
    yield from (form.tokens.index(span.start) for span in spans)
