"""Replays scripts, and writes down what can be seen after each."""

import copy
import os
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from types import NoneType
from typing import Any

from casewright.model.call_scripts import (
    RESULT,
    Attribute,
    Imported,
    Literal,
    Raises,
    Recipe,
    Script,
    Variable,
    builtin,
)
from casewright.sources.python.synthesis.jobs import Observation, Replay
from casewright.sources.python.synthesis.worker.call_limits import Stopped
from casewright.sources.python.synthesis.worker.fake_environment import Environment
from casewright.sources.python.synthesis.worker.import_dataflow import Setting
from casewright.sources.python.synthesis.worker.import_settings import Configuration
from casewright.sources.python.synthesis.worker.loader import Loaded
from casewright.sources.python.synthesis.worker.nondeterminism import Influence, Readings
from casewright.sources.python.synthesis.worker.script_runner import (
    Outcome,
    Scene,
    is_deliberate,
    run,
)
from casewright.sources.python.synthesis.worker.value_recipes import (
    LONGEST_TEXT,
    imported,
    recipe_of,
)

_SECONDS = 3.0
_MOST_ATTRIBUTES = 8
_SIMPLE = (bool, int, float, Decimal, NoneType)
"""Results that cannot hold a whole object, with a time stamp inside it."""

Values = dict[Recipe, Recipe]


def replay(job: Replay, loaded: Loaded) -> Iterator[Observation]:
    configuration, reads = Configuration(loaded.environment), len(loaded.environment.import_reads)
    for number, script in job.scripts * job.rounds:
        if reads < len(loaded.environment.import_reads):  # A call may have imported more.
            configuration = Configuration(loaded.environment)
            reads = len(loaded.environment.import_reads)
        forks = job.apart and len(job.scripts) > 1
        if forks and (child := os.fork()):
            os.waitpid(child, 0)
            continue
        try:
            yield from _observed(number, script, loaded, configuration)
        finally:
            if forks:
                os._exit(0)


def _observed(
    number: int, script: Script, loaded: Loaded, configuration: Configuration
) -> list[Observation]:
    """None if the call could not be made, or might go otherwise on another day or machine."""
    environment = loaded.environment
    readings = Readings(loaded.job.file, configuration, environment.is_project_file)
    loaded.guard.fresh_folder()
    before, environment.on_machine_read = {**vars(loaded.module)}, readings.note
    with warnings.catch_warnings(record=True, action="always") as warned, readings.recording():
        outcome = run(script, loaded, _SECONDS, checked=False)
    influence, now = readings.influence(loaded.source), vars(loaded.module)
    if not _is_repeatable(script, outcome, loaded, influence):
        return []
    caches, error = loaded.filled_caches(), outcome.error
    rebound = {
        Setting(loaded.job.name, (name,)).target: Imported(loaded.job.name, name)
        for name, own in before.items()
        if now.get(name) is not own and not name.startswith("__")
    }
    try:
        with loaded.guard.watching(_SECONDS), readings.recording():
            raises = None if error is None else _raised(error, environment)
            values = {} if raises else _values(script, outcome, loaded, influence)
    except (Exception, Stopped):
        return []
    public = {read: v for read, v in values.items() if not environment.holds_private(v)}
    kind, mentioned = imported(type(outcome.result)), readings.mentioned
    # A default that is a number gives way to text, once its variable is set.
    may_be_default = type(outcome.result) in _SIMPLE and mentioned & configuration.varying
    observation = Observation(
        number,
        outcome.items if loaded.table is not None else None,
        raises,
        public,
        None if may_be_default or kind.path == "object" else kind,
        erratic=bool(influence) or public != values,
        caches=caches,
        warns=bool(warned),
        variables=dict(environment.read),
        settings={**rebound} | configuration.needed_by(mentioned),
        required=tuple(environment.required.items()),
    )
    return [observation]


def _is_repeatable(
    script: Script, outcome: Outcome, loaded: Loaded, influence: Influence | None
) -> bool:
    given = (*dict(script.inputs).values(), *script.steps, script.call)
    if not outcome.usable or loaded.environment.holds_private(*given):
        return False
    if influence and influence.steers:
        return False
    if outcome.error is None or isinstance(outcome.error, SystemExit):
        return True
    if loaded.environment.read_by_lazy_import:
        return False  # Another test may have imported that module already.
    *_, (raiser, _) = traceback.walk_tb(outcome.error.__traceback__)
    return not influence or (not outcome.crashed and raiser.f_code.co_filename == loaded.job.file)


def _values(
    script: Script, outcome: Outcome, loaded: Loaded, influence: Influence | None
) -> Values:
    if not influence:
        return _result(outcome.result) | _changed(script, outcome, loaded)
    is_safe = not influence.is_returned and type(outcome.result) in _SIMPLE
    return _result(outcome.result) if is_safe else {}


def _raised(error: BaseException, environment: Environment) -> Raises:
    worded = is_deliberate(error) and not isinstance(error, AssertionError)
    text = error.message if isinstance(error, BaseExceptionGroup) else str(error)  # As pytest does.
    fits = 0 < len(text) <= LONGEST_TEXT and not environment.is_private(text)
    message = text if worded and fits else None
    return Raises(imported(type(error)), message)


def _changed(script: Script, outcome: Outcome, loaded: Loaded) -> Values:
    """The inputs are built again to compare with. Reading them first could affect the call."""
    assert outcome.scene
    after, untouched = _inputs(outcome.scene), Scene(loaded)
    untouched.checking = False
    with suppress(Exception):
        untouched.prepare(script)
    before = _inputs(untouched)
    return {read: value for read, value in after.items() if before.get(read) != value}


def _state(value: Any, name: Recipe) -> Values:
    """The public attributes of an object, and the properties whose reading leaves it as it is."""
    members = (item for base in type(value).__mro__ for item in vars(base).items())
    properties = [own for own, member in members if isinstance(member, property)]
    stored = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    found: Values = {}
    for attribute in (
        n for n in (*stored, *properties) if n.isidentifier() and not n.startswith("_")
    ):
        with suppress(Exception):
            owner = copy.deepcopy(value) if attribute in properties else value
            before, recipe = repr(owner.__getstate__()), recipe_of(getattr(owner, attribute))
            if recipe and repr(owner.__getstate__()) == before:
                found[Attribute(name, attribute)] = recipe
    return found


def _inputs(scene: Scene) -> Values:
    found: Values = {}
    for name, value in scene.values.items():
        if type(value) in (list, dict, set):
            found |= {Variable(name): r} if (r := recipe_of(value)) else {}
        else:
            found |= _state(value, Variable(name))
    return found


def _result(value: Any) -> Values:
    if recipe := recipe_of(value):
        return {RESULT: recipe}
    with suppress(Exception):
        text = repr(value)
        if " at 0x" not in text and len(text) <= LONGEST_TEXT:
            return {builtin("repr", RESULT): Literal(text)}
    if type(value) in (str, bytes, list, tuple, dict, set):
        return {builtin("len", RESULT): Literal(len(value))}
    return dict(list(_state(value, RESULT).items())[:_MOST_ATTRIBUTES])
