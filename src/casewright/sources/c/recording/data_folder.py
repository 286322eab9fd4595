"""A data folder, in which compiling leaves notes and running leaves flags.

docs/c-targets.md describes its files. Each is replaced whole or changed in place, so any number of
compilers and programs can use a folder at once.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from casewright.coverage.data import DataError
from casewright.runtime.atomic_write import replace_file

FORMAT = 1
_FLAGS = re.compile(r"([0-9a-f]{16})-([0-9a-f]{4})-[0-9a-f]{8}\.flags")


class Compilation(NamedTuple):
    """The unit that was last made from one source for one output. Its paths are absolute."""

    unit: str
    source: str
    output: str
    folder: str
    """Where the data folder was then."""
    is_bare: bool
    directory: str = ""
    """Where the compiler ran. A record from before proofs were possible has none of the rest."""
    compiler: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """Those that say what the source means."""
    keywords: tuple[str, ...] = ()


def record(compilation: Compilation, notes: bytes) -> None:
    """Keep a unit's notes, and let it supersede the unit that had its source and output."""
    folder = Path(compilation.folder)
    replace_file(folder / f"{compilation.unit}.notes", notes)
    # Relative names still match once a tree has been moved.
    names = [_relative(name, folder) for name in (compilation.source, compilation.output)]
    key = hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
    document = {"casewright": "c-compilation", "format": FORMAT, **compilation._asdict()}
    replace_file(folder / f"{key}.current", json.dumps(document).encode())


def _relative(name: str, folder: Path) -> str:
    return os.path.relpath(name, folder) if Path(name).anchor == folder.anchor else name


def read_compilation(path: Path) -> Compilation:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise DataError(f"it has format {document['format']}, from a later casewright")
        *texts, is_bare = (document[name] for name in Compilation._fields[:5])
        unit, source, output, folder = map(str, texts)
        command = (tuple(map(str, document.get(name, ()))) for name in Compilation._fields[6:])
        directory = str(document.get("directory", ""))
        return Compilation(unit, source, output, folder, bool(is_bare), directory, *command)
    except OSError as error:
        raise DataError(f"cannot read it: {error.strerror}") from None
    except (ValueError, LookupError, TypeError):
        raise DataError("this is not casewright's record of a build, or it is damaged") from None


class DataFolder:
    """The files of a data folder, as they were when it was listed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files = sorted(path.iterdir())
        self.compilations = [file for file in files if file.suffix == ".current"]
        self.notes = {file.stem: file for file in files if file.suffix == ".notes"}
        """By the id of each unit, as are the flags."""
        self.flags = defaultdict[str, list[Path]](list)
        for file in files:
            if match := _FLAGS.fullmatch(file.name):
                self.flags[match[1]].append(file)

    def reset(self) -> None:
        """Clear the flags, and drop the notes that only earlier runs needed.

        A program that is running has its file mapped. It goes on recording if the file is
        overwritten, would record nothing were it deleted, and would die were it truncated.
        """
        current = {read_compilation(path).unit for path in self.compilations}
        for path in (path for paths in self.flags.values() for path in paths):
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))
        if current:  # Otherwise these flags were moved here, away from their notes.
            unused = [self.notes[unit] for unit in self.notes.keys() - current]
            unused += (path for unit in self.flags.keys() - current for path in self.flags[unit])
            for path in unused:
                path.unlink()


def flags_in(files: list[Path]) -> Iterator[tuple[Path, bytes]]:
    """Each of these files in which a flag is set, with its bytes from the first flag on."""
    for path in files:
        content = path.read_bytes()
        if content.count(0) < len(content):
            yield path, content[int(path.name.split("-")[1], 16) :]
