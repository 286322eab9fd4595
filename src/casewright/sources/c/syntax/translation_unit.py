"""Reads the functions that a preprocessed translation unit defines."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from itertools import accumulate

from casewright.coverage.paths import deep_stack
from casewright.sources.c.syntax import libclang
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.hidden_flow import HiddenFlow, declared_returning_twice
from casewright.sources.c.syntax.libclang import CursorKind, Node, ParseError
from casewright.sources.c.syntax.line_markers import Origin, markers_of
from casewright.sources.c.syntax.statements import NotUnderstood, StatementReader
from casewright.sources.c.syntax.tree import Block, Function, Span

_ARGUMENTS = (
    "-xc",
    "-undef",
    "-nostdinc",
    "-fno-builtin",
    "-w",
    "-Wno-everything",
    "-ferror-limit=0",
)
_ABOUT_THE_TARGET = re.compile(
    r"static assertion failed|.* attribute (takes|only applies|requires)"
)
"""Errors after which the tree is whole. The real compiler is the judge of these."""
FUNCTION_BODY = re.compile(r"(?m)[);](?:\s|^#.*)*+\{")
"""It matches up to the opening brace of every function, and of a few other things."""
_NAKED = re.compile(r"\(\s*_*naked_*\s*[,)]|\b__naked\b")
_PARALLEL = re.compile(r"#\s*pragma\s+(omp|acc)\b")


class UnreadableUnit(Exception):
    """Clang cannot parse the user's part of a unit, so it may miss a whole function."""


def takes_arguments(arguments: Sequence[str]) -> bool:
    """Whether libclang knows a target and its options."""
    try:
        with libclang.parsed(b"int x;", (*_ARGUMENTS, *arguments)) as (_, errors):
            return not errors
    except ValueError:
        return False


def read_functions(
    text: str,
    arguments: Sequence[str],
    is_measured: Callable[[str], bool],
    *,
    fold: bool = True,
    keywords: Sequence[str] = (),
) -> dict[int, Function]:
    """The functions in the measured files of a unit, by where each starts in its text.

    `text` is held as Latin-1, and `arguments` tell clang of the target and the dialect.
    Without `fold`, only a literal counts as a constant. `keywords` are the vendor's own.
    """
    with parsed_unit(text, arguments, is_measured, fold=fold, keywords=keywords) as (_, functions):
        return functions


@contextmanager
def parsed_unit(
    text: str,
    arguments: Sequence[str],
    is_measured: Callable[[str], bool],
    *,
    fold: bool = True,
    keywords: Sequence[str] = (),
) -> Iterator[tuple[Node, dict[int, Function]]]:
    """Clang's tree of a unit, which lasts as long as the context, and what `read_functions` has."""
    markers, functions = markers_of(text), dict[int, Function]()

    def is_users(offset: int) -> bool:
        return is_measured(markers.file_at(offset))

    with ExitStack() as stack:

        def parse(version: str, *macros: str) -> tuple[str, Node, list[ParseError]]:
            context = libclang.parsed(version.encode("latin-1"), (*_ARGUMENTS, *arguments, *macros))
            unit, errors = stack.enter_context(context)
            errors = [error for error in errors if not _ABOUT_THE_TARGET.match(error.message)]
            own = [error for error in errors if error.offset < 0 or is_users(error.offset)]
            if errors and not own:
                own = _skipped_bodies(version, unit, errors, is_users)
            return version, unit, own

        stack.enter_context(deep_stack())
        parsed_text, unit, errors = first = parse(text)
        if errors or keywords:  # Only then, since elsewhere `__data` is a name like any other.
            from casewright.sources.c.syntax.vendor_keywords import MACROS, without_vendor_keywords

            second = parse(without_vendor_keywords(text, keywords), *MACROS)
            parsed_text, unit, errors = second if len(second[2]) <= len(errors) else first
        never_returning: dict[str, bool] = {}
        returning_twice = declared_returning_twice(unit, text)
        for node in unit.children_of_kind(CursorKind.FUNCTION):
            if text.endswith(("}", "%>"), 0, node.end) and is_users(node.end - 1):
                own = [error for error in errors if node.start <= error.offset < node.end]
                errors = [error for error in errors if error not in own]
                problem = f"clang cannot parse it: {own[0].message}" if own else None
                span = slice(node.start, node.end)
                source = FunctionText(parsed_text[span])
                source.text = text[span]
                reader = _FunctionReader(node.as_origin(), source, markers.origin(node.start))
                functions[node.start] = reader.read(
                    never_returning, returning_twice, problem, fold=fold
                )
        if errors:
            file, line = markers.origin(max(errors[0].offset, 0))
            raise UnreadableUnit(f"clang cannot parse {file}:{line}: {errors[0].message}")
        yield unit, functions


def _skipped_bodies(
    text: str, unit: Node, errors: Sequence[ParseError], is_users: Callable[[int], bool]
) -> list[ParseError]:
    """An error for each of the user's functions that clang skipped after an error in a header."""
    spans = sorted((node.start, node.end) for node in unit.children)
    ends = [0, *accumulate((end for _, end in spans), max)]
    skipped = []
    for body in FUNCTION_BODY.finditer(text):
        brace = body.end() - 1
        if ends[bisect_right(spans, (brace, len(text)))] <= brace and is_users(brace):
            earlier = [error for error in errors if error.offset < brace] or errors
            skipped.append(ParseError(brace, f"in a header before it: {earlier[-1].message}"))
    return skipped


class _FunctionReader:
    def __init__(self, node: Node, source: FunctionText, origin: Origin) -> None:
        self._node, self._text, self._origin = node, source, origin

    def read(
        self,
        never_returning: dict[str, bool],
        returning_twice: Set[str],
        problem: str | None,
        *,
        fold: bool,
    ) -> Function:
        text, end = self._text, self._node.end
        function = Function(
            name=self._node.name,
            file=self._origin.file,
            line=self._origin.line,
            text=text.text,
            body=Block(Span(end, end), []),
            indirect_targets=[],
            hidden_jumps=[],
            calls_returning_twice=[],
            unmeasured=problem or self._obstacle(),
        )
        if function.unmeasured:
            return function
        try:
            [body] = self._node.children_of_kind(CursorKind.COMPOUND)
            block = StatementReader(text, never_returning, fold=fold).block(body)
        except NotUnderstood:
            function.unmeasured = "clang cannot parse all of it"
            return function
        flow = HiddenFlow(text, body, returning_twice)
        if flow.unmeasured:
            function.unmeasured = flow.unmeasured
            return function
        function.body = block
        function.indirect_targets, function.hidden_jumps = flow.indirect_targets, flow.hidden_jumps
        function.calls_returning_twice = flow.calls_returning_twice
        return function

    def _obstacle(self) -> str | None:
        if "naked" in self._text.text and _NAKED.search(FunctionText(self._text.text).code):
            return "it is naked, and so has no frame for a probe"
        if _PARALLEL.search(self._text.text):
            return "an OpenMP or OpenACC pragma shares its variables among threads"
        return None
