"""How `report` and `combine` read C. A project that has none loads none of the readers."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from casewright.core.diagnostics import Log
from casewright.coverage.data import CoverageData
from casewright.coverage.parsed_file import FileParser, Gathered, Language
from casewright.sources.c.recording.locations import project_folders
from casewright.sources.c.reporting.selection import CSelection


def _parser(root: Path, files: Iterable[Path]) -> FileParser:
    from casewright.sources.c.parsed_file import parser

    return parser(root, files)


def _collect(root: Path, log: Log) -> CoverageData:
    if not project_folders(root):
        return CoverageData()
    from casewright.sources.c.recording.collect import collect

    return collect(root, root, log)


def _gather(sources: Sequence[Path], root: Path, log: Log) -> Gathered:
    from casewright.sources.c.imports.gather import gather_imports
    from casewright.sources.c.recording.gather import gather

    imported = gather_imports(sources, root, log)
    others = [source for source in sources if source.is_dir() or source not in imported.sources]
    if sources and not others:
        return imported
    built = gather(others, root, log)
    built.data.merge(imported.data)
    return Gathered(built.data, built.sources | imported.sources)


LANGUAGE = Language(CSelection, _parser, _collect, _gather)
