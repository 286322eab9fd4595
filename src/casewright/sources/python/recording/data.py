"""The data file; docs/python-data.md describes it.

The process that starts a run writes the file. Every other process of the run writes a *part* beside
it, which that first process takes in as it ends. A part that comes later is taken in on reading.
"""

import glob
import hashlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from casewright.runtime.atomic_write import replace_file
from casewright.sources.python.recording.facts import Facts

FORMAT = 1
DEFAULT_NAME = ".casewright"
_OPENING = b'{"casewright":"coverage"'


class DataError(Exception):
    """The file is not coverage data that this version can read."""


def digest_of(source: bytes) -> str:
    """The same for a checkout with other line endings."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


class Data:
    def __init__(self) -> None:
        self.runs: set[str] = set()
        self.sources: set[str] = set()
        self.omit: set[str] = set()
        self.options: set[str] = set()
        """Of `asserts`, `clauses` and `contexts`, those that some run had."""
        self.files: defaultdict[tuple[str, str], Facts] = defaultdict(Facts)
        """By name and digest."""

    def absorb(self, other: "Data") -> None:
        # A file that one run left out, and another did not, counts.
        self.omit = self.omit & other.omit if self.runs else set(other.omit)
        self.runs |= other.runs
        self.sources |= other.sources
        self.options |= other.options
        for key, facts in other.files.items():
            self.files[key].absorb(facts)

    def write(self, path: Path) -> None:
        contexts: dict[str, int] = {}

        def numbers(names: set[str]) -> list[int]:
            return [contexts.setdefault(name, len(contexts)) for name in sorted(names)]

        files = [
            {
                "path": name,
                "sha256": digest,
                "statements": sorted(facts.statements),
                "vectors": {
                    key: {vector: numbers(seen[vector]) for vector in sorted(seen)}
                    for key, seen in sorted(facts.vectors.items())
                },
                "clauses": {key: sorted(rows) for key, rows in sorted(facts.clauses.items())},
                "paths": {key: sorted(paths) for key, paths in sorted(facts.paths.items())},
                "problems": sorted(facts.problems),
            }
            for (name, digest), facts in sorted(self.files.items())
        ]
        lists = {key: sorted(getattr(self, key)) for key in ("runs", "sources", "omit", "options")}
        document = {"casewright": "coverage", "format": FORMAT, **lists, "contexts": [*contexts]}
        replace_file(path, json.dumps(document | {"files": files}, separators=(",", ":")).encode())


def _texts(items: Any) -> set[str]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise TypeError
    return set(items)


def _parse(document: Any) -> Data:
    data, contexts = Data(), document["contexts"]
    data.runs, data.sources, data.omit, data.options, _ = (
        _texts(document[key]) for key in ("runs", "sources", "omit", "options", "contexts")
    )
    for file in document["files"]:
        facts = data.files[str(file["path"]), str(file["sha256"])]
        facts.statements, facts.problems = _texts(file["statements"]), _texts(file["problems"])
        facts.clauses.update({key: _texts(rows) for key, rows in file["clauses"].items()})
        facts.paths.update({key: _texts(paths) for key, paths in file["paths"].items()})
        for key, seen in file["vectors"].items():
            for vector, numbers in seen.items():
                facts.saw(key, vector, *(contexts[number] for number in numbers))
    return data


def read_file(path: Path) -> Data:
    try:
        document = json.loads(path.read_bytes())
        if document["casewright"] == "coverage" and document["format"] > FORMAT:
            raise DataError(f"the data has format {document['format']}, from a later casewright")
        return _parse(document)
    except OSError as error:
        raise DataError(f"cannot read the data: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DataError("this is not casewright's coverage data, or it is damaged") from None


def read(path: Path) -> Data:
    """With the parts of processes that outlived their run."""
    data = read_file(path)
    take_parts(data, path)
    return data


def require_writable(path: Path, *, append: bool) -> None:
    """Raises `DataError` if a run that ends in `path` would lose what is there."""
    if path.exists() and (append or not path.is_file() or not _is_ours(path)):
        read_file(path)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _OPENING.startswith(file.read(len(_OPENING)))


def beside(path: Path) -> list[Path]:
    """The data files whose names begin as this one's, such as `.casewright.linux`."""
    found = path.parent.glob(f"{glob.escape(path.name)}[.-]*")
    return sorted(file for file in found if file.suffix != ".part" and file.is_file())


def part_path(path: Path, run: str, process: str) -> Path:
    return path.with_name(f"{path.name}.{run}.{process}.part")


def parts_of(path: Path) -> dict[Path, str]:
    """Each with its run."""
    found = path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 12}.*.part")
    return {part: part.name.split(".")[-3] for part in found}


def take_parts(data: Data, path: Path) -> list[Path]:
    taken = [part for part, run in parts_of(path).items() if run in data.runs]
    for part in taken:
        with suppress(DataError):  # Another process took it in meanwhile.
            data.absorb(read_file(part))
    return taken


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps two runs that end together from losing each other's data, where the system can."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    folder = os.open(path.parent, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
