"""Runs tests on the mutants of a unit."""

from collections.abc import Iterable

from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.running.answers import Client
from casewright.sources.c.synthesis.running.observations import Observer
from casewright.sources.c.synthesis.running.repetition import OBSERVED
from casewright.sources.c.synthesis.running.server_process import ServerProcess
from casewright.sources.c.synthesis.runs import Fault

_MOST_SLOWDOWN, _STEPS_OF_ANY_MUTANT = 50, 100_000


class Variant:
    """A build of a unit with mutants, of which `MUTANT_SWITCH` chooses one."""

    def __init__(self, server: ServerProcess, client: Client, observer: Observer) -> None:
        self._server, self._client, self._observer = server, client, observer

    def killed(self, script: CScript, mutants: Iterable[int]) -> list[int]:
        """Those of some mutants on which the test of a script fails, crashes or does not finish.

        It is quickest for a script that `Runner.observed` has returned.
        """
        if isinstance(observation := self._observer.observation(script), Fault):
            return []
        # This build counts basic blocks, of which there are more than probes.
        patient = OBSERVED._replace(most_steps=_MOST_SLOWDOWN * OBSERVED.most_steps)
        original = self._client.answer(self._server, observation.script, patient).response
        if not observation.holds_in(original):
            return []
        limited = OBSERVED._replace(
            most_steps=_STEPS_OF_ANY_MUTANT + _MOST_SLOWDOWN * original.steps
        )
        runs = {each: (observation.script, limited._replace(mutant=each)) for each in mutants}
        answers = self._client.answers(self._server, runs.values())
        return [
            mutant
            for mutant, (_, response, _) in zip(runs, answers, strict=True)
            if response.kind
            or (response.snapshots != original.snapshots and not observation.holds_in(response))
        ]
