"""A command at work on C files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from casewright.coverage.data import CoverageData, FileData
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.scoring.arguments import read_data
from casewright.runtime.files import read_bytes
from casewright.sources.base.code_invocation import CodeInvocation
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.unit_file import UnitFile


class ChosenFile(NamedTuple):
    file: UnitFile
    functions: list[ParsedScope]
    """Those that were asked for, in the order of the file."""


class CInvocation(CodeInvocation):
    def files_in(self, folder: Path) -> Iterator[Path]:
        return folder.rglob("*.c")

    def files(self, options: ScoringOptions) -> Iterator[ChosenFile]:
        """Each file that can be read, with the data of `--keep`. It needs `deep_stack`."""
        kept = CoverageData()
        for data_file in self.request.tests:
            kept.merge(read_data(data_file, str(data_file), self.log))
        for path in self.paths:
            with self.log.catching():
                source = read_bytes(path, self.log)
                recorded = self.kept_data(path, source, kept)[0] if kept.files else FileData()
                file = UnitFile(read_unit(path), source, recorded, options, self.log)
                yield ChosenFile(file, self.chosen(path, [(s.name, s) for s in file.functions]))
