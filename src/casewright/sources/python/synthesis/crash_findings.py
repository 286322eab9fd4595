"""Turns the crashes that the searches met into findings, one for each exception and line.

The ways in which one function refuses malformed text make one finding.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from casewright.core.diagnostics import Place
from casewright.core.values import listed
from casewright.coverage.items import CoverageItem
from casewright.model.call_scripts import Script
from casewright.model.findings import Finding
from casewright.sources.python.synthesis.cases import json_inputs
from casewright.sources.python.synthesis.jobs import SearchAnswer
from casewright.sources.python.synthesis.subjects import Subject

_OF_PARSERS = {"ValueError", "JSONDecodeError", "InvalidOperation", "UnicodeDecodeError"}


class CrashInputs:
    def __init__(self, subjects: Sequence[Subject], answers: Iterable[SearchAnswer | None]) -> None:
        self._subjects = subjects
        found = [pair for answer in answers if answer for pair in answer.crashes]
        found.sort(key=lambda pair: (int(pair[1].what), pair[1].where, len(repr(pair[0]))))
        self._smallest: dict[CoverageItem, Script] = {}
        for script, crash in found:
            self._smallest.setdefault(crash, script)

    @property
    def scripts(self) -> list[Script]:
        return list(self._smallest.values())

    def findings(
        self, replays: Iterable[Script | None], place: Callable[[int], Place]
    ) -> Iterator[Finding]:
        """A finding for each of `scripts` that raised the same again, as `replays` shows."""
        groups = defaultdict[tuple[str, str, str], list[tuple[str, Script]]](list)
        for (_, name, line), script in zip(self._smallest, replays, strict=True):
            owners = [s.name for s in self._subjects if int(line) in s.scopes[0].lines]
            if script and script.raises:
                key = [*owners, "<module>"][0], name, "" if name in _OF_PARSERS else line
                groups[key].append((line, script))
        for (owner, name, _), ((first, script), *others) in groups.items():
            message = f"it raises {name}, which it neither raises on purpose nor documents"
            if lines := [line for line, _ in others]:
                message += f"; also on line{'s' * bool(lines[1:])} {listed(lines)}"
            yield Finding(
                code="crash",
                severity="warning",
                subject=owner,
                message=message,
                witness=json_inputs(script),
                place=place(int(first)),
                script=script,
            )
