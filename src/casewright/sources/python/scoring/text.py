"""A file's text, and the pieces of it that reports quote."""

import ast
import sys
from importlib.util import decode_source

from casewright.model.coverage import Extent
from casewright.sources.python.decisions import Leaf, Site


class Text:
    def __init__(self, source: bytes) -> None:
        self.lines = tuple(decode_source(source).removesuffix("\n").split("\n"))

    def _column(self, line: int, offset: int) -> int:
        """Python counts bytes of UTF-8."""
        text = self.lines[line - 1]
        return 1 + (offset if text.isascii() else len(text.encode()[:offset].decode()))

    def _extent(self, first: ast.expr | ast.pattern, last: ast.expr | ast.pattern) -> Extent:
        end = last.end_lineno or last.lineno
        columns = (
            self._column(first.lineno, first.col_offset),
            self._column(end, last.end_col_offset or 0),
        )
        return Extent(first.lineno, columns[0], end, columns[1])

    def quote(self, node: ast.expr | ast.pattern) -> str:
        """As it is written, if that is on one line."""
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        line, column, _, end = self._extent(node, node)
        return self.lines[line - 1][column - 1 : end - 1]

    def locate(self, site: Site, leaf: Leaf | None = None) -> tuple[str, Extent]:
        """The text and place of a decision, or of one of its conditions."""
        expr = leaf.expr if leaf else site.node
        if site.setting.string and sys.version_info < (3, 12):  # It has no true positions there.
            return ast.unparse(expr), self._extent(site.setting.string, site.setting.string)
        if leaf and leaf.link is not None and isinstance(expr, ast.Compare):
            return ast.unparse(expr), self._extent(expr.left, expr.comparators[0])
        return self.quote(expr), self._extent(expr, expr)
