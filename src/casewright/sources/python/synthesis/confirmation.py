"""Confirms scripts in fresh processes. Only what all agree on is asserted, or credited."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from casewright.model.call_scripts import (
    MONKEYPATCH,
    RESULT,
    Attribute,
    Call,
    Imported,
    Literal,
    Script,
    builtin,
)
from casewright.sources.python.synthesis.jobs import (
    Items,
    Module,
    Observation,
    Replay,
    Unimportable,
)
from casewright.sources.python.synthesis.worker_process import Answers, Work

_SECONDS = 10
_ROUNDS = 3
_SEEDS_FOR_SETS = 6
"""The order of a set of strings changes with the hash seed, but two seeds often agree."""
_PLACES = ({"TZ": "AAA+12"}, {"TZ": "BBB-14"})
"""It is never the same day in both."""


def confirm(
    module: Module,
    scripts: Sequence[Script],
    *,
    uses_sets: bool,
    each: Callable[..., Iterable[Any]],
    work: Work,
) -> list[tuple[Script, Items] | None]:
    """None for a script that does not even end alike each time. `each` is a `map`.

    They run in order, in reverse without probes, and each alone, so that none leans on another.
    """
    numbered = tuple(enumerate(scripts))
    backwards = Replay(module, numbered[::-1], _ROUNDS, probed=False)
    disguised = Replay(module, numbered, _ROUNDS, disguised=True)
    jobs = [disguised, backwards, Replay(module, numbered, 1, apart=True)]
    jobs += [replace(backwards, rounds=1)] * (_SEEDS_FOR_SETS * uses_sets)

    def replayed(seed: int, job: Replay) -> list[Observation]:
        def answers(job: Replay) -> Answers:
            setting = {"PYTHONHASHSEED": str(seed + 1), **_PLACES[seed % 2]}
            return work(job, _SECONDS + len(job.scripts), setting)

        found, failure = ([], "no fork") if job.apart and not hasattr(os, "fork") else answers(job)
        if job.disguised and any(isinstance(answer, Unimportable) for answer in found):
            return replayed(seed, replace(job, disguised=False))  # It cannot be moved.
        if failure:  # One script must not cost the others.
            found = [a for one in job.scripts for a in answers(replace(job, scripts=(one,)))[0]]
        return [answer for answer in found if isinstance(answer, Observation)]

    seen = defaultdict(list)
    for observations in each(replayed, range(len(jobs)), jobs) if scripts else ():
        for observation in observations:
            seen[observation.number].append(observation)
    wanted = sum(job.rounds for job in jobs)
    return [
        _agreed(_isolated(script, seen[at], module), seen[at]) if len(seen[at]) == wanted else None
        for at, script in numbered
    ]


def _isolated(script: Script, seen: Sequence[Observation], module: Module) -> Script:
    """With the steps that keep it apart from other tests.

    A cache that an earlier test filled would spare the call, and takes `False` for `0`.
    """
    caches = {name for run in seen for name in run.caches}
    clearing = (Call(Attribute(Imported(module.name, e), "cache_clear")) for e in sorted(caches))
    steps = (*_arranging(seen), *clearing, *script.steps)
    warns = any(run.warns for run in seen)
    return replace(script, steps=steps, warns=warns, required=seen[0].required)


def _arranging(seen: Sequence[Observation]) -> Iterator[Call]:
    """The steps that give a test the environment of its replays, and undo what it binds anew."""
    variables = {name: value for run in seen for name, value in run.variables.items()}
    for name, value in sorted(variables.items()):
        if value is None:
            keywords = (("raising", Literal(False)),)
            yield Call(Attribute(MONKEYPATCH, "delenv"), (Literal(name),), keywords)
        else:
            yield Call(Attribute(MONKEYPATCH, "setenv"), (Literal(name), Literal(value)))
    for target in sorted({target for run in seen for target in run.settings}, key=repr):
        values = {run.settings[target] for run in seen if target in run.settings}
        if len(values) == 1:
            yield Call(Attribute(MONKEYPATCH, "setattr"), (*target, *values))


def _agreed(script: Script, seen: Sequence[Observation]) -> tuple[Script, Items] | None:
    first, erratic = seen[0], any(run.erratic for run in seen)
    if len({run.raises and run.raises.kind for run in seen}) > 1:
        return None
    items = frozenset.intersection(*(run.items for run in seen if run.items is not None))
    if raises := first.raises:
        steady = not erratic and all(run.raises == raises for run in seen)
        raises = raises if steady else raises._replace(message=None)
        return replace(script, raises=raises, erratic=erratic), items
    same = ((k, v) for k, v in first.values.items() if all(run.values.get(k) == v for run in seen))
    checks = list(same)
    erratic |= any(len(run.values) > len(checks) for run in seen)
    whole = {RESULT, builtin("repr", RESULT)}.intersection(dict(checks))
    if not whole and first.kind and all(run.kind == first.kind for run in seen):
        checks.insert(0, (builtin("type", RESULT), first.kind))
    return replace(script, checks=tuple(checks), erratic=erratic), items
