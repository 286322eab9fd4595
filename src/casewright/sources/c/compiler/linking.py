"""Adds the runtime to a link that has units for a bare target. A hosted link needs nothing."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from casewright.sources.c.compiler.command_line import CommandLine, Role
from casewright.sources.c.compiler.settings import CommandError
from casewright.sources.c.recording.bare_runtime import Needs, needs_of, runtime_source

if TYPE_CHECKING:
    from casewright.sources.c.compiler.compiler_runs import CompilerRuns

_PARTIAL_LINK = re.compile(r"-r$|-Wl,(.*,)?(-r|-i|--relocatable)(,|$)")


def needs_of_link(command: CommandLine) -> Needs | None:
    """What a link's objects and libraries need. None if it is no place to add a runtime."""
    if command.stage != "link" or any(_PARTIAL_LINK.match(a.name) for a in command.arguments):
        return None
    return needs_of(_linked_files(command))


def _linked_files(command: CommandLine) -> Iterator[Path]:
    yield from map(Path, command.words(Role.INPUT))
    words = [
        part
        for word in command.words(Role.LINKER)
        for part in (word.split(",")[1:] if word.startswith("-Wl,") else [word])
        if part != "-Xlinker"
    ]
    options = re.sub(r"(?m)^(-[lL])\n", r"\1", "\n".join(words)).split("\n")
    folders = [Path(option[2:]) for option in options if option.startswith("-L")]
    for option in options:
        if option.startswith("-l"):
            name = option[3:] if option.startswith("-l:") else f"lib{option[2:]}.a"
            yield from [folder / name for folder in folders if (folder / name).is_file()][:1]
        elif option.endswith((".a", ".o", ".obj", ".lib")):
            yield Path(option)


def runtime_arguments(needs: Needs, command: CommandLine, runs: "CompilerRuns") -> list[str]:
    """What to add to the end of a link, so that it has the runtime for its units."""
    from casewright.sources.c.compiler.preprocessing import first_error
    from casewright.sources.c.compiler.warning_check import without_errors

    source, made = runs.scratch / "casewright_runtime.c", runs.scratch / "casewright_runtime.o"
    source.write_text(runtime_source(needs.units))
    others = (each.words for each in command.arguments if each.role is Role.OTHER)
    options = [word for words in others for word in without_errors(words)]
    options += ["-x", "c"] if "++" in Path(command.compiler[-1]).name else []
    if (run := runs.captured([*options, "-c", str(source), "-o", str(made)])).returncode:
        raise CommandError(f"the bare runtime does not compile: {first_error(run.stderr)}")
    # The compiler's own helpers, which a link without default libraries names, must come later.
    helpers = [word for word in command.words(Role.LINKER) if re.match("-l(gcc$|clang_rt)", word)]
    return [*(["-x", "none"] if command.words(Role.LANGUAGE) else []), str(made), *helpers]


def link(needs: Needs, command: CommandLine) -> int:
    """Carry out a link that compiles nothing of the user's, and return its exit status."""
    from casewright.sources.c.compiler.compiler_runs import CompilerRuns

    with CompilerRuns(command, owns_process=True) as runs:
        return runs.original(runtime_arguments(needs, command, runs)).returncode
