"""One line for each property: its verdict, a tab, and its text."""

from casewright.model.results import Extras, Result
from casewright.reports.characters import inert


def render(result: Result, extras: Extras) -> bytes:
    return "".join(f"{each.verdict}\t{inert(each.text)}\n" for each in result.properties).encode()
