"""Runs the searches for inputs: which functions share one, and through which entries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from casewright.core.diagnostics import Place, refusal
from casewright.coverage.generation.case_selection import GeneratedTest
from casewright.coverage.generation.obligations import CodeObligation
from casewright.coverage.items import Coverage, coverage_of, goal_of, items_in, meets
from casewright.model.suites import Status
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.synthesis import jobs
from casewright.sources.python.synthesis.cases import PythonTest
from casewright.sources.python.synthesis.jobs import EntryFunction
from casewright.sources.python.synthesis.options import SynthesisOptions
from casewright.sources.python.synthesis.subjects import Subject, decorated_by, entry_functions_for
from casewright.sources.python.synthesis.tested_names import tested_names

_MOST_SHARES = 2
"""A search that subjects share gets the time of each, but of no more than this many."""
_TARGETS_PER_SHARE = 30
"""The open obligations and mutants that it takes to earn the time of one subject."""
_FIXED_SEED = {"PYTHONHASHSEED": "0"}

_Entries = Mapping[Subject, Sequence[EntryFunction]]


class Searches:
    def __init__(
        self,
        parsed: PythonFile,
        subjects: Sequence[Subject],
        obligations: Mapping[Subject, Sequence[CodeObligation]],
        mutants: Mapping[Subject, Sequence[jobs.PythonMutant]],
        module: jobs.ModuleUnderTest,
        options: SynthesisOptions,
    ) -> None:
        """`subjects` are all those of the file, and `obligations` has the chosen ones."""
        self._parsed, self._subjects, self._module, self._options = (
            parsed,
            subjects,
            module,
            options,
        )
        self._obligations, self._mutants = obligations, mutants
        self._kept, self._tests = coverage_of(parsed.recorded), list[PythonTest]()
        self._entries_for = partial(entry_functions_for, subjects=subjects, module=parsed.module)
        self._waiting = set(obligations)
        self.answers: dict[Subject, jobs.SearchAnswer] = {}
        """The answer of each subject's first search."""

    def tests(self, *, directly: bool) -> list[PythonTest]:
        """The tests of the public functions, and then those that the private ones still need."""
        public = (subject for subject in self._obligations if subject.is_public)
        self._run({s: [s.entry, *decorated_by(s, self._subjects)] for s in public})
        private = {
            subject: [subject.entry]
            if directly and not subject.owner
            else self._entries_for(subject)
            for subject in self._obligations
            if not subject.is_public
        }
        for subject in (subject for subject, entries in private.items() if not entries):
            why = f"only the import uses it; to call it directly, name it as `::{subject.name}`"
            self.answers[subject] = jobs.SearchAnswer(obstacle=why)
        self._run(private)
        self._run(self._tested_entries(private), is_retry=True)
        return self._tests

    def _tested_entries(self, tried: _Entries) -> _Entries:
        """For what public calls have missed: the private entries that the project's tests use."""
        known = self._kept.union(*(test.coverage for test in self._tests))
        unmet = [s for s in tried if self._unmet(s, known) and s.entry not in tried[s]]
        if not unmet:
            return {}
        names = set[str]().union(*(subject.private_names for subject in self._subjects))
        tested = tested_names(names, self._parsed.module, self._module.name, self._options.root)
        entries = defaultdict[object, list[EntryFunction]](list)  # By class, or function.
        for subject in unmet:
            nearer = self._entries_for(subject, tested=tested)
            entries[subject.owner or subject] += (e for e in nearer if e not in tried[subject])
        return {subject: [*dict.fromkeys(entries[subject.owner or subject])] for subject in unmet}

    def _run(self, entries: _Entries, *, is_retry: bool = False) -> None:
        """Subjects with the same entries share a search, since any input may serve each."""
        groups = defaultdict(list)
        for subject, functions in entries.items():
            groups[tuple(functions)].append(subject)
        search = partial(self._search, earlier=[*self._tests], is_retry=is_retry)
        answers = self._options.workers.map(search, groups, groups.values())
        for group, tests in zip(groups.values(), answers, strict=True):
            self._tests += tests
            for _ in self._waiting.intersection(group):
                self._options.done()
            self._waiting.difference_update(group)

    def _unmet(self, subject: Subject, known: Coverage) -> list[CodeObligation]:
        missing = (o for o in self._obligations[subject] if o.status == Status.MISSING)
        return [obligation for obligation in missing if not meets(obligation.goal, known)]

    def _search(
        self,
        entries: Sequence[EntryFunction],
        group: Sequence[Subject],
        earlier: Sequence[PythonTest],
        is_retry: bool,
    ) -> list[PythonTest]:
        known = self._kept.union(*(test.coverage for test in earlier))
        missing = [o for s in group for o in self._obligations[s] if o.status == Status.MISSING]
        unmet = [obligation for subject in group for obligation in self._unmet(subject, known)]
        goals = [o.goal for o in unmet] + [o.preferred for o in unmet if not o.negation]
        mutants = [mutant for subject in group for mutant in self._mutants[subject]]
        detection_goals = [o.preferred for o in missing if o.negation]
        detection_goals += (goal_of(mutant.detected) for mutant in mutants)
        if not entries or not (any(goals) or mutants):
            return []
        statements = frozenset().union(*(mutant.reached_by for mutant in mutants))
        needy = [s for s in group if self._unmet(s, known) or self._mutants[s]]
        earned = max((len(unmet) + len(mutants)) / _TARGETS_PER_SHARE, 0.5 if is_retry else 1)
        seconds = self._options.seconds * min(earned, len(needy), _MOST_SHARES)
        job = jobs.SearchJob(
            module=self._module,
            entries=tuple(entries),
            goals=tuple(filter(None, goals)),
            kept=known,
            seconds=seconds,
            symbolic=self._options.symbolic and not is_retry,
            mutants=tuple(mutants),
            detection_goals=tuple(filter(None, detection_goals)),
            earlier=tuple((t.script, t.coverage) for t in earlier if t.coverage & statements),
        )
        answers, failure = self._options.workers.run(job, 2 * seconds + 3, _FIXED_SEED)
        if not answers or isinstance(answers[0], jobs.ImportFailure):
            why = answers[0].why if answers else failure
            message = f"the module cannot be imported: {why}"
            raise refusal("import", message, Place(self._parsed.name))
        answer = replace(answers[-1], obstacle=failure or answers[-1].obstacle)
        for subject in group:
            self.answers.setdefault(subject, answer)
        return [GeneratedTest(self._most_served(needy, c, known), s, c) for s, c in answer.scripts]

    def _most_served(
        self, group: Sequence[Subject], coverage: Coverage, known: Coverage
    ) -> Subject:
        """The subject under which a test of a shared search is listed."""

        def gain(subject: Subject) -> tuple[int, int]:
            wanted = items_in([obligation.goal for obligation in self._unmet(subject, known)])
            detected = sum(mutant.detected in coverage for mutant in self._mutants[subject])
            return len(wanted & coverage - known), detected

        return max(group, key=gain)
