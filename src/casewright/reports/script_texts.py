"""The cases that call code, each on one line in the language of that code."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from casewright.model.c_sources import CTest
from casewright.model.call_scripts import Script
from casewright.reports.python_printer import ScriptPrinter


class ScriptText(NamedTuple):
    steps: Sequence[str]
    """What it sets up and calls, in the pieces between which a line may break."""
    outcome: str

    @property
    def summary(self) -> str:
        return "; ".join(self.steps)


def script_texts(scripts: Iterable[Script | CTest | None]) -> list[ScriptText]:
    """A text for each script that is there. Those of Python agree on the names that they import."""
    given = [script for script in scripts if script]
    printer = ScriptPrinter([script for script in given if isinstance(script, Script)])

    def text(script: Script | CTest) -> ScriptText:
        if isinstance(script, Script):
            return ScriptText([printer.summary(script)], printer.outcome(script))
        # It loads the templates' engine, which most commands have no use for.
        from casewright.formats.c_tests.descriptions import describe

        return ScriptText((described := describe(script)).steps, described.outcome)

    return [*map(text, given)]
