"""Finds the command that compiles each file, and says where it is from."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from casewright.core.diagnostics import Log, Place, UsageError, refusal
from casewright.coverage.selection import name_for
from casewright.runtime.arguments import BuildOptions, Texts, as_paths, as_text_list
from casewright.sources.c.building.compilation_database import NAME, CompilationDatabase
from casewright.sources.c.building.measured_builds import MeasuredBuilds
from casewright.sources.c.compiler.build_command import BuildCommand, build_command
from casewright.sources.c.compiler.command_line import Role, read_command
from casewright.sources.c.recording.locations import FOLDER, folder_for_build

MEASURED = "the measured build"
_BUILD_FOLDERS = ("build*", "build/*", "_build", "cmake-build-*", "out", "out/build/*")
_STRING_VALUE = re.compile(r'(-D\w+=)".*')


class FoundCommand(NamedTuple):
    command: BuildCommand
    origin: str = ""
    """Empty if no build has the file."""

    def __str__(self) -> str:
        """It goes into reports, so it has neither the strings of `-D` nor the user's folders."""
        program, *others = self.command.compiler
        words = map(_shown, (Path(program).name, *others, *self.command.flags))
        return " ".join(words) + (f" (from {self.origin})" if self.origin else "")


def _shown(word: str) -> str:
    if string := _STRING_VALUE.fullmatch(word):
        return f"{string[1]}…"
    option, separator, rest = word.partition(os.sep)
    if separator and not word.startswith("-D") and re.fullmatch(r"(-[-\w]+=?)?", option):
        path, project = Path(separator + rest), _folders_above(Path.cwd())[-1]
        is_near = path.is_relative_to(project) or path.is_relative_to(Path.cwd().parent)
        word = option + (os.path.relpath(path) if is_near else f"…/{path.name}")
    return word if "…" in word else shlex.quote(word)


class CommandFinder:
    """Raises `UsageError` if the options are wrong in themselves."""

    def __init__(self, options: BuildOptions, log: Log, *, measured_first: bool = False) -> None:
        self._log, self._measured_first = log, measured_first
        named = options.get("compile_commands")
        self._searches = named is None
        self._named = None if named is None or Path(named).name == "none" else Path(named)
        self._compiler = _words(options.get("compiler") or (), "--compiler")
        self._first = [f"-I{folder}" for folder in as_paths(options.get("include_dirs", ()))]
        self._last = [f"-D{macro}" for macro in as_text_list(options.get("defines", ()))]
        self._last += _words(options.get("cflags", ()), "--cflags")
        listed = as_text_list(options.get("keywords", ()))
        self._keywords = [name for names in listed for name in names.split(",") if name]
        self._database = cache(lambda path: CompilationDatabase(path, log))
        self._builds = cache(MeasuredBuilds)

    @property
    def has_options(self) -> bool:
        return bool(self._compiler or self._first or self._last)

    def command_for(self, source: Path) -> FoundCommand:
        """The build's command with the user's options added. Raises `InputError`."""
        found = FoundCommand(BuildCommand())
        steps = (self._from_database, self._from_measured_build)
        for step in reversed(steps) if self._measured_first and not self._named else steps:
            commands, origin = step(source)
            if commands:
                found = FoundCommand(commands[0], origin)
                if commands[1:]:
                    message = f"{origin} compiles it in {len(commands)} ways, and this is the first"
                    hint = "choose with -D, or give --compile-commands none and the flags"
                    self._log.warn("ambiguous", f"{message}: {found}", Place(str(source)), hint)
                break
        return found._replace(command=self._with_options(found.command))

    def _with_options(self, base: BuildCommand) -> BuildCommand:
        def own(compiler: Sequence[str], flags: Sequence[str]) -> BuildCommand:
            command = read_command([*compiler, *flags])
            for word in command.words(Role.INPUT):
                raise UsageError(f"'{word}' is a file, and no flag of a compiler")
            return build_command(command).placed_in(Path.cwd())

        first = own(self._compiler or base.compiler, self._first)
        flags = (*first.flags, *base.flags, *own(base.compiler, self._last).flags)
        return BuildCommand(first.compiler, flags, (*base.keywords, *self._keywords))

    def _from_database(self, source: Path) -> tuple[list[BuildCommand], str]:
        if self._named:
            paths = [self._named / NAME if self._named.is_dir() else self._named]
        else:
            paths = [*_near(source, NAME)] if self._searches else []
        for path in paths:
            name = name_for(path.resolve(), Path.cwd()) if self._named else os.path.relpath(path)
            database = self._database(path if self._named else Path(name))
            if commands := database.commands_for(source):
                return commands, Path(name).name if Path(name).is_absolute() else name
            hint = "give --compile-commands none, and the flags with -I, -D and --cflags"
            if elsewhere := database.elsewhere(source):
                message = f"{name} is from another place: it compiles {elsewhere}"
                hint = f"have the build write it again; or {hint}"
                raise refusal("stale", message, Place(str(source)), hint)
            if self._named:
                raise refusal("file", f"{name} has no command for it", Place(str(source)), hint)
            message = f"{name} has no command for it, so its flags are not used"
            self._log.warn("unused", message, Place(str(source)), hint)
        return [], ""

    def _from_measured_build(self, source: Path) -> tuple[list[BuildCommand], str]:
        if not self._searches:
            return [], ""
        folders = dict.fromkeys([*_near(source, FOLDER), folder_for_build()])
        return self._builds((*folders,)).commands_for(source), MEASURED


def _words(given: Texts, option: str) -> list[str]:
    try:
        return [word for text in as_text_list(given) for word in shlex.split(text)]
    except ValueError as error:
        raise UsageError(f"{option} cannot be split into words: {str(error).lower()}") from None


def _folders_above(folder: Path) -> list[Path]:
    """A folder, and those above it as far as its project's top: its checkout, or else here."""
    folders = [folder, *folder.parents]
    tops = [each for each in folders if (each / ".git").exists()]
    tops += (each for each in folders if Path.cwd().is_relative_to(each))
    return folders[: folders.index(tops[0]) + 1] if tops else folders


def _near(source: Path, name: str) -> Iterator[Path]:
    """What has this name above a source, in a build folder above it, or here. Nearest first."""
    seen = set[Path]()
    for folder in (*_folders_above(source.resolve().parent), Path.cwd()):
        builds = (sorted(folder.glob(f"{pattern}/{name}")) for pattern in _BUILD_FOLDERS)
        for path in (folder / name, *(path for paths in builds for path in paths)):
            if path.exists() and path.resolve() not in seen:
                seen.add(path.resolve())
                yield path
