"""Which Python files are measured. A source may also be the name of a package or module."""

from collections.abc import Iterable
from pathlib import Path

from casewright.coverage.selection import FileSelection

_OURS = Path(__file__).resolve().parents[3]
_OWN_CODE = _OURS / "sources" / "python", _OURS / "coverage"
"""The code that measures cannot be measured."""


class PythonSelection(FileSelection):
    suffixes = (".py",)
    test_files = ("test_*.py", "*_test.py", "tests.py", "conftest.py")

    def __init__(self, root: Path, sources: Iterable[str], omit: Iterable[str]) -> None:
        super().__init__(root, sources, omit)
        self._names = set(filter(is_module_name, self._sources))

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

    def omits(self, path: Path) -> bool:
        return super().omits(path) or any(map(path.is_relative_to, _OWN_CODE))


def is_module_name(source: str) -> bool:
    return all(map(str.isidentifier, source.split(".")))
