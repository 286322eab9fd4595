"""The commands with which `casewright cc` has compiled each source."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from casewright.coverage.data import DataError
from casewright.formats.c_tests import options_in
from casewright.model.c_sources import BuildOptions
from casewright.sources.c.compiler.build_command import BuildCommand
from casewright.sources.c.recording import notes
from casewright.sources.c.recording.data_folder import Compilation, DataFolder, read_compilation
from casewright.sources.c.reporting.selection import CSelection


class MeasuredBuilds:
    """The records of some data folders. A damaged one is left out, as `report` names it."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._records = list[tuple[Compilation, Path]]()
        for folder in folders:
            with suppress(OSError):
                for path in DataFolder(folder).compilations:
                    with suppress(DataError):
                        self._records.append((read_compilation(path), folder))
        self._records.sort(key=lambda record: (record[0].source, record[0].output))
        self._included = cache(_included)

    def commands_for(self, source: Path, *, every: bool = False) -> list[BuildCommand]:
        """Those that compiled the source; failing any, or for `every`, those that included it.

        Those of generated tests count only in the same way, after all the user's own.
        """
        found = self._compiling(source)
        if every or not found:
            including = self._including(source)
            own = [record for record in including if not _generated_options(*record)]
            found += including if every else own or including
        return [*dict.fromkeys(_command(*record) for record in found if record[0].compiler)]

    def has_compiled(self, source: Path) -> bool:
        return bool(self._compiling(source) or self._including(source))

    def product_including(self, source: Path) -> Path | None:
        """A source that is no test and includes this one, and so can reach what is static in it."""
        for compilation, folder in self._including(source):
            includer = _moved(compilation.source, compilation, folder)
            root = Path(os.path.commonpath([includer.parent, source.resolve().parent]))
            names = {str(includer.relative_to(root)), str(source.resolve().relative_to(root))}
            if str(includer.relative_to(root)) not in CSelection(root, (), ()).tests_among(names):
                return includer
        return None

    def _compiling(self, source: Path) -> list[tuple[Compilation, Path]]:
        whole = source.resolve()
        named = (each for each in self._records if each[0].source.endswith(whole.name))
        return [each for each in named if _moved(each[0].source, *each) == whole]

    def _including(self, source: Path) -> list[tuple[Compilation, Path]]:
        return [each for each in self._records if source.resolve() in self._included(*each)]


def _included(compilation: Compilation, folder: Path) -> set[Path]:
    """The `.c` files that a unit includes."""
    with suppress(DataError):
        read = notes.read(folder / f"{compilation.unit}.notes", compilation.unit)
        return {_moved(name, compilation, folder) for name in read.includes if name.endswith(".c")}
    return set()


def _moved(name: str, compilation: Compilation, folder: Path) -> Path:
    """Where a file is now, if it has moved along with its data folder."""
    if compilation.folder == str(folder) or Path(name).anchor != folder.anchor:
        return Path(name)
    moved = (folder / os.path.relpath(name, compilation.folder)).resolve()
    return moved if moved.exists() else Path(name)


def _command(compilation: Compilation, folder: Path) -> BuildCommand:
    flags = compilation.flags
    if options := _generated_options(compilation, folder):
        given = {*re.findall(r"(?m)^-D\s?(\w+)", "\n".join(flags))}
        for name, body in options.macros:
            if body is None:
                flags += (f"-U{name}",)
            elif name.partition("(")[0] not in given:
                flags += (f"-D{name}={body}",)
        flags += tuple(word for file in options.forced_includes for word in ("-include", str(file)))
    command = BuildCommand(compilation.compiler, flags, compilation.keywords)
    return command.placed_in(_moved(compilation.directory, compilation, folder))


def _generated_options(compilation: Compilation, folder: Path) -> BuildOptions | None:
    """The options that a generated test file holds, and so its command need not."""
    with suppress(OSError):
        path = _moved(compilation.source, compilation, folder)
        return options_in(path.read_text(encoding="utf-8-sig", errors="replace"), path)
    return None
