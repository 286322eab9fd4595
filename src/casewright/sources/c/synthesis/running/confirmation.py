"""Confirms tests on the very text that is saved. Only this makes anything `covered`."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import count
from pathlib import Path

from casewright.coverage.items import Coverage
from casewright.formats.c_tests import NamedTest, file_text
from casewright.model.c_scripts import CScript
from casewright.runtime.workspace import Workspace
from casewright.sources.c.building.tested_source import source_of
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.compiler.command_line import read_command
from casewright.sources.c.syntax.translation_unit import UnreadableUnit, read_functions
from casewright.sources.c.syntax.tree import Function
from casewright.sources.c.synthesis.running.compilation import (
    SANITIZERS,
    Compilers,
    Recipe,
    Unrunnable,
)
from casewright.sources.c.synthesis.running.confinement import Filters, write_filters
from casewright.sources.c.synthesis.running.measurement import FLAGS, MeasuredText
from casewright.sources.c.synthesis.running.written_program import (
    EVERY_TEST,
    Outcome,
    WrittenProgram,
)
from casewright.sources.c.synthesis.runs import Fault

_NO_TEST = NamedTest("nothing", CScript(()))
_MOST_SPLITS = 40
"""In the search for the tests that do not compile. After that, whole groups are given up."""
_Results = dict[str, Coverage | Fault]
"""By the id of each test."""


def confirm(
    unit: Unit, scripts: Sequence[CScript], *, allow_side_effects: bool = False
) -> list[Coverage | Fault]:
    """What the test of each observed script covers when it is run by itself, or why it fails.

    Those that pass also pass together, and under clang's sanitizers if it is installed.
    """
    tests = [NamedTest(f"case-{number}", script) for number, script in enumerate(scripts, 1)]
    with Workspace() as workspace:
        size = unit.program.data_model.pointer_size
        filters = write_filters(workspace.folder, size, allow_side_effects=allow_side_effects)
        results = _Confirmation(unit, workspace, filters).results(tests)
    return [results[test.id] for test in tests]


class _Confirmation:
    def __init__(self, unit: Unit, workspace: Workspace, filters: Filters) -> None:
        self._unit, self._compilers = unit, Compilers(unit, workspace)
        self._run = partial(WrittenProgram.run, workspace=workspace, filters=filters)
        self._splits = count()
        self._options = [*self._compilers.dialect, *self._compilers.includes]

    def results(self, tests: Sequence[NamedTest]) -> _Results:
        """A file without the tests that fail is another file, so that is tried in its turn."""
        results = _Results()
        while tests:
            found = self._measured(tests)
            faults = {id: each for id, each in found.items() if isinstance(each, Fault)}
            if not (faults := faults or self._under_clang(tests)):
                return {**results, **found}
            results |= faults
            tests = [test for test in tests if test.id not in faults]
        return results

    def _written(self, tests: Sequence[NamedTest]) -> Path:
        path = self._compilers.new_path(".c")
        path.write_text(file_text(source_of(self._unit), tests, path), encoding="utf-8")
        return path

    def _measured(self, tests: Sequence[NamedTest]) -> Mapping[str, Coverage | Fault]:
        """The coverage of every test, or the faults of some."""
        names = [test.id for test in tests]
        try:
            measured = self._with_probes(self._written(tests))
            *alone, together = self._outcomes(measured, [*names, EVERY_TEST])
        except (Unrunnable, UnreadableUnit) as problem:
            unbuilt = self._unbuilt(tests, self._compilers.own)
            return unbuilt or {test.id: Fault("compile-error", str(problem)) for test in tests}
        outcomes = dict(zip(names, alone, strict=True))
        faults = {id: outcome.fault for id, outcome in outcomes.items() if outcome.fault}
        return (
            faults
            or _failed_among_others(names, together)
            or {id: _coverage(measured, outcome.flags) for id, outcome in outcomes.items()}
        )

    def _with_probes(self, path: Path) -> MeasuredText:
        unit, resolved = self._unit, cache(lambda file: Path(file).resolve())
        preprocessed = self._compilers.run(Recipe(unit.compiler), [*self._options, "-E", str(path)])
        text, files = preprocessed.decode("latin-1"), {*map(resolved, unit.preprocessed.digests)}
        found = read_functions(
            text,
            unit.profile.clang_arguments(read_command([*unit.compiler, *unit.flags])),
            lambda file: resolved(file) in files,
            keywords=unit.keywords,
        )
        originals = _originals(found, unit.functions, resolved)
        return MeasuredText(text, {start: found[start] for start in originals}, originals)

    def _outcomes(self, measured: MeasuredText, names: Sequence[str]) -> list[Outcome]:
        """Those under the sanitizers, if a program can be built and started with them."""
        declarations = f"extern volatile unsigned char *{FLAGS};"
        declarations += "void casewright_hit(volatile unsigned char *);"
        path = self._compilers.new_path(".i")
        first_marker = measured.text.partition("\n")[0]
        text = f"{first_marker}\n{declarations}{measured.support}\n{measured.text}"
        path.write_bytes(text.encode("latin-1"))

        def under(recipe: Recipe) -> list[Outcome]:
            program = WrittenProgram(path, recipe, self._compilers.dialect, self._compilers)
            return self._run(program, names, measured.flag_count)

        sanitized, plain = self._compilers.recipes(SANITIZERS)
        try:
            return under(sanitized)
        except Unrunnable:
            return under(plain)

    def _under_clang(self, tests: Sequence[NamedTest]) -> dict[str, Fault]:
        """The faults that clang's sanitizers find. It need not be able to compile the source."""
        if not (clang := self._compilers.other_clang):
            return {}
        recipe = Recipe(clang, SANITIZERS)
        try:
            program = WrittenProgram(self._written(tests), recipe, self._options, self._compilers)
            [together] = self._run(program, [EVERY_TEST], 0)
        except Unrunnable:
            return self._unbuilt(tests, clang)
        if not together.fault:
            return {}
        names = [test.id for test in tests]
        alone = zip(names, self._run(program, names, 0), strict=True)
        faults = {id: outcome.fault for id, outcome in alone if outcome.fault}
        return faults or _failed_among_others(names, together)

    def _unbuilt(self, tests: Sequence[NamedTest], compiler: tuple[str, ...]) -> dict[str, Fault]:
        """The tests that keep a file from being built. There are none if the source does."""

        def problem_with(some: Sequence[NamedTest]) -> str | None:
            arguments = str(self._written(some)), "-o", str(self._compilers.new_path()), "-lm"
            try:
                self._compilers.run(Recipe(compiler), [*self._options, *arguments])
            except Unrunnable as problem:
                return str(problem)
            return None

        def search(some: Sequence[NamedTest]) -> dict[str, Fault]:
            if not (problem := problem_with(some)):
                return {}
            if next(self._splits) >= _MOST_SPLITS:
                return {test.id: Fault("compile-error", problem) for test in some}
            half = len(some) // 2
            in_halves = search(some[:half]) | search(some[half:]) if half else {}
            return in_halves or {some[-1].id: Fault("compile-error", problem)}

        return {} if problem_with([_NO_TEST]) else search(tests)


def _originals(
    found: Mapping[int, Function],
    originals: Mapping[int, Function],
    resolved: Callable[[str], Path],
) -> dict[int, Function]:
    """The unit's function for each of a test file's, which may have renamed it or what it calls."""
    at_place = defaultdict[tuple[Path, int], list[Function]](list)
    for _, function in sorted(originals.items(), reverse=True):
        at_place[resolved(function.file), function.line].append(function)
    matched = {}
    for start, function in sorted(found.items()):
        waiting = at_place[resolved(function.file), function.line]
        if waiting and _form(original := waiting.pop()) == _form(function):
            matched[start] = original
    return matched


def _form(function: Function) -> object:
    statements = [statement.kind for statement in function.body.walk()]
    return statements, [decision.shape for decision in function.decisions]


def _coverage(measured: MeasuredText, flags: bytes) -> Coverage:
    numbers = [found.start() for found in re.finditer(rb"[^\0]", flags)]
    return measured.coverage(numbers, [flags[number] for number in numbers])


def _failed_among_others(names: Sequence[str], together: Outcome) -> dict[str, Fault]:
    """The first test that fails in a run of them all."""
    if not together.fault:
        return {}
    _, *pieces = re.split(r"(case-\d+) \.\.\. ", together.printed)
    printed = dict(zip(pieces[::2], pieces[1::2], strict=True))
    failing = (id for id in names if not re.search(r"ok\n(\d+ of .*\n)?\Z", printed.get(id, "")))
    return {next(failing, names[-1]): Fault("unrepeatable", "it fails after the other tests")}
