"""Brings data from other machines to this checkout."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from casewright.sources.python.recording.data import Data, digest_of
from casewright.sources.python.recording.selection import Selection, name_for

_INSTALLED = {"site-packages", "dist-packages"}


def has_installed_copies(data: Data) -> bool:
    return any(_INSTALLED.intersection(PurePosixPath(name).parts) for name, _ in data.files)


class Checkout:
    """Most names in data are relative, and hold anywhere. This finds the others by their ends."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_file_name: defaultdict[str, list[PurePosixPath]] = defaultdict(list)
        for path in Selection(root, ["."], ()).files():
            self._by_file_name[path.name].append(PurePosixPath(name_for(path, root)))

    def adopt(self, data: Data) -> Data:
        """`data`, with each file and source under the name that it has here."""
        files, sources = data.files, set(data.sources)
        data.files = Data().files
        for (name, digest), facts in files.items():
            there = PurePosixPath(name)
            here = self._find(there, digest) or there
            data.files[str(here), digest].absorb(facts)
            for source in map(PurePosixPath, sources if here != there else ()):
                depth = len(there.parts) - len(source.parts)
                if there.is_relative_to(source) and depth <= _shared_end(here, there):
                    data.sources.discard(str(source))
                    data.sources.add(str([here, *here.parents][depth]))
        return data

    def _find(self, there: PurePosixPath, digest: str) -> PurePosixPath | None:
        """The one file with the longest same end. A name alone is too little, if both have more."""
        lengths = {path: _shared_end(path, there) for path in self._by_file_name[there.name]}
        longest = max(lengths.values(), default=0)
        best = [path for path, length in lengths.items() if length == longest]
        if (
            there in lengths
            or len(best) != 1
            or longest < min(2, len(there.parts), len(best[0].parts))
        ):
            return None
        # An installed copy that differs is an old version of the file, and so its data is stale.
        installed = _INSTALLED.intersection(there.parts[-longest - 1 : -longest])
        if installed or not (self._root / there).exists():
            return best[0]
        return best[0] if digest_of((self._root / best[0]).read_bytes()) == digest else None


def _shared_end(one: PurePosixPath, other: PurePosixPath) -> int:
    pairs = list(zip(reversed(one.parts), reversed(other.parts), strict=False))
    return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))
