"""The keywords that the commands of the API share, and how their arguments are checked."""

import codecs
import os
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from casewright.core.diagnostics import UsageError, suggestion

if TYPE_CHECKING:
    from concurrent.futures import Executor

Texts = str | Iterable[str]
File = str | os.PathLike[str]
Files = File | Iterable[File]


class BuildOptions(TypedDict, total=False):
    """The keywords that say how C is compiled."""

    compile_commands: File | None
    """A `compile_commands.json` or its folder; or "none", to take the flags of no build."""
    compiler: str | None
    include_dirs: Files
    defines: Texts
    """Each is `NAME` or `NAME=VALUE`."""
    cflags: Texts
    """Each text is split into words as a shell does."""
    keywords: Texts
    """Those that only this compiler has."""


class Options(BuildOptions, total=False):
    """The keywords that every command on sources has."""

    predicates: Texts
    variables: Texts | Mapping[str, str]
    assume: Texts
    only: Texts
    syntax: str
    arithmetic: str | None
    target: str | None
    """The name of the target's data model, such as `ip16`."""
    columns: Mapping[str, str] | None
    encoding: str | None
    time_limit: float
    jobs: int | None
    """The number of processes, or None for as many as the work and the cores warrant."""
    executor: "Executor | None"
    """Works on the subjects, in place of `jobs` processes."""
    progress: Callable[[int, int], object] | None
    """Called with the number of subjects done, and their total."""


def one_of(name: str, known: Iterable[str], what: str) -> str:
    """`name` in lower case. Raises `UsageError` unless it is one of the `known`."""
    if name.lower() not in known:
        raise UsageError(f"'{name}' is not a {what}; {suggestion(name, known)}")
    return name.lower()


def as_text_list(texts: Texts) -> list[str]:
    if isinstance(texts, Mapping):
        raise TypeError("give a text or a list of texts, and not a mapping")
    return [texts] if isinstance(texts, str) else list(texts)


def encoding_named(name: str | None) -> str | None:
    """The codec's own name for an encoding. Raises `UsageError` if there is no such codec."""
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise UsageError(f"'{name}' is not an encoding; try utf-8, cp1252 or cp932") from None


def as_paths(files: Files) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]


def holds_function(pattern: str, name: str) -> bool:
    """Whether `pattern` matches the function `name`, or a class or function that holds it."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")


def names_function(pattern: str, name: str) -> bool:
    """Whether a pattern of `only` chooses the function `name`. Any end of a full name will do."""
    return holds_function(pattern, name) or holds_function(f"*.{pattern}", name)


def split_source(source: File) -> tuple[Path, str]:
    """A file, and the name after its `::` if it has one."""
    file, _, name = os.fspath(source).partition("::")
    return Path(file), name.replace("::", ".")
