"""The preprocessed text of one function, for the questions that clang's tree does not answer."""

import re
from bisect import bisect_left
from functools import cached_property

from casewright.sources.c.syntax.libclang import Node

_NO_CODE = re.compile(
    r"""(?m)^[ \t]*\#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|<[%:]|[%:]>"""
    r"|\b\d[\w.]*(?:'[\w.]+)+"
)
_DIGRAPHS = {"<%": "{ ", "%>": " }", "<:": "[ ", ":>": " ]"}
_BRACKET = re.compile(r"[][()]")
_WORD = re.compile(r"\w+")
_WORD_NOT_CALLED = re.compile(r"\b\w++(?!\s*\()")
_TYPEOF = re.compile(r"\b_*typeof(_unqual)?_*$")
_SPACE = re.compile(r"\s*")


def _blanked(match: re.Match[str]) -> str:
    if match[0] in _DIGRAPHS:
        return _DIGRAPHS[match[0]]
    if match[0][0].isdigit():  # C23 separates digits with quotes.
        return match[0].replace("'", "0")
    return (" " if match[0].lstrip()[0] == "#" else '"') * len(match[0])


class NotUnderstood(Exception):
    """Clang's tree leaves out some of a function's text."""


class FunctionText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _NO_CODE.sub(_blanked, text)
        """The text, with spaces for directives, quotes for all of each string, and no digraphs."""

    @cached_property
    def possible_locals(self) -> set[str]:
        """Words among which is each parameter and variable, since not every use is a call."""
        heading = self.code.partition("{")[0]
        return {*_WORD.findall(heading), *_WORD_NOT_CALLED.findall(self.code)}

    def of(self, node: Node) -> str:
        return self.code[node.start : node.end]

    def between(self, first: Node, second: Node) -> str:
        return self.code[first.end : second.start].strip()

    def next_token(self, offset: int) -> int:
        """The start of the first token at or after an offset."""
        space = _SPACE.match(self.code, offset)
        return space.end() if space else offset

    def previous_token(self, offset: int) -> int:
        """The end of the last token before an offset."""
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return offset

    def is_operand_of_typeof(self, node: Node) -> bool:
        end = self.previous_token(node.start)
        return bool(_TYPEOF.search(self.code, max(end - 20, 0), end))

    def closing(self, offset: int) -> int:
        """The end of the first parentheses or square brackets from an offset on."""
        depth = 0
        for bracket in _BRACKET.finditer(self.code, offset):
            depth += 1 if bracket[0] in "([" else -1
            if not depth:
                return bracket.end()
        return len(self.code)


class Occurrences:
    """Where a pattern matches in some code, so that a walk can pass over the nodes without it."""

    def __init__(self, pattern: re.Pattern[str], code: str) -> None:
        self._offsets = [match.start() for match in pattern.finditer(code)]

    def between(self, start: int, end: int) -> list[int]:
        return self._offsets[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]

    def within(self, node: Node) -> bool:
        index = bisect_left(self._offsets, node.start)
        return index < len(self._offsets) and self._offsets[index] < node.end
