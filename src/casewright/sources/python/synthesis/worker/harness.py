"""Tries one input, and judges whether it is fit for a test."""

import time
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from casewright.core.values import listed
from casewright.model.call_scripts import Script
from casewright.sources.python.synthesis.jobs import Item, Items, Search
from casewright.sources.python.synthesis.worker.call_limits import TOO_SLOW
from casewright.sources.python.synthesis.worker.domains import Draft
from casewright.sources.python.synthesis.worker.import_settings import Configuration
from casewright.sources.python.synthesis.worker.loader import Loaded
from casewright.sources.python.synthesis.worker.script_domains import consuming, unbounded
from casewright.sources.python.synthesis.worker.script_runner import Invalid, Outcome, run

_CALL_SECONDS = 0.05
_MOST_VARIABLES = 6
"""More are likely to be named by the inputs."""
_OWN_TEST = "cover it with a test of your own, and use --keep"


class Trial(NamedTuple):
    draft: Draft
    script: Script
    items: Items
    """Empty if the input is not fit for a test."""
    crashed: bool
    compared: Sequence[tuple[int, Any, Any]]


class Bench:
    def __init__(
        self,
        loaded: Loaded,
        job: Search,
        configuration: Configuration,
        mentioned: Set[str],
        *,
        guessed: bool,
    ) -> None:
        """`mentioned` are the names that the code under test uses."""
        self._configuration, self._mentioned = configuration, mentioned
        self._loaded, self._guessed, self._job = loaded, guessed, job
        self._breakable = {
            item
            for need in job.needs
            for option in need
            for side in option
            for item in side
            if item.kind == "broken"
        }
        self._fit, self._unfit = 0, Counter[str]()
        self._spent = 0.0
        self._unset: set[str] = set()
        """The environment variables that calls looked for in vain."""

    @property
    def is_worth_solving(self) -> bool:
        """Symbolic runs are many times slower, and meet the same limits."""
        return bool(self._fit) or not self._loaded.guard.obstacle

    @property
    def obstacle(self) -> str | None:
        """A limit that some call met; or what ruined every call."""
        for why, count in self._unfit.most_common():
            if not self._fit:
                return why
            if not why.startswith("no input") and (why != TOO_SLOW or count * 20 > self._fit):
                return f"no input was found, and some calls were stopped: {why}"
        if 0 < len(self._unset) <= _MOST_VARIABLES:
            return f"no input was found with {listed(sorted(self._unset))} not set; {_OWN_TEST}"
        if variables := self._variables_behind(self._mentioned):
            return f"no input was found with what the import made of {variables}; {_OWN_TEST}"
        return None

    @property
    def unpinned(self) -> str | None:
        """Why a test may not hold where a variable is set, if the code uses what none can pin."""
        if variables := self._variables_behind(self._mentioned & self._configuration.varying):
            return (
                f"it uses what was made of {variables} on import, which a test cannot set; "
                "keep the value in a plain constant or attribute, or read it during the call"
            )
        return None

    def _variables_behind(self, names: Set[str]) -> str:
        variables = [f"${name}" for name in self._configuration.variables_behind(names)]
        return listed(variables) if variables else ""

    def attempt(self, draft: Draft) -> Trial:
        script, loaded = draft.made(), self._loaded
        loaded.start_log()
        script, outcome = self._run(script, checked=True)
        items = outcome.items
        if invalid := self._breakable.intersection(_how_broken(outcome.broken)):
            script, outcome = self._run(script, checked=False)
            items = frozenset(invalid)
        if why := self._objection(outcome, is_invalid=bool(invalid)):
            self._unfit[why] += 1
        self._fit += not why
        self._unset.update(f"${n}" for n, v in loaded.environment.read.items() if v is None)
        return Trial(
            draft, script, frozenset() if why else items, outcome.crashed, loaded.comparisons()
        )

    def _run(self, script: Script, *, checked: bool) -> tuple[Script, Outcome]:
        # The first call may fill caches, and until one has ended they may all be slow.
        usual = 200 * self._spent / self._fit if self._fit else self._job.seconds / 8
        seconds, start = max(_CALL_SECONDS, min(usual, self._job.seconds / 8)), time.perf_counter()
        outcome = run(script, self._loaded, seconds, checked=checked)
        if self._loaded.guard.obstacle == TOO_SLOW and self._fit and not self._unfit[TOO_SLOW]:
            # Until one call is known to hang, it is likelier that the machine was busy.
            outcome = run(script, self._loaded, self._job.seconds / 8, checked=checked)
            start = time.perf_counter()
        self._spent += (time.perf_counter() - start) * outcome.usable
        if outcome.usable and (longer := consuming(script, outcome.result)):
            outcome = run(longer, self._loaded, seconds, checked=checked)
            script = unbounded(longer, outcome.result)
        return script, outcome

    def _objection(self, outcome: Outcome, *, is_invalid: bool) -> str | None:
        error = outcome.error
        if obstacle := self._loaded.guard.obstacle:
            return obstacle
        if isinstance(error, Invalid):
            return "no input was found that meets the precondition"
        mistyped = (
            self._guessed
            and not is_invalid
            and outcome.crashed
            and isinstance(error, TypeError | AttributeError)
        )
        if not outcome.usable or mistyped:
            return f"no input was found that does not raise {type(error).__name__}"
        return None


def _how_broken(broken: Sequence[Item]) -> list[Item]:
    """The first conjunct that fails; and with `!`, that it fails alone."""
    return [
        *broken[:1],
        *(item._replace(what=f"{item.what}!") for item in broken if len(broken) == 1),
    ]
