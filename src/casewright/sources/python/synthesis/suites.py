"""Builds a suite for each chosen function of one Python file."""

import ast
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from casewright.core.diagnostics import InputError, Place
from casewright.core.expressions import TRUE
from casewright.coverage.generation.case_selection import CaseSelection, GeneratedTest
from casewright.coverage.generation.obligations import CodeObligation
from casewright.coverage.items import Coverage, coverage_of, meets
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.model.call_scripts import Script
from casewright.model.decisions import Assumption, Decision
from casewright.model.findings import Finding
from casewright.model.suites import Status, Suite
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.syntax.ast_queries import bound_in, find_all
from casewright.sources.python.synthesis import jobs
from casewright.sources.python.synthesis.cases import PythonTest, case_of
from casewright.sources.python.synthesis.confirmation import confirm
from casewright.sources.python.synthesis.crash_findings import CrashInputs
from casewright.sources.python.synthesis.import_names import import_name
from casewright.sources.python.synthesis.jobs import ModuleUnderTest, PythonMutant, SearchAnswer
from casewright.sources.python.synthesis.mutants import MutantFinder
from casewright.sources.python.synthesis.mutation_analysis import Detectors, detectors_of
from casewright.sources.python.synthesis.obligations import obligations_of
from casewright.sources.python.synthesis.options import SynthesisOptions
from casewright.sources.python.synthesis.preconditions import applies_to, conjuncts, from_docstring
from casewright.sources.python.synthesis.searches import Searches
from casewright.sources.python.synthesis.subjects import Subject, subjects_in

_NOT_FOUND = "no input was found, and none was ruled out"
_UNREPEATABLE = "what the input that was found does can differ between runs or machines"
_NO_SYMBOLIC = "symbolic execution is not installed, so try: pip install 'casewright[symbolic]'"


class PythonSuiteBuilder:
    def __init__(self, parsed: PythonFile, file: Path, options: SynthesisOptions) -> None:
        self._parsed, self._options, self.subjects = parsed, options, subjects_in(parsed)
        self.assumed: set[ast.expr] = set()
        """The assumptions that apply to some function."""
        body = parsed.module.body
        self._names = set(bound_in(*(node for node in body if not hasattr(node, "body"))))
        self._names |= {str(getattr(node, "name", "")) for node in body}
        self._conjuncts: dict[Subject, list[ast.expr]] = {}
        self._obligations: dict[Subject, list[CodeObligation]] = {}
        self._mutants: dict[Subject, list[PythonMutant]] = {}
        self._answers: Mapping[Subject, SearchAnswer] = {}
        self.findings: list[Finding] = []
        """The crashes that were met while the suites were built."""
        self._kept, self._file = coverage_of(parsed.recorded), file

    def _read_preconditions(self, chosen: Sequence[Subject]) -> ModuleUnderTest:
        """The module with its preconditions. A function is left out if its own are unreadable."""
        parsed, options = self._parsed, self._options
        texts: dict[jobs.EntryFunction, tuple[str, ...]] = {}
        for subject in self.subjects:
            assumed = [a for a in options.assumptions if applies_to(a, subject.node, self._names)]
            self.assumed.update(assumed)
            texts[subject.entry] = ("False",)  # Until it is read, nothing may call the function.
            try:
                given = [*from_docstring(subject.node, parsed.name, self._names), *assumed]
                self._conjuncts[subject] = list(conjuncts(given))
                texts[subject.entry] = tuple(map(ast.unparse, self._conjuncts[subject]))
            except InputError as error:
                if subject in chosen:
                    parsed.log.add(error.diagnostic)
                elif subject.owner and any(other.owner == subject.owner for other in chosen):
                    parsed.log.add(replace(error.diagnostic, severity="warning"))
        public = [subject for subject in self._conjuncts if subject.is_public]
        parsed.preconditions = {subject.scopes[0]: self._conjuncts[subject] for subject in public}
        name, search_path = import_name(self._file, self._options.root)
        if (top := name.partition(".")[0]) in sys.stdlib_module_names:
            message = f"the tests may get the standard library's `{top}` in place of this module"
            parsed.log.warn("import", message, Place(parsed.name), "give it another name")
        clauses = self._options.criterion not in (*SHORT_CIRCUIT, "path")
        given_texts = {entry: given for entry, given in texts.items() if given}
        file = str(self._file)
        return ModuleUnderTest(file, name, search_path, given_texts, clauses, options.side_effects)

    def suites(self, chosen: Sequence[Subject], *, directly: bool) -> list[Suite]:
        """A suite for each subject. With `directly`, even a private one is called by name."""
        module, options = self._read_preconditions(chosen), self._options
        finder = MutantFinder(self._parsed)
        for subject in filter(self._conjuncts.__contains__, chosen):
            if obligations := self._obligations_of(subject):
                has_dead_code = any(o.status == Status.INFEASIBLE for o in obligations)
                mutants = finder.mutants_of(subject, has_dead_code=has_dead_code)
                self._obligations[subject] = [
                    mutants.with_negation(o, self._kept) for o in obligations
                ]
                self._mutants[subject] = list(mutants)
        searches = Searches(
            self._parsed, self.subjects, self._obligations, self._mutants, module, options
        )
        tests, self._answers = searches.tests(directly=directly), searches.answers
        confirmed = self._confirmed(tests, module)
        analysed = partial(detectors_of, self._mutants, module=module, workers=options.workers)
        detectors = analysed(confirmed, exhaustive=False)
        selection = CaseSelection(self._obligations, confirmed, self._kept, detectors, case_of)
        if options.faults:
            detectors = analysed(list(selection.ids), exhaustive=True)
        unconfirmed = self._kept.union(*(test.coverage for test in tests))
        return [self._suite(s, selection, detectors, unconfirmed) for s in self._obligations]

    def _confirmed(self, tests: list[PythonTest], module: ModuleUnderTest) -> list[PythonTest]:
        """The tests that hold in fresh processes. The crashes that do become findings."""
        crashes = CrashInputs(self.subjects, (self._answers.get(s) for s in self._obligations))
        scripts = [*(test.script for test in tests), *crashes.scripts]
        uses_sets = _uses_sets(self._parsed.module)
        replays = confirm(module, scripts, self._options.workers, uses_sets=uses_sets)
        crash_replays = (replay and replay[0] for replay in replays[len(tests) :])
        self.findings += crashes.findings(crash_replays, self._parsed.place)
        confirmed: dict[tuple[Subject, Script], PythonTest] = {}
        for test, replay in zip(tests, replays, strict=False):
            if replay:
                # An invalid input earns nothing but its breach.
                broken = frozenset(item for item in test.coverage if item.kind == "broken")
                coverage = broken or replay[1]
                # Equal scripts would be two cases, and one test in the file.
                key, claims = (test.subject, replace(replay[0], exact=False)), test.coverage
                if twin := confirmed.get(key):
                    coverage, claims = coverage | twin.coverage, claims | twin.claims
                confirmed[key] = GeneratedTest(test.subject, replay[0], coverage, claims)
        return list(confirmed.values())

    def _obligations_of(self, subject: Subject) -> list[CodeObligation]:
        parsed, given = self._parsed, self._conjuncts[subject]
        prover = parsed.prover(subject.scopes[0])
        if given and prover and (why := prover.against_statement(subject.node.body[0])):
            message = f"no input meets the preconditions of `{subject.name}`: {why}"
            parsed.log.error("contradiction", message, parsed.place(subject.node.lineno))
            return []
        to_break = given if self._options.invalid else []
        return obligations_of(parsed, subject, to_break, paths=self._options.criterion == "path")

    def _suite(
        self,
        subject: Subject,
        selection: CaseSelection[Subject, Script],
        detectors: Detectors,
        unconfirmed: Coverage,
    ) -> Suite:
        answer = self._answers.get(subject, SearchAnswer())

        def why_unmet(obligation: CodeObligation) -> str:
            if meets(obligation.goal, unconfirmed):
                return answer.unconfirmed_reason or _UNREPEATABLE
            why = obligation.reason or answer.obstacle or _NOT_FOUND
            return why if self._options.symbolic else f"{why}; {_NO_SYMBOLIC}"

        given = (Assumption(f"`{ast.unparse(c)}`", TRUE) for c in self._conjuncts[subject])
        text, place = f"({ast.unparse(subject.node.args)})", self._parsed.place(subject.node.lineno)
        settled = (selection.settled(o, why_unmet) for o in self._obligations[subject])
        return Suite(
            decision=Decision(subject.name, text, TRUE, (), tuple(given), place=place),
            criterion=self._options.criterion,
            cases=tuple(selection.cases[subject]),
            obligations=tuple(settled),
            lower_bound=min(1, len(selection.cases[subject])),
            mutants=selection.reported(self._mutants[subject], detectors),
            has_all_detectors=self._options.faults,
        )


def _uses_sets(module: ast.Module) -> bool:
    builtins = {node.id for node in find_all(module, ast.Name)} & {"set", "frozenset", "hash"}
    return bool(builtins or find_all(module, ast.Set, ast.SetComp))
