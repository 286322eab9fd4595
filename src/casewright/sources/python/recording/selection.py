"""Which files are measured."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "conftest.py")
_TEST_FOLDERS = {"test", "tests"}
_INSTALLED = {"site-packages", "dist-packages", "node_modules"}
_BUILT = {"build", "dist"}
_OWN_CODE = Path(__file__).resolve().parents[1]


def name_for(path: Path, root: Path) -> str:
    """How data and reports name a file: from the root, if it is below that."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def is_test(path: Path) -> bool:
    return any(fnmatch(path.name, each) for each in _TEST_FILES)


def _is_foreign(folder: Path) -> bool:
    """Whether a folder inside a source holds something other than the user's program."""
    if folder.name in _TEST_FOLDERS | _INSTALLED or folder.name.startswith("."):
        return True
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


_real_folder = cache(os.path.realpath)


def _real(file: str) -> str:
    folder, name = os.path.split(file)
    quick = os.path.isabs(folder) and not os.path.islink(file)  # noqa: PTH114, PTH117
    return f"{_real_folder(folder)}{os.sep}{name}" if quick else os.path.realpath(file)


def _holds(place: Path, path: Path) -> bool:
    if path == place or not path.is_relative_to(place):
        return path == place
    between = path.parents[: len(path.parts) - len(place.parts) - 1]
    return not is_test(path) and not any(map(_is_foreign, between))


class Selection:
    """A source is a file, a folder, or the name of a package or module."""

    def __init__(self, root: Path, sources: Iterable[str], omit: Iterable[str]) -> None:
        self.root, self._omit = root, [each.removeprefix("./").rstrip("/") for each in omit]
        sources = list(sources)
        self.places = {(root / source).resolve() for source in sources if (root / source).exists()}
        self._names = {
            source for source in sources if all(map(str.isidentifier, source.split(".")))
        }
        self._sources = sources

    @property
    def unseen(self) -> list[str]:
        """The sources that are no path, and that nothing has imported."""
        return [source for source in self._sources if not (self.root / source).exists()]

    def note_module(self, module: str, file: str) -> None:
        """Learn where a package that was given by name lives."""
        parts = module.split(".")
        for count in range(1, len(parts) + 1) if self._names else ():
            if (name := ".".join(parts[:count])) in self._names:
                path = Path(file).resolve()
                path = path.parent if path.stem == "__init__" else path
                # A module may be registered under any name, as an alias or by a loader.
                if [*path.with_suffix("").parts[-len(parts) :]] == parts:
                    self.places.add([path, *path.parents][len(parts) - count])
                    self._sources = [source for source in self._sources if source != name]

    def chosen(self, file: str) -> Path | None:
        """The file's path, if it is measured: the real one, or that of a link inside a source."""
        for name in dict.fromkeys((_real(file), os.path.abspath(file))):  # noqa: PTH100
            # This is asked of every module, and most are far away.
            near = [place for place in tuple(self.places) if name.startswith(str(place))]
            if any(_holds(place, Path(name)) for place in near):
                return None if self.omits(Path(name)) else Path(name)
        return None

    def omits(self, path: Path) -> bool:
        below_root = (each for each in (path, *path.parents) if self.root in each.parents)
        names = [n for each in below_root for n in (each.name, name_for(each, self.root))]
        names += path.name, path.as_posix()
        omitted = any(fnmatch(name, pattern) for pattern in self._omit for name in names)
        return omitted or path.is_relative_to(_OWN_CODE)

    def files(self) -> Iterator[Path]:
        """Those that exist now, whether or not they ran."""
        for place in sorted(self.places):
            if place.is_file() and not self.omits(place):
                yield place
            for folder, folders, names in os.walk(place):
                built = _BUILT if Path(folder) == self.root else ()
                folders[:] = [
                    f for f in folders if f not in built and not _is_foreign(Path(folder, f))
                ]
                paths = (Path(folder, name) for name in names if name.endswith(".py"))
                yield from (p for p in paths if p.is_file() and self.chosen(str(p)) == p)
