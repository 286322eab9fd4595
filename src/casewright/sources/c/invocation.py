"""A command at work on C files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from casewright.core.diagnostics import Place, refusal
from casewright.coverage.data import DEFAULT_NAME, CoverageData, FileData, digest_if_present
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ScoringOptions
from casewright.coverage.scoring.arguments import read_data
from casewright.model.result import Result
from casewright.runtime.files import read_bytes
from casewright.sources.base.code_invocation import CodeInvocation
from casewright.sources.base.request import Request
from casewright.sources.c.building import preconditions
from casewright.sources.c.building.command_finder import CommandFinder, FoundCommand
from casewright.sources.c.building.host import host_unit
from casewright.sources.c.building.host_differences import host_differences
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.compiler.build_command import BuildCommand
from casewright.sources.c.file_proofs import against_preconditions
from casewright.sources.c.imports.imported_file import choose_data
from casewright.sources.c.language import LANGUAGE
from casewright.sources.c.reporting.selection import CPP, CSelection
from casewright.sources.c.unit_file import UnitFile


class ChosenFile(NamedTuple):
    file: UnitFile
    functions: list[ParsedScope]
    """Those that were asked for, in the order of the file."""


class CInvocation(CodeInvocation):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._finder = CommandFinder(request.options, self.log, measured_first=bool(request.tests))
        self._commands: dict[Path, FoundCommand] = {}
        self._host_flags: dict[Path, FoundCommand] = {}

    def files_in(self, folder: Path) -> list[Path]:
        return CSelection(folder, (), ()).product_sources()

    def files(self, options: ScoringOptions) -> list[ChosenFile]:
        """Each file that can be read, with the data of `--keep`. It needs `deep_stack`.

        For `generate`, each has its host's unit, and only the functions that can be tested there.
        Raises `InputError` for bad data, and for an assumption that fits no function.
        """
        kept, files = self._kept(), list[ChosenFile]()
        for path in self.paths:
            with self.log.catching():
                file = self._read(path, kept, options)
                files.append(ChosenFile(file, [*self._functions(file)]))
        for text in self.assume if len(files) == len(self.paths) else ():
            if files and all(text in file.unit.misfits for file, _ in files):
                message = f"'{text}' fits no function that has external linkage"
                hint = next(filter(None, (file.unit.misfits[text] for file, _ in files)), "")
                raise refusal("unknown-name", message, preconditions.PLACE, hint)
        return files

    def _kept(self) -> CoverageData:
        """The data of `--keep`. Our default name for a data file stands for the builds too."""
        kept, here = CoverageData(), Path.cwd()
        assert LANGUAGE.gather and LANGUAGE.collect
        for path in self.request.tests:
            if path.is_dir():
                if not (gathered := LANGUAGE.gather([path], here, self.log)).sources:
                    hint = "build the tests with `casewright cc`, and run them"
                    raise refusal("data", "there is no coverage data here", Place(str(path)), hint)
                kept.merge(gathered.data)
                continue
            built = CoverageData()
            if path.name == DEFAULT_NAME:
                built = LANGUAGE.collect(path.resolve().parent, self.log)
            if path.exists() or not built.files:
                kept.merge(read_data(path, str(path), self.log))
            kept.add_build(built)
        return kept

    def _read(self, path: Path, kept: CoverageData, options: ScoringOptions) -> UnitFile:
        source = read_bytes(path, self.log)
        _require_c(path, source)
        found = self._commands[path] = self._finder.command_for(path)
        unit, recorded = read_unit(path, *found.command, assumptions=self.assume), FileData()
        if self.request.tests:
            recorded, lack = self.kept_data(path, source, kept)
            recorded, tool = choose_data(str(path), recorded, self.log)
            lack = f"the data from {tool} has no vectors" if tool else lack
            if lack := lack or _edited_header(recorded, path):
                self.warn_nothing_kept(path, lack)
                recorded = FileData()
        file = UnitFile(unit, recorded, options, self.log)
        _require_satisfiable(file)
        return file

    def _functions(self, file: UnitFile) -> Iterator[ParsedScope]:
        chosen = self.chosen(file.unit.path, [(scope.name, scope) for scope in file.functions])
        chosen = [scope for scope in chosen if scope.definition not in file.exclusions.excluded]
        differences = (
            self._move_to_host(file) if chosen and self.request.command == "generate" else {}
        )
        for scope in chosen:
            place = file.place(scope.lines.start)
            if scope.unmeasured:
                message = f"`{scope.name}` is left out, since {scope.unmeasured}"
                self.log.error("unsupported", message, place, "exclude it with `pragma: no cover`")
            elif scope.name in differences:
                message = f"`{scope.name}` gets no tests, since they run on the host, and "
                hint = "to test it as cc compiles it, give --compile-commands none, -I and -D"
                self.log.error("unsupported", message + differences[scope.name], place, hint)
            else:
                yield scope

    def _move_to_host(self, file: UnitFile) -> dict[str, str]:
        """Give a file its host's unit, in which no test can call a function that differs there."""
        file.host = host = host_unit(file.unit, self.assume)
        if host is file.unit:
            return {}
        self._host_flags[host.path] = FoundCommand(BuildCommand(host.compiler, host.flags))
        differences = host_differences(file.unit, host)
        for name in differences.keys() & host.program.procedures.keys():
            if (procedure := host.program.procedures[name]).outline:
                procedure.is_external = False
        return differences

    def finish(self, result: Result, **settings: str) -> Result:
        for title, commands in ("flags", self._commands), ("host flags", self._host_flags):
            texts = {path: str(command) for path, command in commands.items()}
            if len({*texts.values()}) == 1:
                settings[title] = next(iter(texts.values()))
            else:
                settings[title] = "; ".join(f"{path}: {text}" for path, text in texts.items())
        return super().finish(result, **settings)


def _require_c(path: Path, source: bytes) -> None:
    place = Place(str(path))
    if path.suffix in CPP or path.suffix.lower() in (".hpp", ".hh", ".hxx"):
        raise refusal("unsupported", "this is C++, which is not supported", place)
    if path.suffix != ".c":
        hint = "name a .c file; for the functions of a header, write one that calls them"
        raise refusal("unsupported", "a header is not compiled by itself", place, hint)
    if source.startswith((b"\xff\xfe", b"\xfe\xff")):
        message = "the file is in UTF-16, which compilers do not read"
        raise refusal("encoding", message, place, "save it as UTF-8")


def _edited_header(recorded: FileData, path: Path) -> str:
    """Which header has changed since the runs, in words, if one has."""
    for name in sorted({name for name, _ in recorded.includes}):
        digest = digest_if_present(path.resolve().parent / name)
        if digest and name.endswith(".h") and (name, digest) not in recorded.includes:
            return f"{name} has changed since it was measured"
    return ""


def _require_satisfiable(file: UnitFile) -> None:
    """Raises `InputError` if no input meets the assumptions of a function."""
    for scope in (scope for scope in file.functions if scope.name in file.unit.preconditions):
        if why := against_preconditions(file.unit, scope.name, file.options.proof_seconds):
            message = f"no input meets the preconditions of `{scope.name}`: {why}"
            raise refusal("contradiction", message, file.place(scope.lines.start))
