"""A C file as its compiler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from casewright.sources.c.compiler.command_line import read_command
from casewright.sources.c.compiler.compiler_runs import CompilerRuns
from casewright.sources.c.compiler.preprocessing import PreprocessedUnit, Preprocessor
from casewright.sources.c.compiler.profile import Profile, profile_of
from casewright.sources.c.program.instructions import Procedure, Program
from casewright.sources.c.program.reading import read_program
from casewright.sources.c.syntax.tree import Function


class Precondition(NamedTuple):
    """What `--assume` says of every call of a function from outside."""

    text: str
    test: Procedure
    """It has that function's parameters, and returns 1 or 0. The preprocessed text defines it."""


@dataclass(frozen=True, slots=True, eq=False)
class Unit:
    path: Path
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    """The options that say how to read it. They hold in any folder, and name no output."""
    profile: Profile
    preprocessed: PreprocessedUnit
    functions: dict[int, Function]
    """Those of the user's files, by where each starts in the preprocessed text."""
    program: Program
    preconditions: Mapping[str, Sequence[Precondition]] = field(default_factory=dict)
    """By the name of each function that has any."""


def read_unit(path: Path, compiler: Sequence[str] = ("cc",), flags: Sequence[str] = ()) -> Unit:
    """Raises `Unmeasurable` if it cannot be preprocessed, and `UnreadableUnit` if not parsed."""
    command = read_command([*compiler, *flags, "-c", str(path), "-o", "-"])
    with CompilerRuns(command) as runs:
        profile = profile_of(command, runs, runs.scratch)
        preprocessed = Preprocessor(command, runs, profile).unit(command.sources[0], [])
    program, functions = read_program(
        preprocessed.text,
        profile.clang_arguments(command),
        lambda file: file not in preprocessed.system_headers,
        signed_wraps=bool({"-fwrapv", "-fno-strict-overflow"} & {*flags}),
    )
    return Unit(path, tuple(compiler), tuple(flags), profile, preprocessed, functions, program)
