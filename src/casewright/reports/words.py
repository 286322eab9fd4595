"""Phrases and measurements that several reports share."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from casewright.core.suites import Status, Suite
from casewright.core.values import counted


def size_claim(suite: Suite) -> str:
    """What is proved about the number of cases."""
    if suite.having(Status.UNDECIDED):
        return "incomplete"
    return "minimal" if suite.minimal else f"at least {suite.lower_bound} needed"


def tally(suites: Iterable[Suite]) -> str:
    """Such as `7 obligations: 6 covered, 1 infeasible`."""
    counts = Counter(each.status for suite in suites for each in suite.obligations)
    parts = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
    return f"{counted(counts.total(), 'obligation')}: {parts}".removesuffix(": ")


def width(text: str) -> int:
    """The columns that `text` takes: two for an East Asian character, none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text) + wide - sum(unicodedata.category(each) == "Mn" for each in text)
