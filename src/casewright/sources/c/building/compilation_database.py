"""Reads `compile_commands.json`, the JSON Compilation Database that clang's tools define."""

import json
import os
import re
import shlex
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

from casewright.core.diagnostics import InputError, Log, Place, refusal
from casewright.runtime.files import read_bytes
from casewright.sources.c.compiler.build_command import BuildCommand, build_command
from casewright.sources.c.compiler.command_line import read_command
from casewright.sources.c.compiler.settings import CommandError, Settings, split_settings

NAME = "compile_commands.json"
_REGENERATE = "have the build write it again, or give --compile-commands none"
_ASSIGNMENT = re.compile(r"\w+=.*|env")


class CompilationDatabase:
    def __init__(self, path: Path, log: Log) -> None:
        self.path, self._entries = path, defaultdict[str, list[tuple[int, Any]]](list)
        try:
            entries = json.loads(read_bytes(path, log))
        except json.JSONDecodeError as error:
            place = Place(str(path), error.lineno, error.colno)
            raise refusal("syntax", f"this is not JSON: {error.msg}", place, _REGENERATE) from None
        except (UnicodeError, RecursionError):
            raise self._refusal("this is not JSON in Unicode") from None
        if not isinstance(entries, list):
            raise self._refusal("it holds no list of commands")
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry, dict) or not isinstance(entry.get("file"), str):
                raise self._refusal(f"entry {number} names no `file`")
            self._entries[PureWindowsPath(entry["file"]).name].append((number, entry))

    def _refusal(self, message: str, code: str = "syntax") -> InputError:
        return refusal(code, message, Place(str(self.path)), _REGENERATE)

    def commands_for(self, source: Path) -> list[BuildCommand]:
        """The distinct commands that compile a source, in the order of the file."""
        commands, whole = list[BuildCommand](), source.resolve()
        for number, entry in self._entries[whole.name]:
            folder = self.path.resolve().parent / str(entry.get("directory") or ".")
            if (folder / entry["file"]).resolve() == whole:
                commands.append(self._command(self._words(number, entry), folder, source))
        return [*dict.fromkeys(commands)]

    def elsewhere(self, source: Path) -> str | None:
        """The path that it gives to a file of this name, if nothing is there."""
        for _, entry in self._entries[source.name]:
            if not (
                path := self.path.parent / str(entry.get("directory")) / entry["file"]
            ).exists():
                return str(path)
        return None

    def _words(self, number: int, entry: Any) -> list[str]:
        words = entry.get("arguments")
        if not words and isinstance(command := entry.get("command"), str):
            try:  # Windows has backslashes in its paths, and they escape only quotes there.
                words = shlex.split(
                    re.sub(r'\\(?!")', "/", command) if os.name == "nt" else command
                )
            except ValueError as error:
                raise self._refusal(f"entry {number} cannot be split into words: {error}") from None
        if not words or not isinstance(words, list) or not all(isinstance(w, str) for w in words):
            raise self._refusal(f"entry {number} has neither a `command` nor a list of `arguments`")
        return words

    def _command(self, words: list[str], folder: Path, source: Path) -> BuildCommand:
        while words[1:] and _ASSIGNMENT.fullmatch(words[0]):
            words = words[1:]
        settings = Settings()
        if Path(words[0]).stem == "casewright" and words[1:2] == ["cc"]:
            try:
                settings, words = split_settings(words[2:])
            except CommandError as error:
                raise self._refusal(f"its `casewright cc` is wrong: {error}") from None
        command = read_command(words, folder)
        if any(each.language == "c++" for each in command.sources):
            message = f"{self.path} compiles it as C++, which is not supported"
            raise refusal("unsupported", message, Place(str(source)))
        for argument in (each for each in command.arguments if each.name.startswith("@")):
            raise self._refusal(f"its response file {argument.name[1:]} cannot be read", "file")
        return build_command(command, settings.keywords).placed_in(folder)
