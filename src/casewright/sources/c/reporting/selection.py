"""Which files are C, and which of those are tests."""

import os
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath

from casewright.coverage.selection import FileSelection, name_for
from casewright.sources.c.recording.bare_runtime import MARK

_FUNCTION_BODY = re.compile(rb"\)(?:\s|/\*[^{}]*?\*/|//[^\n]*\n)*+\{|;\s*\n\{")
CPP = (".cc", ".cpp", ".cxx", ".c++", ".C")
_TEST_FOLDERS = {"test", "tests", "unittest", "unittests"}
_TEST_STEMS = ("test", "tests", "test_*", "*_Runner")
_FRAMEWORKS = ("unity", "unity_fixture", "unity_memory", "cmock", "cmocka", "munit", "CuTest")
_HEADER_ONLY_FRAMEWORKS = ("greatest", "acutest", "minunit", "utest", "fff")


class CSelection(FileSelection):
    """Only what was compiled is measured. C++ is here so that it can be named as unmeasured."""

    suffixes = (".c", ".h", ".i", ".inc", ".inl", ".def", *CPP)
    measured_whether_built = False

    def tests_among(self, names: Set[str]) -> set[str]:
        paths = {name: self._from_project(name) for name in names}
        stems = {path.stem for path in paths.values()}
        return {name for name, path in paths.items() if _is_test(path, stems)}

    def never_built(self, built: Set[str], folders: Sequence[Path]) -> set[str]:
        """A source is near if it shares a top folder with one that was built, or is beside it."""
        tops = {*folders} or {self._top_folder(name) for name in built - self.tests_among(built)}
        deep = {*folders} or tops - {self.root}
        found = (path for top in tops for path in _sources_under(top, deep=top in deep))
        names = {name_for(path, self.root) for path in found if not self.omits(path)} - built
        names -= self.tests_among(names | built)
        return {name for name in names if _has_function(self.root / name)}

    def product_sources(self) -> list[Path]:
        """The sources under the root that define functions, and are neither tests nor built."""
        found = {name_for(path, self.root) for path in _sources_under(self.root, deep=True)}
        names = (
            name for name in found - self.tests_among(found) if _has_function(self.root / name)
        )
        return [self.root / name for name in names]

    def _top_folder(self, name: str) -> Path:
        folder = Path(name).parent
        return folder if folder.is_absolute() else self.root.joinpath(*folder.parts[:1])

    def _from_project(self, name: str) -> PurePath:
        """A file's path from the nearest folder that also holds the root, as a build folder."""
        path = self.root / name
        above = (folder for folder in (self.root, *self.root.parents) if folder in path.parents)
        return path.relative_to(next(above, path.parent))


def _sources_under(top: Path, *, deep: bool) -> Iterator[Path]:
    """The C sources in a folder, less those that CMake writes and those that are hidden."""
    for folder, inside, names in os.walk(top):
        inside[:] = [f for f in inside if deep and f != "CMakeFiles" and not f.startswith(".")]
        yield from (Path(folder, name) for name in names if name.endswith(".c"))


def _has_function(path: Path) -> bool:
    """Whether a file seems to define a function, unlike a table, and is not our own runtime."""
    with suppress(OSError):
        content = path.read_bytes()
        return bool(_FUNCTION_BODY.search(content)) and MARK.encode() not in content
    return False


def _is_test(path: PurePath, stems: Set[str]) -> bool:
    """`ram_test.c` may be part of a product, so it is a test only beside a `ram.c`, or in C++."""
    if _TEST_FOLDERS.intersection(map(str.lower, path.parent.parts)):
        return True
    subject, _, last = path.stem.rpartition("_")
    if last in ("test", "tests", "unittest") and (subject in stems or path.suffix in CPP):
        return True
    patterns = (*_TEST_STEMS, *_FRAMEWORKS, *_HEADER_ONLY_FRAMEWORKS)
    return any(fnmatch(path.stem, pattern) for pattern in patterns)
