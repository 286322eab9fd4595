"""Splits a `.ctl` file into its statements, of which some may be pasted from a header of C."""

import re
from collections.abc import Iterator

from casewright.core.diagnostics import Log, Place
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.sources.statecharts.readers.lines import Line, lines_of

DEFINE = re.compile(r"#\s*define\s+(?P<name>\w+)(?P<parameters>\([^()]*\))?\s*(?P<value>.*)")
_BLOCK_COMMENT = re.compile(r'(?s)("[^"\n]*"|//[^\n]*|#(?!define)[^\n]*)|/\*.*?\*/')
_COMMENT = re.compile(
    r"""^(?://|--|'[^']*$).*|("[^"]*"|'[^']*'|\b[Tt]#(?=[0-9]))|#.*|(?<=[;,{])\s*//.*"""
)
_CONDITIONAL = re.compile(
    r"#(?:(?:el)?if\s+[(!]*(?:[0-9A-Z_]+\b(?! [a-z])|defined).*|(?:ifdef|undef)\s+\w+|else)"
)


def statements_of(text: str, file: Place, log: Log) -> Iterator[Line]:
    """Each statement, without its comments. One goes on to the line that closes its braces."""
    lines = _uncommented(text, file, log)
    for place, statement in lines:
        while statement.count("{") > statement.count("}") and (line := next(lines, None)):
            statement += " " + line[1].partition("//")[0]
        yield place, statement.rstrip("; ")


def _uncommented(text: str, file: Place, log: Log) -> Iterator[Line]:
    blanked = _BLOCK_COMMENT.sub(lambda match: match[1] or re.sub(r".", " ", match[0]), text)
    for place, raw in lines_of(fold_lookalikes(blanked), file):
        if DEFINE.fullmatch(raw):
            yield place, re.split(r"//| # ", raw)[0].strip()
        elif _CONDITIONAL.fullmatch(raw):
            log.error("unsupported", f"`{raw}` is not applied", place, "keep the lines that count")
        elif statement := _COMMENT.sub(r"\1", raw).strip().rstrip(";"):
            yield place, statement
