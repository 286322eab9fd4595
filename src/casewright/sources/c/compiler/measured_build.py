"""Carries out a command that compiles sources, with probes in each that can take them."""

import sys
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from casewright.coverage.data import digest_of
from casewright.sources.c.compiler import warning_check
from casewright.sources.c.compiler.build_command import (
    BuildCommand,
    build_command,
    without_unused_strings,
)
from casewright.sources.c.compiler.command_line import Argument, CommandLine, Role
from casewright.sources.c.compiler.compiler_runs import CompilerRuns, Run
from casewright.sources.c.compiler.instrumented_unit import (
    MeasuredUnit,
    Toolchain,
    measured_unit,
    unmeasured_unit,
)
from casewright.sources.c.compiler.linking import needs_of_link, runtime_arguments
from casewright.sources.c.compiler.preprocessing import (
    PreprocessedUnit,
    Preprocessor,
    Unmeasurable,
    dependency_options,
    first_error,
)
from casewright.sources.c.compiler.profile import profile_of
from casewright.sources.c.compiler.settings import CommandError, Settings
from casewright.sources.c.compiler.substitution import mixes_encodings, substituted, write_text
from casewright.sources.c.recording.bare_runtime import Needs, units_named_in
from casewright.sources.c.recording.data_folder import Compilation, record
from casewright.sources.c.recording.unit_runtime import UnitRuntime, unit_runtime
from casewright.sources.c.syntax.libclang import NoLibclang
from casewright.sources.c.syntax.translation_unit import UnreadableUnit


def build(command: CommandLine, settings: Settings) -> int:
    """The exit status that the plain command has. It is negative for a signal."""
    try:
        with CompilerRuns(command, owns_process=True) as runs:
            return _Build(command, settings, runs).run()
    except NoLibclang:
        raise CommandError("measuring C needs libclang: pip install 'casewright[c]'") from None


class _Build:
    def __init__(self, command: CommandLine, settings: Settings, runs: CompilerRuns) -> None:
        self._command, self._settings, self._runs = command, settings, runs
        self._profile = profile_of(command, runs, settings.folder)
        self._preprocessor = Preprocessor(command, runs, self._profile)
        self._texts: dict[Argument, PreprocessedUnit] = {}
        self._units: dict[Argument, MeasuredUnit | None] = {}

    def run(self) -> int:
        command, runs = self._command, self._runs
        if is_quick := self._passes_quick_check():
            self._instrument_all(with_dependencies=True)
            if {*self._texts} == {*command.sources} and self._instrumented:
                run = runs.captured(self._arguments(quiet=False))
                if not run.returncode and not warning_check.may_concern_original(run.stderr):
                    return self._finish(run)
        if status := self._run_original():
            return status
        if not is_quick:
            self._instrument_all(with_dependencies=False)
        return self._replace_outputs()

    def _passes_quick_check(self) -> bool:
        command, profile = self._command, self._profile
        if self._settings.exact_warnings or not warning_check.can_check_quickly(command, profile):
            return False
        return all(
            warning_check.is_quiet(each, command, self._runs, profile) for each in command.sources
        )

    def _run_original(self) -> int:
        """Show the plain command's messages. Code for standard output is held back."""
        run = self._runs.original(self._bare_runtime([]), shown=self._command.output != "-")
        sys.stderr.buffer.write(run.stderr or b"")
        return run.returncode

    def _replace_outputs(self) -> int:
        """Compile with probes, now that the plain command is known to succeed."""
        runs = self._runs
        if not self._instrumented and self._command.output != "-":
            return self._finish(None)
        if (run := runs.captured(self._arguments(quiet=True))).returncode:
            for source in self._instrumented:
                self._make_compilable(source)
            self._check_encodings()
            run = runs.captured(self._arguments(quiet=True))
        if run.returncode > 0:
            for source in self._instrumented:
                self._give_up(source, f"it does not build with probes: {first_error(run.stderr)}")
            run = runs.original(self._bare_runtime([]), shown=False)
        if run.returncode:
            sys.stderr.buffer.write(run.stderr)
            return run.returncode
        return self._finish(run if self._command.output == "-" else None)

    def _finish(self, shown: Run | None) -> int:
        for source, unit in self._units.items():
            if unit:
                paths = source.name, self._command.output_of(source), self._settings.folder
                name, output, folder = (str(Path(path).resolve()) for path in paths)
                how = str(Path.cwd()), *self._build_command(source)
                record(Compilation(unit.id, name, output, folder, self._is_bare, *how), unit.notes)
        self._runs.keep_outputs()
        if shown and shown.stdout:
            sys.stdout.buffer.write(shown.stdout)
            sys.stdout.flush()
        return 0

    def _build_command(self, source: Argument) -> BuildCommand:
        """What a later command needs to read the source as this one did."""
        if not (text := self._texts.get(source)):
            return BuildCommand(())
        command = build_command(self._command, self._settings.keywords)
        return without_unused_strings(command, [*text.digests], text.text)

    @cached_property
    def _toolchain(self) -> Toolchain:
        arguments = self._profile.clang_arguments(self._command)
        levels = [word for word in self._command.words(Role.OTHER) if word.startswith("-O")]
        optimises = bool(levels) and levels[-1] not in ("-O0", "-Og")
        return Toolchain(self._settings, arguments, self._runtime, optimises)

    @cached_property
    def _runtime(self) -> UnitRuntime:
        preprocess = partial(self._preprocessor.own_file, cache=self._settings.folder)
        return unit_runtime(preprocess, bare=self._settings.bare)

    @property
    def _is_bare(self) -> bool:
        try:
            return self._runtime.is_bare
        except Unmeasurable:
            return self._settings.bare

    @cached_property
    def _needs(self) -> Needs | None:
        return needs_of_link(self._command)

    def _bare_runtime(self, texts: Sequence[str]) -> list[str]:
        """What a link needs added, for its objects and for these instrumented texts."""
        needs = self._needs
        if not needs or needs.has_runtime or not (needs.units or self._is_bare):
            return []
        units = needs.units | units_named_in("".join(texts).encode("latin-1"))
        return runtime_arguments(needs._replace(units=units), self._command, self._runs)

    def _instrument_all(self, *, with_dependencies: bool) -> None:
        for source in self._command.sources:
            if not source.is_c:
                self._give_up(source, f"it is {(source.language or '').title()}, not C")
                continue
            options = dependency_options(self._command, source, self._profile)
            try:
                unit = self._preprocessor.unit(source, options if with_dependencies else [])
            except Unmeasurable as problem:
                self._give_up(source, str(problem))
            else:
                self._texts[source] = unit
                self._instrument(source, fold=True)
        self._check_encodings()

    def _check_encodings(self) -> None:
        if mixes_encodings(self._command, {*self._instrumented}):
            for source in self._instrumented:
                self._give_up(source, "with -finput-charset, compile it by a command of its own")

    def _instrument(self, source: Argument, *, fold: bool) -> None:
        text, output = self._texts[source], self._output_name(source)
        try:
            toolchain = self._toolchain
            self._units[source] = measured_unit(text, source.name, output, toolchain, fold=fold)
        except (Unmeasurable, UnreadableUnit) as problem:
            self._give_up(source, str(problem))
        except NoLibclang:
            raise
        except Exception as fault:  # A fault of ours must not stop the user's build.
            self._give_up(source, f"casewright failed on it: {fault!r}")

    def _make_compilable(self, source: Argument) -> None:
        """Instrument a source again if it fails to compile: clang may have folded it wrongly."""
        if self._compile_alone(source).returncode <= 0:
            return
        self._instrument(source, fold=False)
        if self._text_of(source) and (run := self._compile_alone(source)).returncode > 0:
            self._give_up(source, f"it does not compile with probes: {first_error(run.stderr)}")

    def _compile_alone(self, source: Argument) -> Run:
        options = [each for each in self._command.arguments if each.role is Role.OTHER]
        words = [word for each in options for word in warning_check.without_errors(each.words)]
        output = self._runs.scratch / "trial.o"
        return self._runs.captured(
            [*words, *self._silence, "-c", self._written(source), "-o", str(output)]
        )

    def _give_up(self, source: Argument, problem: str) -> None:
        path, output = Path(source.name), self._output_name(source)
        if not path.is_file():
            self._units[source] = None
            return
        if source in self._texts:
            digests = self._texts[source].files_with_functions()
        else:
            digests = self._preprocessor.included_c_files(source)
        digests.setdefault(source.name, digest_of(path.read_bytes()))
        problem = problem.replace(str(self._runs.scratch), "")
        self._units[source] = unmeasured_unit(source.name, digests, output, problem)

    def _output_name(self, source: Argument) -> str:
        output = str(Path(self._command.output_of(source)).resolve())
        is_shared = self._command.stage == "link" or self._command.output == "-"
        return f"{output}({Path(source.name).resolve()})" if is_shared else output

    def _text_of(self, source: Argument) -> str:
        """A source's instrumented text, which is empty if it is compiled as it is."""
        return unit.text or "" if (unit := self._units.get(source)) else ""

    @property
    def _instrumented(self) -> list[Argument]:
        return [*filter(self._text_of, self._command.sources)]

    @property
    def _silence(self) -> Sequence[str]:
        return [] if self._profile.family == "other" else ["-w"]

    def _arguments(self, *, quiet: bool) -> list[str]:
        """The command's arguments, with each instrumented text in place of its source."""
        sources = self._instrumented
        paths = {source: self._written(source) for source in sources}
        words = substituted(self._command, paths, self._profile.family)
        words += self._bare_runtime([self._text_of(source) for source in sources])
        return [*words, *self._silence] if quiet else words

    def _written(self, source: Argument) -> str:
        folder = self._runs.scratch / str(self._command.sources.index(source))
        return write_text(self._text_of(source), source, folder, self._profile.family)
