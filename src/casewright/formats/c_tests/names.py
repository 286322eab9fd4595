"""Keeps the names of a test file apart from those of its source."""

import re
from collections.abc import Callable, Iterable

from casewright.model.c_sources import CSource

TOKEN = re.compile(r"""(?s)/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|->|\w+|\S""")
_NEEDED_FROM_THE_LIBRARY = {
    *("printf", "sprintf", "puts", "putchar", "fflush", "exit", "malloc", "fork", "waitpid"),
    *("memcpy", "memset", "memcmp", "strcmp", "mmap", "open", "close"),
}
"""With `puts` and `putchar`, which a compiler may call in place of `printf`."""


def identifiers(code: str) -> set[str]:
    """The identifiers of some C, outside its comments and literals."""
    return {token for token in TOKEN.findall(code) if token.isidentifier()}


def substituted(code: str, replacement: Callable[[str], str]) -> str:
    """The code with each of its `identifiers` replaced."""
    return TOKEN.sub(lambda m: replacement(m[0]) if m[0].isidentifier() else m[0], code)


class Scope:
    """Gives out identifiers that differ from each other, and from those that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*taken}

    def fresh(self, stem: str) -> str:
        name, number = stem, 1
        while name in self.taken:
            name = f"{stem}_{(number := number + 1)}"
        self.taken.add(name)
        return name


class FileNames:
    """The identifiers at the file scope of a test file."""

    def __init__(self, source: CSource, own: Iterable[str] = ()) -> None:
        """`own` are those of the file's helpers, which are numbered if the source has them too."""
        self.scope = Scope({*source.names, *source.macros, *source.functions, *source.variables})
        self._own = {name: self.scope.fresh(name) for name in own}
        self.renamed: dict[str, str] = {}
        """The source's names that macros replace while it is included."""

    def make_room_for_the_runner(self, source: CSource, *, is_unity: bool) -> None:
        """Renames the source's `main`, and its own functions such as `exit` and `printf`."""
        needed = {"main", *_NEEDED_FROM_THE_LIBRARY, *["setUp", "tearDown"] * is_unity}
        for name in sorted(source.names & needed):
            self.renamed[name] = self.scope.fresh(f"source_{name}")
        self.scope.taken |= needed

    def own(self, code: str) -> str:
        """Code that has only the names of the helpers, as this file spells them."""
        return substituted(code, lambda name: self._own.get(name, name))

    def of_source(self, code: str) -> str:
        """Code that has only the source's names, as this file spells them."""
        return substituted(code, lambda name: self.renamed.get(name, name))
