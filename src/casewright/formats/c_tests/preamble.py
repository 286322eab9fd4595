"""Writes the start of a test file: how to build it, the source, and the system's headers."""

import os
import re
import shlex
from collections.abc import Iterator, Set
from pathlib import Path, PurePath

from casewright.core.version import VERSION
from casewright.formats.c_tests import layout
from casewright.formats.c_tests.names import FileNames
from casewright.model.c_sources import BuildOptions, CSource
from casewright.model.report_options import Framework

_STANDARD_HEADERS = {
    "float.h": re.compile("(FLT|DBL)_MAX"),
    "limits.h": re.compile("U?(SHRT|INT|LONG)_(MIN|MAX)"),
    "math.h": re.compile("NAN|INFINITY"),
    "setjmp.h": re.compile("setjmp"),
    "stdarg.h": re.compile("va_list"),
    "stdint.h": re.compile(r"U?INT\d+_(MIN|MAX)|SIZE_MAX"),
    "stdio.h": re.compile("printf"),
    "stdlib.h": re.compile("exit|(m|c|re)alloc|free"),
    "string.h": re.compile("mem(cpy|set|cmp)|strcmp"),
}
"""The names for which a test file includes each."""
SYSTEM_HEADERS = (*_STANDARD_HEADERS, "fcntl.h", "unistd.h", "sys/wait.h", "sys/mman.h")
"""All that a test file or Unity may include."""
_LIBRARY_MACROS = re.compile(
    r"NULL|NAN|INFINITY|true|false|bool|stdout|(U?(SHRT|INT\d*|LONG)|SIZE|FLT|DBL)_(MIN|MAX)"
)
"""A source that defines one of these is taken to mean by it what the library does."""
_HEADING = re.compile(r"/\* Tests of [^/]*?written[\s*]+by[\s*]+casewright")
_OPTIONS = "/* The options with which the source is built. */"
_OPTION = re.compile(r'(?m)^#(?:define (\w+(?:\(.*?\))?) ?(.*)|undef (\w+)|include ["<](.*)[">])')


def heading(source: CSource, path: Path, framework: Framework, first_test: str) -> str:
    folders = [f"-I{_relative(folder, path)}" for folder in source.options.include_folders]
    unity = " -I$UNITY/src $UNITY/src/unity.c" * (framework == "unity")
    build = shlex.join(["cc", *source.options.others, *folders, path.name])
    return layout.block_comment(
        [
            f"Tests of {source.path.name}, written by casewright {VERSION}.",
            "",
            "They expect what the code does today. Review each against the requirements.",
            "",
            f"To run all: {build}{unity} -lm && ./a.out",
            f"To run one: ./a.out {shlex.quote(first_test)}",
        ]
    )


def inclusion(source: CSource, path: Path, names: FileNames, used: Set[str]) -> Iterator[str]:
    """The paragraphs that include the source. `used` has the identifiers of what follows them."""
    options = [_definition(name, body) for name, body in source.options.macros]
    options += [_include(each, path) for each in source.options.forced_includes]
    if options:
        yield "\n".join([_OPTIONS, *options])
    yield "\n".join(
        [
            *["/* The tests have their own functions of these names. */"] * bool(names.renamed),
            *(f"#define {name} {new}" for name, new in names.renamed.items()),
            _include(source.path, path),
            *(f"#undef {name}" for name in names.renamed),
        ]
    )
    in_the_way = sorted(source.macros & {*used, *source.clashes})
    if undone := [f"#undef {name}" for name in in_the_way if not _LIBRARY_MACROS.fullmatch(name)]:
        yield "\n".join(["/* The rest of this file has other uses for these names. */", *undone])


def options_in(text: str, path: Path) -> BuildOptions | None:
    """The macros and headers that a test file gives its source, or None if we did not write it."""
    if not _HEADING.match(text):
        return None
    found = _OPTION.findall(text.partition(_OPTIONS)[2].partition("\n\n")[0])
    macros = ((name, body) if name else (undone, None) for name, body, undone, _ in found)
    files = (path.parent / file for *_, file in found if file)
    return BuildOptions(
        macros=tuple(each for each in macros if each[0]),
        forced_includes=tuple(
            file.resolve() if file.exists() else Path(file.name) for file in files
        ),
    )


def standard_headers(used: Set[str]) -> list[str]:
    return [name for name, needs in _STANDARD_HEADERS.items() if any(map(needs.fullmatch, used))]


def _definition(macro: str, body: str | None) -> str:
    """What `-D` or `-U` does, unless the command line defines the macro too."""
    if body is None:
        return f"#undef {macro}"
    definition = f"#define {macro} {body}".partition("\n")[0].rstrip()
    return f"#ifndef {macro.partition('(')[0]}\n{definition}\n#endif"


def _include(file: Path, path: Path) -> str:
    """The name of a header has no escapes, so a trigraph in it is broken by a line splice."""
    name = _relative(file, path) if file.exists() else file.as_posix()
    quoted = f"<{file.as_posix()}>" if '"' in name else f'"{name}"'
    return "#include " + re.sub(r"(?<=\?)(?=\?[-=/'()!<>])", "\\\\\n", quoted)


def _relative(file: Path, path: Path) -> str:
    """The way to a file from the folder of `path`. Links are followed, since `..` follows them."""
    try:
        way = os.path.relpath(file.parent.resolve() / file.name, path.parent.resolve())
    except ValueError:  # It is on another drive.
        return file.as_posix()
    return PurePath(way).as_posix()
