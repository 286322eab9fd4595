"""A Python file's text: the pieces of it that reports quote, and the pragmas in its comments."""

import ast
import re
import sys
import tokenize
from collections import defaultdict
from importlib.util import decode_source

from casewright.core.diagnostics import Log, Place
from casewright.coverage.pragmas import Pragma, pragmas_in
from casewright.model.coverage import Extent
from casewright.sources.python.syntax.decisions import DecisionLeaf, DecisionSite

_PRAGMA_SIGN = re.compile(r"(?i)#\s*(pragma|casewright\s*:)")
_LAYOUT = {tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT}


class PythonText:
    def __init__(self, source: bytes) -> None:
        self.lines = tuple(decode_source(source).removesuffix("\n").split("\n"))

    def _column(self, line: int, offset: int) -> int:
        """The column, in characters from 1, of one of Python's offsets in bytes of UTF-8."""
        text = self.lines[line - 1]
        return 1 + (offset if text.isascii() else len(text.encode()[:offset].decode()))

    def _extent(self, first: ast.expr | ast.pattern, last: ast.expr | ast.pattern) -> Extent:
        end = last.end_lineno or last.lineno
        column = self._column(first.lineno, first.col_offset)
        return Extent(first.lineno, column, end, self._column(end, last.end_col_offset or 0))

    def quote(self, node: ast.expr | ast.pattern) -> str:
        """A node's text: as it is written if that is on one line, and otherwise unparsed."""
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        line, column, _, end = self._extent(node, node)
        return self.lines[line - 1][column - 1 : end - 1]

    def locate(self, site: DecisionSite, leaf: DecisionLeaf | None = None) -> tuple[str, Extent]:
        """The text and place of a decision, or of one of its conditions."""
        expr = leaf.expr if leaf else site.node
        if site.enclosure.string and sys.version_info < (3, 12):  # It has no true positions there.
            return ast.unparse(expr), self._extent(site.enclosure.string, site.enclosure.string)
        if leaf and leaf.link is not None and isinstance(expr, ast.Compare):
            return ast.unparse(expr), self._extent(expr.left, expr.comparators[0])
        return self.quote(expr), self._extent(expr, expr)

    def code_lines(self) -> set[int]:
        """The lines that are part of a logical line."""
        lines, first = set[int](), 0
        for token in tokenize.generate_tokens((f"{line}\n" for line in self.lines).__next__):
            if token.type == tokenize.NEWLINE and first:
                lines.update(range(first, token.start[0] + 1))
                first = 0
            elif token.type not in _LAYOUT and token.type != tokenize.COMMENT:
                first = first or token.start[0]
        return lines

    def pragmas(self, file: str, log: Log) -> dict[int, list[Pragma]]:
        """The pragmas, by the line of code that each is about. Ours may stand alone above it."""
        if not _PRAGMA_SIGN.search("\n".join(self.lines)):
            return {}
        by_line, waiting = defaultdict[int, list[Pragma]](list), list[Pragma]()
        for token in tokenize.generate_tokens((f"{line}\n" for line in self.lines).__next__):
            line, column = token.start
            if token.type == tokenize.COMMENT:
                pragmas = pragmas_in(token.string, "#", Place(file, line, column + 1), log)
                if self.lines[line - 1][:column].strip():
                    by_line[line] += pragmas
                else:
                    waiting += (pragma for pragma in pragmas if pragma.kind == "justify")
            elif waiting and token.type not in _LAYOUT:
                for pragma in waiting:
                    if (pragma.place.column or 0) > column + 1 and token.type != tokenize.OP:
                        message = "this pragma is indented further than the code below it"
                        hint = "put it above the code that it is for"
                        log.error("pragma", message, pragma.place, hint)
                    else:
                        by_line[line].append(pragma)
                waiting.clear()
        return {line: pragmas for line, pragmas in by_line.items() if pragmas}
