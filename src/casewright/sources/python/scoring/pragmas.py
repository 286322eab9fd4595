"""The comments that take code out of the score."""

import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from casewright.core.diagnostics import Log, Place

_SIGN = re.compile(r"(?i)#\s*(pragma|casewright\s*:)")
_COMMON = re.compile(r"(?i)#\s*pragma:?\s*no\s*(cover|branch)\b")
_OURS = re.compile(r"(?i)#\s*casewright\s*:\s*(.*)")
_JUSTIFY = re.compile(r"(?i)justif(?:y|ied)\s*(?P<paths>[\d(][\d(),\s]*)?:\s*(?P<reason>.*\w.*)")
_LAYOUT = {tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT}

Kind = Literal["no cover", "no branch", "justify"]


@dataclass(frozen=True, slots=True)
class Pragma:
    kind: Kind
    place: Place
    reason: str = ""
    paths: frozenset[str] = frozenset()
    """The digits of the only paths that it justifies, if it names any."""


def read_pragmas(lines: Sequence[str], file: str, log: Log) -> dict[int, list[Pragma]]:
    """By the line of code that each is about. Ours may also stand alone above that line."""
    found: defaultdict[int, list[Pragma]] = defaultdict(list)
    if not _SIGN.search("\n".join(lines)):
        return {}
    waiting: list[Pragma] = []
    for token in tokenize.generate_tokens((f"{line}\n" for line in lines).__next__):
        line, column = token.start
        if token.type == tokenize.COMMENT:
            pragmas = _parse(token.string, Place(file, line, column + 1), log)
            if lines[line - 1][:column].strip():
                found[line] += pragmas
            else:
                waiting += (pragma for pragma in pragmas if pragma.kind == "justify")
        elif waiting and token.type not in _LAYOUT:
            for each in waiting:
                if (each.place.column or 0) > column + 1 and token.type != tokenize.OP:
                    message = "this pragma is indented further than the code below it"
                    log.error("pragma", message, each.place, "put it above the code that it is for")
                else:
                    found[line].append(each)
            waiting.clear()
    return {line: pragmas for line, pragmas in found.items() if pragmas}


def _parse(comment: str, place: Place, log: Log) -> Iterator[Pragma]:
    for common in _COMMON.finditer(comment):
        yield Pragma("no cover" if common[1].lower() == "cover" else "no branch", place)
    if not (ours := _OURS.search(comment)):
        return
    if parts := _JUSTIFY.fullmatch(ours[1].rstrip()):
        paths = frozenset((parts["paths"] or "").replace(",", " ").split())
        yield Pragma("justify", place, parts["reason"].partition("  #")[0].strip(), paths)
    else:
        message = "this pragma gives no reason, or is misspelt, so it justifies nothing"
        log.error("pragma", message, place, "write # casewright: justify: the reason")
