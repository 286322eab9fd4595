"""The pipe tables of a Markdown file, as GitHub shows them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from casewright.core.diagnostics import Log, Place
from casewright.formats.tables.grids import Grid
from casewright.formats.tables.rows import Detail, Row, mark_struck

SUFFIXES = (".md", ".markdown")
_PIPE = re.compile(r"(?<!\\)\|")
_CONTAINER = re.compile(r"(?:[\s>]*+(?:[-*+]|[0-9]+[.)])\s+)?[\s>]*")
_UNDER_HEADINGS = re.compile(r"(?m)^(?=.*\|)(?=.*--)[-|: ]+$")
_LITERAL = re.compile(r"(`+)(.+?)\1(?!`)|\\([!-/:-@\[-`{-~])")
"""A code span or an escaped sign, neither of which is markup."""
_EMPHASIS = re.compile(r"(?<![\w*)\]])(\*{1,3}|_{1,3})(?=[^\s*_])(.*?[^\s*_])\1(?![\w*(])")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_BREAK = re.compile(r"(?i)<br\s*/?>")
_TAG = re.compile(r"(?i)</?(b|i|em|strong|code|kbd|span|center|u)(\s+\w+=[^<>]*)?>|<!--.*?-->")
_ENTITY = re.compile(r"&#?\w+;")
_STRUCK = re.compile(r"(?i)~~([^~]+)~~|<(?:s|del|strike)>([^<]+)</(?:s|del|strike)>")
_TEX = {"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠", "lt": "<", "gt": ">"}
_TEX |= {"checkmark": "✓", "times": "×", "rightarrow": "→", "to": "→"}
_TEX_SIGN = re.compile(rf"\\({'|'.join(_TEX)})(?![a-z])")
_MATH = re.compile(r"\$([^$\\]*(?:\\[a-z][^$\\]*)+)\$")
_LONGEST_MARKUP = 2000
_FIRST_PLACEHOLDER = 0xF0000
"""Literal text stands aside as private-use characters while the markup around it is removed."""


def grids(text: str, place: Place, log: Log) -> list[Grid]:
    """Each table, named after the heading above it. One in a code block or a comment is none."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", text)
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    found, name, captions = [], Path(place.file or "").stem, list[str]()
    last: list[str] = []  # The text below the last table under this heading.
    for at, token in enumerate(tokens):
        first, end = token.map or (0, 0)
        here = replace(place, line=first + 1) if token.map else place
        if token.type == "heading_open":
            last += captions
            name, captions, last = _plain(tokens[at + 1].content) or name, [], []
        elif token.type == "paragraph_open":
            captions += map(_plain, tokens[at + 1].content.split("\n"))
            if _UNDER_HEADINGS.search(tokens[at + 1].content):
                hint = "give its headings and the line of dashes the same number of cells"
                log.warn("skipped", "this is no table in Markdown, and was not read", here, hint)
        elif token.type == "html_block" and re.match(r"(?is)(?!\s*<!--).*<table\b", token.content):
            log.warn("skipped", "a table in HTML is not read", here, "write it as a pipe table")
        elif token.type == "table_open":
            filled = [row for row in _rows(lines, first, end, place) if row.cells]
            last = []
            found.append(Grid(filled, here, name, is_markdown=True, captions=captions, below=last))
            captions = []
    last += captions
    return found


def _rows(lines: Sequence[str], first: int, end: int, place: Place) -> Iterator[Row]:
    """The rows of the table in these lines, which may be in a list or a quotation."""
    # Markdown ends a table at `> 30 | 45` or `- | 45`, but its author means a row.
    while end < len(lines) and _PIPE.search(lines[end]):
        end += 1
    quoting = re.compile(rf"(?:\s*>){{0,{lines[first + 1].count('>')}}}")
    for number, index in enumerate((first, *range(first + 2, end)), 1):
        prefix = (quoting if index > first else _CONTAINER).match(line := lines[index])
        yield _row(line, prefix.end() if prefix else 0, number, replace(place, line=index + 1))


def _row(line: str, start: int, number: int, place: Place) -> Row:
    parts = _PIPE.split(line[start:].strip())
    parts = parts[not parts[0] : len(parts) - (not parts[-1])]
    cells, details = [_plain(part.strip().replace("\\|", "|")) for part in parts], {}
    for column, text in enumerate(cells):
        if ("~~" in text or "</" in text) and _STRUCK.search(text):
            is_whole = _STRUCK.fullmatch(text) is not None
            kept = _STRUCK.sub(r"\1\2" if is_whole else " ", text).strip()
            cells[column] = mark_struck(kept) if is_whole else kept
            details[column] = Detail(struck=is_whole, edited=not is_whole)
    while cells and not cells[-1]:
        cells.pop()
    return Row(cells, number, place, line, "|", len(parts), details)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """The text without its markup. Stars between operands, as in `a*b*c`, stay."""
    import html

    if len(text) > _LONGEST_MARKUP:
        return text
    literals: dict[int, str] = {}

    def set_aside(match: re.Match[str]) -> str:
        literals[code := _FIRST_PLACEHOLDER + len(literals)] = match[3] or match[2].strip()
        return chr(code)

    text = _MATH.sub(lambda math: _TEX_SIGN.sub(lambda sign: _TEX[sign[1]], math[1]), text)
    text = _BREAK.sub("\n", _TAG.sub("", _LINK.sub(r"\1", _LITERAL.sub(set_aside, text))))
    text = _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).translate(literals).strip()
