"""The comments that exclude code from the score, or justify a gap."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from casewright.core.diagnostics import Log, Place

_JUSTIFY = re.compile(r"(?i)justif(?:y|ied)\s*(?P<paths>[\d(][\d(),\s]*)?:\s*(?P<reason>.*\w.*)")

PragmaKind = Literal["no cover", "no branch", "justify"]


@dataclass(frozen=True, slots=True)
class Pragma:
    kind: PragmaKind
    place: Place
    reason: str = ""
    paths: frozenset[str] = frozenset()
    """The digits of the only paths that it justifies, if it names any."""


def pragmas_in(comment: str, marker: str, place: Place, log: Log) -> Iterator[Pragma]:
    """The pragmas of one comment, in a language whose comments start with `marker`."""
    start = rf"(?i){re.escape(marker)}\s*"
    for common in re.finditer(start + r"pragma:?\s*no\s*(cover|branch)\b", comment):
        yield Pragma("no cover" if common[1].lower() == "cover" else "no branch", place)
    if not (ours := re.search(start + r"casewright\s*:\s*(.*)", comment)):
        return
    if parts := _JUSTIFY.fullmatch(ours[1].rstrip()):
        paths = frozenset((parts["paths"] or "").replace(",", " ").split())
        yield Pragma("justify", place, parts["reason"].partition(f"  {marker}")[0].strip(), paths)
    else:
        message = "this pragma gives no reason, or is misspelt, so it justifies nothing"
        log.error("pragma", message, place, f"write {marker} casewright: justify: the reason")
