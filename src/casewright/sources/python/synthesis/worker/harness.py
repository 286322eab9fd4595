"""Runs one candidate input for the search, and judges whether it is fit for a test."""

import time
from collections import Counter
from collections.abc import Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from casewright.core.values import listed
from casewright.coverage.items import Coverage, CoverageItem, items_in
from casewright.model.call_scripts import Script
from casewright.sources.python.synthesis.jobs import SearchJob
from casewright.sources.python.synthesis.worker import script_domains
from casewright.sources.python.synthesis.worker.call_limits import TOO_SLOW
from casewright.sources.python.synthesis.worker.crashes import CrashClassifier, is_out_of_calendar
from casewright.sources.python.synthesis.worker.domains import ValueTree
from casewright.sources.python.synthesis.worker.fixture_inputs import FixtureInputs
from casewright.sources.python.synthesis.worker.import_settings import ImportSettings
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.script_runner import CallOutcome, InvalidInput, run
from casewright.sources.python.synthesis.worker.standard_streams import NO_DESCRIPTOR
from casewright.sources.python.synthesis.worker.type_domains import TypeDomains

_CALL_SECONDS = 0.05
_MOST_VARIABLES = 6
"""More are likely to be named by the inputs."""
_OWN_TEST = "cover it with a test of your own, and use --keep"


class Candidate(NamedTuple):
    tree: ValueTree
    script: Script
    coverage: Coverage
    """Empty if the input is not fit for a test."""
    crashed: bool
    """Whether it raises an exception that the code neither raises on purpose nor documents."""
    compared: Sequence[tuple[int, Any, Any]]


class Harness:
    def __init__(
        self, loaded: LoadedModule, job: SearchJob, mentioned: Set[str], types: TypeDomains
    ) -> None:
        """`mentioned` are the names that the code under test uses."""
        self.settings, self._mentioned = ImportSettings(loaded.environment), mentioned
        self._loaded, self._guessed, self._job = loaded, types.guessed, job
        self._breakable = {item for item in items_in(job.goals) if item.kind == "broken"}
        self._accepted, self._rejected = 0, Counter[str]()
        self._spent, self._fixtures = 0.0, FixtureInputs(loaded, types, mentioned)
        self._unset: set[str] = set()
        """The environment variables that calls looked for in vain."""
        self._classifier = CrashClassifier(loaded)
        self.crashes: dict[CoverageItem, Candidate] = {}
        """The smallest valid input so far for each crash."""

    @property
    def is_worth_solving(self) -> bool:
        """Whether symbolic runs may help. They are many times slower, and meet the same limits."""
        return bool(self._accepted) or not self._loaded.limiter.obstacle

    @property
    def obstacle(self) -> str | None:
        """Why no input may have been found: a limit that some call met, or what ruined all."""
        for why, count in self._rejected.most_common():
            if not self._accepted:
                return why
            if not why.startswith("no input") and (why != TOO_SLOW or count * 20 > self._accepted):
                return f"no input was found, and some calls were stopped: {why}"
        if 0 < len(self._unset) <= _MOST_VARIABLES:
            return f"no input was found with {listed(sorted(self._unset))} not set; {_OWN_TEST}"
        if variables := self._variables_behind(self._mentioned):
            return f"no input was found with what the import made of {variables}; {_OWN_TEST}"
        return None

    @property
    def unconfirmed_reason(self) -> str | None:
        """Why a test may not hold where a variable is set, if the code uses what none can pin."""
        if variables := self._variables_behind(self._mentioned & self.settings.varying):
            return (
                f"it uses what was made of {variables} on import, which a test cannot set; "
                "keep the value in a plain constant or attribute, or read it during the call"
            )
        return None

    def _variables_behind(self, names: Set[str]) -> str:
        variables = [f"${name}" for name in self.settings.variables_behind(names)]
        return listed(variables) if variables else ""

    def execute(self, tree: ValueTree) -> Candidate:
        tree, script, outcome = self._fixtures.run(tree, partial(self._run, checked=True))
        items, loaded = outcome.coverage, self._loaded
        if invalid := self._breakable.intersection(_how_broken(outcome.broken)):
            script, outcome = self._run(script, checked=False)
            items = frozenset(invalid)
        if why := self._rejection(outcome, is_invalid=bool(invalid)):
            self._rejected[why] += 1
        self._accepted += not why
        self._unset.update(f"${name}" for name in loaded.environment.unset)
        crash = None if why or invalid else self._classifier.crash(outcome.error)
        coverage = frozenset() if why else items | {crash} if crash else items
        candidate = Candidate(tree, script, coverage, bool(crash), loaded.comparisons())
        # Whoever opens a file expects to hear that it is missing, and whoever prompts, of the end.
        is_finding = not (isinstance(outcome.error, OSError) and loaded.limiter.scratch.wanted)
        has_input = loaded.environment.streams.is_input_used
        is_finding &= not (isinstance(outcome.error, EOFError) and has_input)
        is_finding &= not (crash and is_out_of_calendar(outcome.error))
        if crash and is_finding and tree.size() <= self.crashes.get(crash, candidate).tree.size():
            self.crashes[crash] = candidate
        return candidate

    def _run(self, script: Script, *, checked: bool) -> tuple[Script, CallOutcome]:
        # The first call may fill caches, and until one has ended they may all be slow.
        factor = 40 if self._rejected[TOO_SLOW] else 200
        usual = factor * self._spent / self._accepted if self._accepted else self._job.seconds / 8
        seconds, start = max(_CALL_SECONDS, min(usual, self._job.seconds / 8)), time.perf_counter()
        outcome = run(script, self._loaded, seconds, checked=checked)
        timed_out = self._loaded.limiter.obstacle == TOO_SLOW
        if timed_out and self._accepted and not self._rejected[TOO_SLOW]:
            # Until one call is known to hang, it is likelier that the machine was busy.
            patience = min(self._job.seconds / 8, max(1.25, 4 * seconds))
            outcome = run(script, self._loaded, patience, checked=checked)
            start = time.perf_counter()
        self._spent += (time.perf_counter() - start) * outcome.usable
        if outcome.usable and (longer := script_domains.consuming_script(script, outcome.result)):
            outcome = run(longer, self._loaded, seconds, checked=checked)
            script = script_domains.without_item_limit(longer, outcome.result)
        return script, outcome

    def _rejection(self, outcome: CallOutcome, *, is_invalid: bool) -> str | None:
        error = outcome.error
        if obstacle := self._loaded.limiter.obstacle or self._loaded.environment.streams.obstacle:
            return obstacle
        if isinstance(error, OSError) and error.args == (NO_DESCRIPTOR,):
            return NO_DESCRIPTOR
        if isinstance(error, InvalidInput):
            return "no input was found that meets the precondition"
        mistyped = outcome.crashed and isinstance(error, TypeError | AttributeError)
        if not outcome.usable or (mistyped and self._guessed and not is_invalid):
            return f"no input was found that does not raise {type(error).__name__}"
        return None


def _how_broken(broken: Sequence[CoverageItem]) -> list[CoverageItem]:
    """The items for the first conjunct that fails and, with `!`, for its failing alone."""
    alone = [item._replace(what=f"{item.what}!") for item in broken if len(broken) == 1]
    return [*broken[:1], *alone]
