"""Turns what a compiler prints into a diagnostic with its place."""

import re
from pathlib import Path

from casewright.core.diagnostics import InputError, Place, refusal
from casewright.sources.c.compiler.preprocessing import first_error

FLAGS_HINT = "give its flags with --compile-commands, or with -I, -D and --cflags"
_PLACED = re.compile(r"(.+?):(\d+):(?:(\d+):)? *(?:fatal )?(?:error: *)?(.*)")
_MISSING_HEADER = re.compile(r"(?:include file )?'(.+)' (?:file )?not found|(.+): No such file.*")


def compiler_error(source: Path, printed: bytes | str) -> InputError:
    """The refusal of a source that its compiler has rejected."""
    text = printed if isinstance(printed, str) else printed.decode(errors="replace")
    errors = (line for line in text.splitlines() if "error: " in line)
    line = next(errors, None) or first_error(text.encode())
    if not (placed := _PLACED.fullmatch(line)):
        message = f"the compiler refuses its command: {line}"
        hint = "name another with --compiler, or drop the build's with --compile-commands none"
        return refusal("compile", message, Place(str(source)), hint)
    file, number, column, message = placed.groups()
    place = Place(file, int(number), int(column) if column else None)
    if missing := _MISSING_HEADER.fullmatch(message):
        message = f"the header {missing[1] or missing[2]} is not found"
        return refusal(
            "file", message, place, "name its folder with -I, or give --compile-commands"
        )
    return refusal("compile", f"this does not compile: {message}", place, FLAGS_HINT)
