"""The part of a compiler's command that says what a source means."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from casewright.sources.c.compiler.command_line import CommandLine, Role

_NO_BEARING = re.compile(
    r"-W(?!p,|a,)|-w$|-v$|-[PCH]$|-CC$|-g(?!cc-)|-d[A-Zu]|--?pedantic|--?save-temps|-pipe$|-pg?$"
    r"|--?coverage|-aux-info|--serialize-diagnostics|-include-pch|-wrapper|-Wa,-(a|L)"
    r"|-f(no-)?(profile|test-coverage|coverage|condition-coverage|sanitize|lto|fat-lto|dump|plugin"
    r"|diagnostics|color|message-length|max-errors|error-limit|stack-usage|callgraph|analyzer"
    r"|cyclomatic|instrument|opt-info|time-|pch-|(debug|file|macro)-prefix-map)"
)
"""Warnings, debug information, instrumentation and further outputs."""
_FOLDER = re.compile(
    r"(-I|-F|-B|-isystem|-iquote|-idirafter|-isysroot|--sysroot=?|--gcc-toolchain=)(?![-=$])(.+)"
)
_STRING = re.compile(r'-D(\w+)="(.*)"')
_FILE = re.compile(r"(-include|-imacros|--(?:pre)?include=?|--?specs=?|--config=?)(.+)")
"""These are looked for in the working folder first, and then elsewhere."""


class BuildCommand(NamedTuple):
    """How a source is compiled."""

    compiler: tuple[str, ...] = ("cc",)
    flags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    """The compiler's own, as `casewright cc --keyword` names them."""

    def placed_in(self, folder: Path) -> "BuildCommand":
        """The command that does in any folder what this one does in `folder`."""
        program, *others = self.compiler
        if os.sep in program or "/" in program:
            program = os.path.normpath(folder / program)
        flags = tuple(_with_whole_paths(self.flags, folder))
        return BuildCommand((program, *others), flags, self.keywords)


def build_command(command: CommandLine, keywords: Sequence[str] = ()) -> BuildCommand:
    """A command without its launcher, its inputs and outputs, and what has no bearing on code."""
    flags = list[str]()
    for argument in command.arguments:
        if argument.role is Role.PREPROCESSOR and argument.name == "-Xclang":
            continue  # CMake's precompiled header, which it also names for the preprocessor.
        if argument.role in (Role.PREPROCESSOR, Role.OTHER) and not _NO_BEARING.match(
            argument.name
        ):
            flags += argument.words
    return BuildCommand(command.without_launcher, (*flags, *_clang_includes(command)), (*keywords,))


def _clang_includes(command: CommandLine) -> Iterator[str]:
    """`-include FILE` for each `-Xclang -include -Xclang FILE`."""
    passed = [each.words[-1] for each in command.arguments if each.name == "-Xclang"]
    for option, value in pairwise(passed):
        if option == "-include":
            yield from (option, value)


def _with_whole_paths(flags: Sequence[str], folder: Path) -> Iterator[str]:
    pending = [*reversed(flags)]
    while pending:
        word = pending.pop()
        is_separate = pending and any(
            (match := pattern.fullmatch(f"{word}.")) and match[2] == "."
            for pattern in (_FOLDER, _FILE)
        )
        whole = word + pending[-1] if is_separate else word
        match = _FOLDER.fullmatch(whole) or _FILE.fullmatch(whole)
        if not match or (match.re is _FILE and not (folder / match[2]).exists()):
            yield word
        elif is_separate:
            yield from (word, os.path.realpath(folder / pending.pop()))
        else:
            yield match[1] + os.path.realpath(folder / match[2])


def without_unused_strings(
    command: BuildCommand, files: Sequence[str], preprocessed: str
) -> BuildCommand:
    """The command without each `-D` of a string that the unit has no use for, such as a token."""
    strings = {flag: match for flag in command.flags if (match := _STRING.fullmatch(flag))}
    if not strings:
        return command
    others = " ".join(flag for flag in command.flags if flag not in strings)
    code = others + "".join(Path(file).read_bytes().decode("latin-1") for file in files)
    unused = {
        flag
        for flag, match in strings.items()
        if match[1] not in code and match[2] not in preprocessed
    }
    return command._replace(flags=tuple(flag for flag in command.flags if flag not in unused))
