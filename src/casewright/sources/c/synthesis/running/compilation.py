"""Builds the server and the variants of a unit, with the best options that its compiler has."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from casewright.runtime.workspace import Workspace
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.compiler.command_line import Role, read_command
from casewright.sources.c.compiler.preprocessing import first_error

_UNWANTED = re.compile(
    r"-[OWg]|-w$|-v$|-pedantic|-static|-nostdlib|--?save-temps|--coverage|--?specs"
    r"|-f(no-)?(lto|sanitize|profile|test-coverage|pic|pie|PIC|PIE|trivial-auto|visibility|analyzer"
    r"|omit-frame|(asynchronous-)?unwind|stack-usage|dump|instrument|condition-cov|coverage)"
)
_IN_TEST_FILE = re.compile(r"-[DU]|-include|-imacros")
"""A test file must build without these options, since it does their work itself."""
_TRAPPED = "signed-integer-overflow,shift,integer-divide-by-zero,bounds,float-cast-overflow,bool"
TRAPS = (f"-fsanitize={_TRAPPED}", "-fsanitize-undefined-trap-on-error")
"""They stop most undefined arithmetic, and need no library."""
SANITIZERS = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
PATTERN = "-ftrivial-auto-var-init=pattern"
_FOR_CLANG = (
    *("-D__malloc__(...)=__malloc__", "-D_Float32=float", "-D_Float64=double"),
    *("-D_Float32x=double", "-D_Float64x=long double", "-D_Float128=long double"),
)
"""They let clang read what GCC has made of glibc's headers."""
_LENIENT = ("implicit-function-declaration", "implicit-int", "int-conversion", "return-type")
_OBJECT_FILES: dict[tuple[object, ...], bytes] = {}
"""Our own code, which is compiled once for all the units of a command."""


class Unrunnable(Exception):
    """A unit cannot be built or run on this machine. The message says why."""


class Recipe(NamedTuple):
    """One way to build a unit."""

    compiler: tuple[str, ...]
    options: tuple[str, ...] = ()

    @property
    def is_sanitized(self) -> bool:
        return SANITIZERS[0] in self.options


class Compilers:
    def __init__(self, unit: Unit, workspace: Workspace) -> None:
        self.own, self._family, self._workspace = unit.compiler, unit.profile.family, workspace
        arguments = read_command([*unit.compiler, *unit.flags]).arguments
        kept = [each for each in arguments if not _UNWANTED.match(each.name)]
        self.dialect = [word for each in kept if each.role is Role.OTHER for word in each.words]
        preprocessor = (each for each in kept if each.role is Role.PREPROCESSOR)
        self.includes = [
            w for a in preprocessor if not _IN_TEST_FILE.match(a.name) for w in a.words
        ]
        self._target = [word for word in self.dialect if word in ("-m32", "-m64", "-mx32")]
        self._numbers = count(1)
        self._servers: dict[Recipe, Path] = {}

    @property
    def other_clang(self) -> tuple[str, ...]:
        """Clang, if it is installed and is not the unit's own compiler."""
        clang = self._family != "clang" and _installed_clang(os.environ.get("PATH", ""))
        return (clang,) if clang else ()

    def recipes(self, *options: Sequence[str]) -> list[Recipe]:
        """The unit's own compiler with each of some sets of options, and last with none."""
        return [Recipe(self.own, tuple(each)) for each in (*options, ())]

    def sanitizing_recipes(self) -> list[Recipe]:
        """Clang's come first, if it is installed: they check more, and are a second opinion."""
        own = self.recipes([*SANITIZERS, PATTERN], SANITIZERS)[:-1]
        if not (clang := self.other_clang):
            return own
        lenient = [f"-Wno-error={warning}" for warning in _LENIENT]
        return [Recipe(clang, (*SANITIZERS, PATTERN, *lenient, *_FOR_CLANG)), *own]

    def new_path(self, suffix: str = "") -> Path:
        return self._workspace.folder / f"build{next(self._numbers)}{suffix}"

    def library(self, text: str, recipe: Recipe, redefined: Iterable[str]) -> Path:
        """A shared library from preprocessed text, which defines some built-in functions anew."""
        source, library = self.new_path(".c"), self.new_path(".so")
        source.write_bytes(text.encode("latin-1"))
        is_clang = self._family == "clang" or recipe.compiler != self.own
        checks = '"address","undefined"' + ',"coverage"' * is_clang
        unchecked = (
            f"__attribute__((no_sanitize({checks}){',no_sanitize_coverage' * (not is_clang)}))"
        )
        options = [f"-DCASEWRIGHT_UNCHECKED={unchecked}", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
        options += "-undef", "-g1", "-gdwarf-4", "-fvisibility=hidden", "-pipe"
        options += (f"-fno-builtin-{name}" for name in redefined)
        self.run(recipe, [*self.dialect, *options, str(source), "-o", str(library), "-lm"])
        return library

    def server(self, recipe: Recipe) -> Path:
        """The program that loads such a library."""
        linking = recipe._replace(options=SANITIZERS) if recipe.is_sanitized else Recipe(self.own)
        if linking not in self._servers:
            parts = sorted(Path(__file__).with_name("server").glob("*.c.txt"))
            code, program = self.object_file(parts), self.new_path()
            self.run(linking, [*self._target, "-rdynamic", str(code), "-o", str(program), "-ldl"])
            self._servers[linking] = program
        return self._servers[linking]

    def object_file(self, parts: Sequence[Path]) -> Path:
        """Some of our own C files, compiled as one."""
        recipe = Recipe(self.own, tuple(self._target))
        source, code = self.new_path(".c"), self.new_path(".o")
        if (key := (recipe, *parts)) in _OBJECT_FILES:
            code.write_bytes(_OBJECT_FILES[key])
        else:
            source.write_bytes(b"".join(part.read_bytes() for part in parts))
            options = ["-std=gnu11", "-Og", "-fPIE", "-U_FORTIFY_SOURCE", "-fno-builtin"]
            self.run(recipe, [*options, "-c", str(source), "-o", str(code)])
            _OBJECT_FILES[key] = code.read_bytes()
        return code

    def run(self, recipe: Recipe, arguments: Sequence[str]) -> bytes:
        """What a compiler prints. Raises `Unrunnable` if it fails."""
        command = [*recipe.compiler, "-w", *recipe.options, *arguments]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        except OSError as error:
            raise Unrunnable(f"{command[0]} cannot be run: {error.strerror}") from error
        if done.returncode:
            raise Unrunnable(f"{command[0]} cannot build it: {first_error(done.stderr)}")
        return done.stdout


@cache
def _installed_clang(search_path: str) -> str | None:
    """`clang`, or else the newest of those that Debian names by their versions."""
    folders = map(Path, search_path.split(os.pathsep))
    names = {path.name for folder in folders for path in folder.glob("clang-[1-9][0-9]")}
    return next(filter(None, map(shutil.which, ["clang", *sorted(names, reverse=True)])), None)
