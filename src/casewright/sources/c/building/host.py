"""Compiles for this machine what a cross compiler builds for another."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from casewright.core.diagnostics import InputError
from casewright.sources.c.building.unit import Unit, read_unit
from casewright.sources.c.compiler.command_line import Role, read_command
from casewright.sources.c.compiler.compiler_runs import CompilerRuns

_HOST_COMPILER = ("cc",)
_PORTABLE = re.compile(
    r"-std=|-ansi$|-O[0-3sg]?$|-f(no-)?(wrapv|strict-overflow|strict-aliasing|pack-struct|common"
    r"|ms-extensions|short-wchar|gnu89-inline|single-precision-constant|(un)?signed-bitfields)"
)
_AS_32_BITS = ("-m32", "-msse2", "-mfpmath=sse")
"""Without SSE, x86 would calculate floats with more precision than any target does."""
_ASSEMBLY = re.compile(r"\b_*asm_*\b")
_AFTER_VOLATILE = [f'-D{word}(...)=("")' for word in ("volatile", "__volatile", "__volatile__")]
_EMPTIED = [f'-D{word}(...)={word}("")' for word in ("asm", "__asm", "__asm__")]
_WITHOUT_ASSEMBLY = (_EMPTIED[:2], _EMPTIED, ["-Dasm(...)=", "-D__asm(...)="])
"""The options to try in turn. System headers rename functions with `__asm__`, and the name that
assembly gives to a register or a symbol cannot be empty."""
_TRIAL = (
    '#include <errno.h>\n#include <stdio.h>\nint main(void) { return fputs("ran", stdout) < 0; }\n'
)
_TRIAL_SECONDS = 20


def host_unit(unit: Unit, assumptions: Sequence[str]) -> Unit:
    """The unit itself if its programs run here, or else one as like it as `cc` can make."""
    is_plain = unit.compiler == _HOST_COMPILER and all(
        flag.startswith(("-D", "-I", "-O", "-std=")) for flag in unit.flags
    )
    if is_plain or (unit.profile.family != "other" and _programs_run(unit.compiler, unit.flags)):
        return _without_foreign_assembly(unit, assumptions)
    flags = tuple(_host_flags(unit))
    try:
        host = read_unit(unit.path, _HOST_COMPILER, flags, assumptions=assumptions)
        return _without_foreign_assembly(host, assumptions)
    except InputError as error:
        cause = f"tests run on this machine, and those of {unit.compiler[0]} cannot"
        message = f"{cause}; with cc, {error.diagnostic.message}"
        hint = "give -I or -D for a build in which the hardware is replaced"
        raise InputError(replace(error.diagnostic, message=message, hint=hint)) from None


def _without_foreign_assembly(unit: Unit, assumptions: Sequence[str]) -> Unit:
    """The unit with its assembly statements emptied, if this machine cannot assemble them."""
    if not any(_ASSEMBLY.search(function.text) for function in unit.functions.values()):
        return unit
    with CompilerRuns(read_command([*unit.compiler, *unit.flags])) as runs:

        def compiles(*more: str) -> bool:
            output = "-c", "-o", str(runs.scratch / "unit.o")
            return not runs.captured(
                [*unit.flags, *more, "-O0", str(unit.path), *output]
            ).returncode

        if compiles():
            return unit
        working = (each for each in _WITHOUT_ASSEMBLY if compiles(*each, *_AFTER_VOLATILE))
        flags = *unit.flags, *next(working, _WITHOUT_ASSEMBLY[-1]), *_AFTER_VOLATILE
    return read_unit(unit.path, unit.compiler, flags, assumptions=assumptions)


def _host_flags(unit: Unit) -> Iterator[str]:
    command = read_command([*unit.compiler, *unit.flags])
    for argument in command.arguments:
        if argument.role is Role.PREPROCESSOR or _PORTABLE.match(argument.name):
            yield from argument.words
    as_read = unit.profile.clang_arguments(command)
    yield from (flag for flag in as_read if flag.endswith(("signed-char", "short-enums")))
    if unit.program.data_model.pointer_size <= 4 and _programs_run(_HOST_COMPILER, _AS_32_BITS):
        yield from _AS_32_BITS


@cache
def _programs_run(compiler: tuple[str, ...], flags: tuple[str, ...]) -> bool:
    with CompilerRuns(read_command([*compiler, *flags])) as runs:
        source, program = runs.scratch / "trial.c", runs.scratch / "trial.exe"
        source.write_text(_TRIAL)
        try:
            if runs.captured([*flags, str(source), "-o", str(program)]).returncode:
                return False
            run = subprocess.run(
                [program], capture_output=True, timeout=_TRIAL_SECONDS, check=False
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
        return run.stdout == b"ran"
