"""A C file as its compiler sees it."""

import re
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.sources.c.building import preconditions
from casewright.sources.c.building.compiler_errors import FLAGS_HINT, compiler_error
from casewright.sources.c.building.preconditions import Candidate, Precondition
from casewright.sources.c.building.real_compiler import RealCompiler
from casewright.sources.c.compiler.build_command import BuildCommand, without_unused_strings
from casewright.sources.c.compiler.command_line import CommandLine, read_command
from casewright.sources.c.compiler.compiler_runs import CompilerRuns
from casewright.sources.c.compiler.preprocessing import PreprocessedUnit, Preprocessor, Unmeasurable
from casewright.sources.c.compiler.profile import Profile, compiler_key, profile_of
from casewright.sources.c.program.instructions import Program
from casewright.sources.c.program.reading import read_program
from casewright.sources.c.program.target import target_of
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.syntax.libclang import NoLibclang
from casewright.sources.c.syntax.translation_unit import UnreadableUnit
from casewright.sources.c.syntax.tree import Function

__all__ = ["Precondition", "Unit", "library_macros", "predefined_macros", "read_unit"]

_profiles: dict[str, Profile] = {}


@dataclass(frozen=True, slots=True, eq=False)
class Unit:
    path: Path
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    """The options that say how to read it. They hold in any folder, and name no output."""
    profile: Profile
    preprocessed: PreprocessedUnit
    functions: dict[int, Function]
    """Those of the user's files, by where each starts in the preprocessed text."""
    program: Program
    preconditions: Mapping[str, Sequence[Precondition]] = field(default_factory=dict)
    """By the name of each function that has any."""
    misfits: Mapping[str, str] = field(default_factory=dict)
    """For each assumption that fits none of its functions: why it does not."""
    keywords: tuple[str, ...] = ()

    @property
    def own_functions(self) -> list[Function]:
        """Those that the file itself defines, unlike the files that it includes."""
        is_own = cache(lambda file: Path(file).resolve() == self.path.resolve())
        return [function for function in self.functions.values() if is_own(function.file)]

    @property
    def clang_arguments(self) -> list[str]:
        return self.profile.clang_arguments(read_command([*self.compiler, *self.flags]))

    def is_users(self, file: str) -> bool:
        return file not in self.preprocessed.system_headers

    def source_text(self, file: str) -> SourceText:
        """One of its files as written, which knows the macros of the others."""
        others = [Path(name) for name in sorted(self.preprocessed.digests) if name != file]
        return SourceText(
            Path(file).read_bytes(), lambda: (SourceText(f.read_bytes()).defines for f in others)
        )


def read_unit(
    path: Path,
    compiler: Sequence[str] = ("cc",),
    flags: Sequence[str] = (),
    keywords: Sequence[str] = (),
    *,
    assumptions: Sequence[str] = (),
) -> Unit:
    """Raises `InputError` if the file cannot be compiled or parsed, or an assumption is wrong."""
    _require_compiler(compiler[0], path)
    command = read_command([*compiler, *flags, "-c", str(path), "-o", "-"])
    try:
        with CompilerRuns(command) as runs:
            reader = _UnitReader(path, command, runs, flags, keywords)
            return reader.with_assumptions(assumptions) if assumptions else reader.unit
    except Unmeasurable as problem:
        raise compiler_error(path, str(problem).partition("-E: ")[2] or str(problem)) from None
    except UnreadableUnit as problem:
        hint = "if that is a keyword of your compiler, name it with --keyword"
        raise refusal("unsupported", str(problem), Place(str(path)), hint) from None
    except NoLibclang:
        hint = "pip install 'casewright[c]'"
        raise refusal("installation", "reading C needs libclang", Place(str(path)), hint) from None
    except OSError as error:
        message = f"{error.filename or compiler[0]}: {error.strerror}"
        raise refusal("installation", message, Place(str(path)), FLAGS_HINT) from None


def _require_compiler(program: str, path: Path) -> None:
    place = Place(str(path))
    if Path(program).stem.lower() in ("cl", "clang-cl"):
        message = "MSVC's form of options is not supported"
        raise refusal("unsupported", message, place, "use clang or MinGW's gcc")
    if "++" in Path(program).name:
        raise refusal("unsupported", f"{program} compiles C++, which is not supported", place)
    if not shutil.which(program):
        hint = "install it, or name another with --compiler"
        raise refusal("installation", f"the compiler {program} is not found", place, hint)


class _UnitReader:
    def __init__(
        self,
        path: Path,
        command: CommandLine,
        runs: CompilerRuns,
        flags: Sequence[str],
        keywords: Sequence[str],
    ) -> None:
        self._path, self._command, self._runs = path, command, runs
        self._flags, self._keywords = tuple(flags), tuple(keywords)
        if (key := compiler_key(command)) not in _profiles:
            _profiles[key] = profile_of(command, runs, runs.scratch)
        self._profile = _profiles[key]
        self._require_compilable()
        self._text = Preprocessor(command, runs, self._profile).unit(command.sources[-1], [])
        self._arguments = self._profile.clang_arguments(command)
        self._compiler = RealCompiler(runs, self._profile.family, self._flags)
        self._target = target_of(self._arguments, self._compiler)
        self.unit = self._parsed("")

    def _require_compilable(self) -> None:
        """The real compiler is the judge of that, as libclang is told to overlook much."""
        only_check = ["-w", "-fsyntax-only"]
        if self._profile.family == "other":
            only_check = ["-c", "-o", str(self._runs.scratch / "unit.o")]
        run = self._runs.captured([*self._flags, *only_check, str(self._path)])
        if run.returncode:
            raise compiler_error(self._path, run.stderr or run.stdout)

    def _parsed(self, appended: str) -> Unit:
        text = self._text._replace(text=self._text.text + appended)
        program, functions = read_program(
            text.text,
            self._arguments,
            lambda file: file not in text.system_headers,
            self._target.data_model,
            keywords=self._keywords,
            compiler=self._compiler,
        )
        program.doubt = self._target.doubt or program.doubt
        command = BuildCommand(self._command.compiler, self._flags)
        flags = without_unused_strings(command, [*text.digests], text.text).flags
        parts = command.compiler, flags, self._profile, text, functions, program
        return Unit(self._path, *parts, keywords=self._keywords)

    def with_assumptions(self, assumptions: Sequence[str]) -> Unit:
        expanded = self._expanded(preconditions.to_expand(assumptions))
        tried = [*preconditions.candidates(assumptions, expanded, self.unit.program)]
        unit, misfits = self._with_functions(tried), dict[str, str]()
        why_not = {each: preconditions.misfit(each, unit.program) for each in tried}
        fitting = [each for each in tried if not why_not[each]]
        for text in (text for text in assumptions if all(each.text != text for each in fitting)):
            reasons = (why for each, why in why_not.items() if why and each.text == text)
            misfits[text] = min(reasons, key=lambda why: "undeclared" in why, default="")
        unit = unit if fitting == tried else self._with_functions(fitting)
        taken, names = defaultdict[str, list[Precondition]](list), {c.name for c in fitting}
        for candidate in fitting:
            taken[candidate.function].append(
                preconditions.take_precondition(candidate, unit.program)
            )
        unmeasured = unit.preprocessed.system_headers | {preconditions.FILE}
        return replace(
            unit,
            preprocessed=unit.preprocessed._replace(system_headers=unmeasured),
            functions={at: each for at, each in unit.functions.items() if each.name not in names},
            preconditions=dict(taken),
            misfits=misfits,
        )

    def _with_functions(self, chosen: Sequence[Candidate]) -> Unit:
        return self._parsed(preconditions.definitions(chosen)) if chosen else self.unit

    def _expanded(self, text: str) -> str:
        """A text with the macros expanded that are defined at the end of the file."""
        (path := self._runs.scratch / "assume.c").write_text(text, encoding="utf-8")
        run = self._runs.captured(
            [*self._flags, "-include", str(self._path.resolve()), "-E", str(path)]
        )
        if run.returncode:
            message = compiler_error(self._path, run.stderr).diagnostic.message
            raise refusal("syntax", message, preconditions.PLACE)
        return run.stdout.decode("latin-1")


def predefined_macros(unit: Unit, source: str = "") -> set[str]:
    """The macros that are defined after some text, if the compiler can list them."""
    with CompilerRuns(read_command([*unit.compiler, *unit.flags])) as runs:
        (path := runs.scratch / "macros.c").write_text(source, encoding="utf-8")
        printed = runs.captured([*unit.flags, "-dM", "-E", str(path)]).stdout.decode("latin-1")
    return {*re.findall(r"(?m)^#define (\w+)", printed)}


def library_macros(unit: Unit) -> set[str]:
    """The macros of a unit that neither the user's files nor its flags define."""
    every = predefined_macros(unit, f'#include "{unit.path.resolve().as_posix()}"\n')
    own = (SourceText(Path(file).read_bytes()).defines for file in unit.preprocessed.digests)
    return every.difference(*own, re.findall(r"-D ?(\w+)", " ".join(unit.flags)))
