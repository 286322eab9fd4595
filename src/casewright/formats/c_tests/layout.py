"""Breaks the long lines of generated C."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from casewright.formats.c_tests.names import TOKEN
from casewright.formats.c_text import comment

WIDTH, INDENT = 100, "    "
_STRING_PIECE = re.compile(r"(?:\\[0-7]{3}|\\.|[^\\]){1,60}")


def block(heading: str, statements: Iterable[str]) -> list[str]:
    """The lines of a compound statement such as a loop."""
    return [f"{heading} {{", *(INDENT + each for each in statements), "}"]


def function(heading: str, statements: Iterable[str]) -> str:
    lines = [heading, "{", *(each and INDENT + each for each in statements), "}"]
    return "\n".join(part for line in lines for part in broken(line))


def paragraphs(*groups: Iterable[str]) -> list[str]:
    """The lines of the groups that have any, with an empty line between two."""
    return [line for group in map(list, groups) if group for line in ["", *group]][1:]


def block_comment(lines: Iterable[str]) -> str:
    first, *rest = (comment(line)[3:-3] for line in lines)
    if not rest:
        return f"/* {first} */"
    return "\n".join([f"/* {first}", *(f" * {line}".rstrip() for line in rest), " */"])


def list_item(text: str) -> list[str]:
    """The indented lines of a sentence in a comment. What it quotes in backticks stays whole."""
    first, *rest = _filled(re.findall(r"(?:`[^`]*`|\S)+", text), WIDTH - 9) or [""]
    return [f"  {first}", *(f"      {line}" for line in rest)]


def broken(line: str) -> Iterator[str]:
    """A line as several that fit, broken at the commas of its longest pair of brackets."""
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) <= WIDTH:
        yield line
    elif cuts := _longest_list(line):
        items = [line[start:end].strip() for start, end in pairwise(cuts)]
        is_plain = line[cuts[0] - 1] == "{" and not any(
            "=" in each or "{" in each for each in items
        )
        yield line[: cuts[0]]
        for item in _filled(items, WIDTH - len(indent + INDENT)) if is_plain else items:
            yield from broken(indent + INDENT + item)
        yield indent + line[cuts[-1] :]
    elif literal := max(
        (m for m in TOKEN.finditer(line) if m[0][0] == '"'), key=_length, default=None
    ):
        pieces = f'"\n{indent}{INDENT}"'.join(_STRING_PIECE.findall(literal[0][1:-1]))
        yield from f'{line[: literal.start()]}"{pieces}"{line[literal.end() :]}'.split("\n")
    else:
        yield line


def _length(match: re.Match[str]) -> int:
    return len(match[0])


def _longest_list(line: str) -> list[int]:
    """Where the items of the longest list in brackets start, and where the last one ends."""
    lists, depth = list[list[int]](), 0
    for token in TOKEN.finditer(line):
        if token[0] in ("(", "{"):
            lists += [[token.end()]] * (depth == 0)
            depth += 1
        elif token[0] in (")", "}") and depth:
            depth -= 1
            lists[-1] += [token.start()] * (depth == 0)
        elif token[0] == "," and depth == 1:
            lists[-1].append(token.end())
    longest = max(lists, key=lambda cuts: cuts[-1] - cuts[0], default=[0])
    return longest if longest[-1] - longest[0] > WIDTH // 4 and not depth else []


def _filled(items: Iterable[str], width: int) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < width:
            lines[-1] += f" {item}"
        else:
            lines.append(item)
    return lines
