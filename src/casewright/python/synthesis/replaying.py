"""Confirms scripts in fresh processes. Only what all agree on is asserted, or credited."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from casewright.core.scripts import RESULT, Script, builtin
from casewright.python.synthesis.jobs import REPLAY_ROUNDS, Items, Module, Observation, Replay
from casewright.python.synthesis.workers import work

_SECONDS = 10
_PROCESSES = 2
_PROCESSES_FOR_SETS = 8
"""The order of a set of strings changes with the hash seed, but two seeds often agree."""


def confirm(
    module: Module,
    scripts: Sequence[Script],
    *,
    uses_sets: bool,
    each: Callable[..., Iterable[Any]],
) -> list[tuple[Script, Items] | None]:
    """None for a script that does not even end alike each time. `each` is a `map`."""
    processes = _PROCESSES_FOR_SETS if uses_sets else _PROCESSES

    def replayed(seed: int) -> list[Observation]:
        """With and without probes, and in both orders, so that no test leans on another."""
        numbered = tuple(enumerate(scripts))[:: -1 if seed % 2 else 1]
        job = Replay(module, numbered, probed=seed % 4 in (0, 3))
        answers, failure = work(job, _SECONDS + len(scripts), hash_seed=seed + 1)
        if failure and len(numbered) > 1:  # One script must not cost the others.
            alone = (replace(job, scripts=(one,)) for one in numbered)
            answers = [a for one in alone for a in work(one, _SECONDS, hash_seed=seed + 1)[0]]
        return [answer for answer in answers if isinstance(answer, Observation)]

    seen = defaultdict(list)
    for observations in each(replayed, range(processes)) if scripts else ():
        for observation in observations:
            seen[observation.number].append(observation)
    wanted = processes * REPLAY_ROUNDS
    return [
        _agreed(script, seen[at]) if len(seen[at]) == wanted else None
        for at, script in enumerate(scripts)
    ]


def _agreed(script: Script, seen: Sequence[Observation]) -> tuple[Script, Items] | None:
    first, erratic = seen[0], any(each.erratic for each in seen)
    if len({each.raises and each.raises.kind for each in seen}) > 1:
        return None
    items = frozenset.intersection(*(each.items for each in seen if each.items is not None))
    if first.raises:
        steady = not erratic and all(each.raises == first.raises for each in seen)
        return replace(
            script, raises=first.raises if steady else first.raises._replace(message=None)
        ), items
    checks = (
        []
        if erratic
        else [
            (k, v) for k, v in first.values.items() if all(each.values.get(k) == v for each in seen)
        ]
    )
    erratic |= any(len(each.values) > len(checks) for each in seen)
    whole = {RESULT, builtin("repr", RESULT)}.intersection(dict(checks))
    if not whole and first.kind and all(each.kind == first.kind for each in seen):
        checks.insert(0, (builtin("type", RESULT), first.kind))
    return replace(script, checks=tuple(checks), erratic=erratic), items
