"""Makes inputs of what a call reads around it: the clock, chance, variables, files and more.

What that is shows only when the call runs, and may depend on its arguments. So a script is run
again with the set-up that its last run asked for, until that no longer changes.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from casewright.coverage.items import CoverageItem
from casewright.model.call_scripts import (
    FREEZE_CLOCK,
    ISOLATE_OUTPUT,
    TMP_PATH,
    Attribute,
    Imported,
    Literal,
    Script,
    ScriptCall,
    builtin,
    monkeypatch,
)
from casewright.sources.python.synthesis.isolation import variable_step
from casewright.sources.python.synthesis.worker import fixture_domains as values
from casewright.sources.python.synthesis.worker.call_limits import TOO_SLOW
from casewright.sources.python.synthesis.worker.command_line import command_line_step
from casewright.sources.python.synthesis.worker.domains import Domain, ProductOf, ValueTree
from casewright.sources.python.synthesis.worker.fixture_stand_ins import baseline_of
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.nondeterminism import ReadFinder
from casewright.sources.python.synthesis.worker.process_state import cleanup_step
from casewright.sources.python.synthesis.worker.random_values import RandomValues
from casewright.sources.python.synthesis.worker.scratch_folder import SpecialFolder
from casewright.sources.python.synthesis.worker.script_runner import CallOutcome, run
from casewright.sources.python.synthesis.worker.standard_streams import (
    input_steps,
    terminal_keywords,
)
from casewright.sources.python.synthesis.worker.type_domains import TypeDomains
from casewright.sources.python.synthesis.worker.written_files import encoding_for, file_call

Execute = Callable[[Script], tuple[Script, CallOutcome]]
_MOST_RUNS = 6
_MOST_NAMES = 12
_FINDING_SECONDS = 1.0
_MAY_READ = re.compile(rb"\b(time|datetime|u?random|uuid|secrets)\b")
_PART = r"(?!(con|prn|aux|nul|com\d|lpt\d)\b)[\w.+@,=~ -]{0,60}[\w+@,=~-]"
_PORTABLE = re.compile(rf"{_PART}(/{_PART})*", re.ASCII | re.IGNORECASE)
"""A name that a file can have on every system."""


class _Needs(NamedTuple):
    """What a test has to set up."""

    clocks: tuple[str, ...] = ()
    """The modules that read the clock."""
    chances: tuple[str, ...] = ()
    """The sources of chance, as a `ReadFinder` names them."""
    folders: frozenset[SpecialFolder] = frozenset()
    """The folders that `tmp_path` has to stand for."""
    variables: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    command_line: bool = False
    holds_command_line: bool = False
    """Whether the code has the list under a name of its own, as after `from sys import argv`."""
    standard_input: bool = False
    input_holders: tuple[str, ...] = ()
    """The global variables that hold standard input."""
    isolated_output: bool = False
    terminals: tuple[str, ...] = ()
    """`input` and `output`, if the code asks whether they are terminals."""

    @property
    def keys(self) -> list[tuple[str, Any]]:
        """What identifies each choice. A file goes by its place, as its name may be an input."""
        keys: list[tuple[str, Any]] = [("clock", None)] * bool(self.clocks)
        keys += [("seed", None)] * bool(self.chances)
        keys += [("command line", None)] * self.command_line
        keys += [("standard input", None)] * self.standard_input
        keys += (("terminal", name) for name in self.terminals)
        keys += (("variable", name) for name in self.variables)
        return keys + [("file", at) for at in range(len(self.files))]


class _WithSetup(ProductOf):
    """The domain of a script's tree followed by a tree for each choice of its set-up."""

    def mutate(self, tree: ValueTree, rng: RandomValues) -> ValueTree:
        at = rng.choice(len(tree.parts))
        return tree.replaced([at], tree.parts[at].domain.draw(rng))


_WITH_SETUP = _WithSetup((), lambda script, *choices: script)


class FixtureInputs:
    def __init__(self, loaded: LoadedModule, types: TypeDomains, mentioned: Set[str]) -> None:
        self._texts = values.TextInputs(types, mentioned)
        self._loaded, self._needs, self._covered = loaded, _Needs(), set[CoverageItem]()
        self._domain = cache(self._new_domain)
        self._has_run = False

    def run(self, tree: ValueTree, execute: Execute) -> tuple[ValueTree, Script, CallOutcome]:
        """Run an input with the set-up that it needs, and return its tree with those choices."""
        is_new = tree.domain is not _WITH_SETUP
        inner, *given = (tree,) if is_new else tree.parts
        bare, known = inner.built(), {id(part.domain): part for part in given}

        def choice(key: tuple[str, Any]) -> ValueTree:
            if id(domain := self._domain(*key)) not in known:
                is_drawn = is_new and self._has_run
                known[id(domain)] = domain.draw(self._rng) if is_drawn else domain.simplest()
            return known[id(domain)]

        setup, earlier = None, self._needs.files
        for attempt in range(_MOST_RUNS):
            if attempt == _MOST_RUNS - 1:  # A name that is new in each run is a random one.
                steady = tuple(name for name in self._needs.files if name in earlier)
                self._needs = self._needs._replace(files=steady)
            earlier, clocks = self._needs.files, self._needs.clocks
            choices = {key: choice(key) for key in self._needs.keys}
            built = {key: part.built() for key, part in choices.items()}
            if setup == (setup := tuple(_steps(self._needs, built))):
                break
            # Nobody has said that made-up variables, files and times can do no damage.
            made_up = (part != part.domain.simplest() for part in choices.values())
            with self._loaded.limiter.confining(any(made_up)):
                script, outcome = self._run(replace(bare, setup=setup) if setup else bare, execute)
            hangs = self._loaded.limiter.obstacle == TOO_SLOW and self._needs.clocks == clocks
            if hangs or not any(self._needs):
                break
        self._has_run = True
        parts = (inner, *choices.values())
        return ValueTree(_WITH_SETUP, None, parts) if choices else inner, script, outcome

    def _run(self, script: Script, execute: Execute) -> tuple[Script, CallOutcome]:
        """Run a script, and note its needs. Those of the clock and chance take a profiled run."""
        loaded, needs = self._loaded, self._needs
        loaded.start_log()
        longer, outcome = execute(script)
        is_novel = not (self._has_run and outcome.coverage <= self._covered)
        self._covered |= outcome.coverage
        if is_novel and self._may_read:
            with (finder := ReadFinder(loaded.environment.is_project_file)).recording():
                run(longer, loaded, _FINDING_SECONDS, checked=True)
            clocks = tuple(sorted({*needs.clocks, *finder.clocks}))
            chances = tuple(sorted({*needs.chances, *finder.chances}))
            needs = needs._replace(clocks=clocks, chances=chances)
            if needs == self._needs:  # Else this script is about to run again anyway.
                loaded.start_log()
                longer, outcome = execute(script)
        scratch, variables = loaded.limiter.scratch, loaded.environment.asked
        argv, streams = loaded.environment.command_line, loaded.environment.streams
        uses_streams = streams.is_input_used or outcome.output.uses
        if scratch.wanted or variables or argv.is_used or uses_streams or any(needs):
            uses = {"input": streams.input_uses, "output": outcome.output.uses}
            files = dict.fromkeys(
                part for name in scratch.looked_up for part in _with_parents(name)
            )
            self._needs = needs._replace(
                folders=needs.folders | scratch.wanted,
                variables=tuple(variables)[:_MOST_NAMES],
                files=tuple(files)[:_MOST_NAMES],
                command_line=argv.is_used,
                holds_command_line=needs.command_line and argv.is_original_used,
                standard_input=streams.is_input_used,
                input_holders=self._input_holders if streams.is_input_used else (),
                isolated_output=bool(outcome.output.uses),
                terminals=tuple(name for name in uses if "isatty" in uses[name]),
            )
        return longer, outcome

    @cached_property
    def _input_holders(self) -> tuple[str, ...]:
        modules = baseline_of(self._loaded).modules.modules
        return self._loaded.environment.streams.holders_in(modules)

    @cached_property
    def _may_read(self) -> bool:
        """Whether any module of the project can get at the clock or at chance by itself."""
        modules = baseline_of(self._loaded).modules.modules.values()
        files = (Path(module.__file__ or "") for module in modules)
        return any(_MAY_READ.search(file.read_bytes()) for file in files if file.is_file())

    @cached_property
    def _rng(self) -> RandomValues:
        rng = RandomValues(self._loaded.environment.is_private)
        rng.learn_constants(ast.parse(self._loaded.source))
        return rng

    def _new_domain(self, kind: str, name: Any) -> Domain:
        if kind == "variable":
            return self._texts.variable_values(name, self._loaded.environment.initial(name))
        makers = {
            "clock": values.clocks,
            "seed": values.seeds,
            "file": self._texts.file_entries,
            "command line": self._texts.command_lines,
            "standard input": self._texts.standard_inputs,
            "terminal": values.flags,
        }
        return makers[kind]()


def _with_parents(name: str) -> list[str]:
    """A file's folders and then itself, if a test can make them anywhere."""
    if not _PORTABLE.fullmatch(name):
        return [name] * (name == ".")
    return [*map(str, reversed(PurePosixPath(name).parents[:-1])), name]


def _steps(needs: _Needs, chosen: Mapping[tuple[str, Any], Any]) -> Iterator[ScriptCall]:
    if needs.folders:
        yield monkeypatch("chdir", TMP_PATH)
        for name in ("HOME", "USERPROFILE") if "home" in needs.folders else ():
            yield monkeypatch("setenv", Literal(name), builtin("str", TMP_PATH))
        if "temporary" in needs.folders:
            yield monkeypatch("setattr", Literal("tempfile.tempdir"), builtin("str", TMP_PATH))
        yield from _file_steps({name: chosen["file", at] for at, name in enumerate(needs.files)})
    for name in sorted(needs.variables):
        yield variable_step(name, chosen["variable", name])
    if needs.command_line:
        yield command_line_step(chosen["command line", None], in_place=needs.holds_command_line)
    if needs.standard_input:
        text, is_terminal = chosen["standard input", None], chosen.get(("terminal", "input"), False)
        yield from input_steps(text, needs.input_holders, is_terminal=is_terminal)
    if needs.isolated_output:
        is_terminal = chosen.get(("terminal", "output"), False)
        yield ScriptCall(ISOLATE_OUTPUT, (), terminal_keywords(is_terminal))
    if needs.clocks:
        at, tick = chosen["clock", None]
        text = at.isoformat(" ", "seconds" if at.second else "minutes")
        ticking = (("tick", Literal(tick)),) * bool(tick)
        yield ScriptCall(FREEZE_CLOCK, tuple(map(Literal, (text, *needs.clocks))), ticking)
    for source in needs.chances:
        yield from _seeding_steps(source, chosen["seed", None])


def _seeding_steps(source: str, seed: int) -> Iterator[ScriptCall]:
    if source == "random":
        state = ScriptCall(Imported("random", "getstate"))
        yield cleanup_step(Imported("random", "setstate"), state)
        yield ScriptCall(Imported("random", "seed"), (Literal(seed),))
    else:  # Each source gets bytes of its own.
        number = Literal(seed + (source != "os.urandom"))
        generator = ScriptCall(Imported("random", "Random"), (number,))
        yield monkeypatch("setattr", Literal(source), Attribute(generator, "randbytes"))


def _file_steps(entries: Mapping[str, values.FileEntry]) -> Iterator[ScriptCall]:
    """The steps that make files and folders. One that an earlier one rules out is left out."""
    is_folder: dict[str, bool] = {}
    for name, text in _flattened(entries):
        *folders, _ = parts = _with_parents(name) or ["."]
        is_free = name.lower() not in map(str.lower, is_folder) and parts != ["."]
        if is_free and all(is_folder.get(folder, True) for folder in folders):
            for part in (part for part in parts if part not in is_folder):
                is_folder[part] = part != name or text is None
                if is_folder[part]:
                    yield file_call(part, "mkdir")
                else:
                    yield file_call(part, "write_text", Literal(text), **encoding_for(text or ""))


def _flattened(entries: Mapping[str, values.FileEntry]) -> Iterator[tuple[str, str | None]]:
    """Each file with its text, and each folder with None."""
    for name, entry in entries.items():
        if isinstance(entry, dict):
            yield name, None
            yield from ((f"{name}/{file}".removeprefix("./"), text) for file, text in entry.items())
        elif entry is not None:
            yield name, entry
