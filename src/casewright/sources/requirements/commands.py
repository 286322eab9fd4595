"""`generate`, `assess`, `check` and `explain` for requirements."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

from casewright.core.diagnostics import InputError, SourceText, UsageError
from casewright.core.expressions import TRUE, Expr
from casewright.core.machine.dialect import ARITHMETIC_MODES, ArithmeticMode, Dialect
from casewright.core.machine.languages import LANGUAGES
from casewright.core.machine.numbers import DEFAULT_TARGET, TARGETS
from casewright.core.syntax import SYNTAXES, parse
from casewright.formats.tables import Table
from casewright.logic import justifications
from casewright.logic.criteria import criteria_named
from casewright.logic.criteria.joint_decisions import CombinedCriteria
from casewright.logic.generation.fault_injection import mutable_structure
from casewright.logic.generation.suites import assess_suite, generate_suite
from casewright.logic.justifications import Justification
from casewright.logic.lint.constant_and_dead import check_constant, check_decision
from casewright.model.decisions import Assumption, Decision, with_agreeing_orders
from casewright.model.existing_tests import SuiteRequest
from casewright.model.findings import Finding
from casewright.model.kept_tables import KeptTables
from casewright.model.result import Result
from casewright.model.result_parts import PredicatesPart
from casewright.model.rule_groups import RuleGroup
from casewright.model.suites import Suite
from casewright.runtime.arguments import Options, as_text_list, one_of
from casewright.runtime.deadline import Deadline
from casewright.sources.base.decision_invocation import DecisionInvocation
from casewright.sources.base.group_tests import GroupTests, kept_tables, redundant_tests
from casewright.sources.base.invocation import next_case_numbers
from casewright.sources.base.request import Request
from casewright.sources.registry import all_sources, justifiable_criteria
from casewright.sources.requirements.column_roles import ColumnRoles
from casewright.sources.requirements.default_rule import is_default
from casewright.sources.requirements.existing_tests.reader import ExistingTestReader
from casewright.sources.requirements.groups import as_group
from casewright.sources.requirements.reading import read_requirements


class RequirementsInvocation(DecisionInvocation):
    """A command that has read its requirements and their tables of tests."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        options = request.options
        lenders = {source.syntax: source for source in all_sources() if source.syntax}
        self.syntax = one_of(
            options.get("syntax", "standard"), [*SYNTAXES, *LANGUAGES, *lenders], "syntax"
        )
        self.dialect = _dialect(self.syntax, options)
        self._columns = options.get("columns") or {}
        self.headings = ColumnRoles(self._columns)
        self.tests: Mapping[Path, Sequence[Table]] | None = {}
        """The tables in each file of tests, or None if one cannot be read."""
        predicates = as_text_list(options.get("predicates", ()))
        groups: Sequence[RuleGroup] = ()
        if lender := lenders.get(self.syntax):
            if request.files or request.tests:
                raise UsageError(f"--syntax {self.syntax} is for -e alone, and not for tables")
            read = lender.load_commands().read_predicates
            self.decisions: list[Decision] = read(predicates, self.declared, self.assume, self.log)
        else:
            reading = read_requirements(
                [*map(Path, request.files)],
                predicates=predicates,
                declarations=self.declared,
                assume=self.assume,
                tests=request.tests,
                dialect=self.dialect,
                headings=self.headings,
                encoding=self.encoding,
                log=self.log,
                criterion=request.criterion,
            )
            self.decisions, self.tests, groups = reading.decisions, reading.tests, reading.groups
        if any(criterion.orders for criterion in criteria_named(request.criterion)):
            self.decisions = [*map(with_agreeing_orders, self.decisions)]
        self.read_whole = not self.log.failed
        self.choose(self.decisions)
        self.groups = groups
        wanted = {decision.subject for decision in self.chosen}
        self.chosen_groups = [
            group for group in groups if any(r.subject in wanted for r in group.every_rule)
        ]
        """The groups of which some rule is chosen."""

    def finish(self, result: Result, **settings: str) -> Result:
        columns = "; ".join(f"{role}={heading}" for role, heading in self._columns.items())
        units = {name: unit for d in self.decisions for name, unit in d.units.items()}
        findings = tuple(
            replace(finding, units={n: units[n] for n in finding.witness or () if n in units})
            for finding in result.findings
        )
        part = PredicatesPart(
            result.explanations, tuple(g for g in self.chosen_groups if g.outputs)
        )
        result = replace(result, findings=findings, part=part)
        options = self.request.options
        chosen = {
            "arithmetic": options.get("arithmetic") or "",
            "target": options.get("target") or "",
        }
        return super().finish(result, **settings, **chosen, syntax=self.syntax, column=columns)


def _dialect(syntax: str, options: Options) -> Dialect:
    """The dialect that the options choose. Raises `UsageError`."""
    default = "machine" if syntax in LANGUAGES else "both"
    arithmetic = one_of(
        options.get("arithmetic") or default, ARITHMETIC_MODES, "kind of arithmetic"
    )
    if syntax in LANGUAGES and arithmetic != "machine":
        raise UsageError(
            f"the syntax {syntax}, which --syntax or [tool.casewright] sets, always has the "
            f"arithmetic of a machine; for --arithmetic {arithmetic}, give --syntax standard"
        )
    target = one_of(options.get("target") or DEFAULT_TARGET, TARGETS, "data model")
    return Dialect(syntax, cast(ArithmeticMode, arithmetic), TARGETS[target])


def diagnose(request: Request) -> Result:
    return RequirementsInvocation(request).finish(Result())


def check(request: Request) -> Result:
    from casewright.logic.lint.outputs import check_unset_outputs
    from casewright.logic.lint.rule_groups import check_group
    from casewright.logic.lint.undefined_behaviour import check_undefined_behaviour

    run = RequirementsInvocation(request)
    in_tables = {rule.subject for group in run.groups if group.layout for rule in group.every_rule}
    tasks = [(decision, decision) for decision in run.chosen if decision.subject not in in_tables]
    tasks = [task for task in tasks if not _has_no_predicate(task[0])]
    findings = run.results(partial(check_decision, seconds=run.seconds), tasks)
    findings += run.results(partial(check_undefined_behaviour, seconds=run.seconds), tasks)
    # A group is checked whole even if only some of it is chosen, or the rest would look like gaps.
    work = partial(check_group, seconds=run.seconds, whole=run.read_whole)
    findings += run.results(work, [(group.every_rule[0], group) for group in run.chosen_groups])
    whole = [group for group in run.chosen_groups if group.is_whole and group.outputs]
    work = partial(check_unset_outputs, seconds=run.seconds)
    findings += run.results(work, [(g.every_rule[0], g) for g in whole if not g.layout])
    findings += (found for _, found, _ in _checked_output_values(run))
    return run.finish(Result(findings=tuple(chain.from_iterable(findings))))


def _has_no_predicate(decision: Decision) -> bool:
    """Whether it is `otherwise`, in a group that is too large for that to be written out."""
    return decision.is_default and decision.predicate == TRUE and is_default(decision.text)


def _checked_output_values(
    run: RequirementsInvocation,
) -> list[tuple[str, list[Finding], list[Assumption]]]:
    """The result of `check_output_values` for each group or lone requirement, with its name."""
    groups = [group for group in run.chosen_groups if group.is_whole]
    groups += (as_group(decision) for decision in run.chosen if not decision.group)
    tasks = [
        (g.every_rule[0], g) for g in groups if any(r.output_constraints for r in g.every_rule)
    ]
    return run.results(partial(_check_named, seconds=run.seconds), tasks)


def _check_named(group: RuleGroup, seconds: float) -> tuple[str, list[Finding], list[Assumption]]:
    from casewright.logic.lint.outputs import check_output_values

    return group.name, *check_output_values(group, seconds=seconds)


def _keep_outputs_in_range(run: RequirementsInvocation) -> list[Finding]:
    """Keeps cases off the inputs at which an output leaves its type, and reports those."""
    checked = _checked_output_values(run)
    assumed = {name: tuple(assumptions) for name, _, assumptions in checked}

    def restricted(decision: Decision) -> Decision:
        more = () if decision.group else assumed.get(decision.subject, ())
        return replace(decision, assumptions=decision.assumptions + more) if more else decision

    run.decisions, run.chosen = [*map(restricted, run.decisions)], [*map(restricted, run.chosen)]
    run.groups = [replace(group, assumptions=assumed.get(group.name, ())) for group in run.groups]
    found = (finding for _, findings, _ in checked for finding in findings)
    return [finding for finding in found if finding.witness]


def explain(request: Request) -> Result:
    from casewright.logic.explain import explain_decision

    run = RequirementsInvocation(request)
    work = partial(explain_decision, criterion=request.criterion, seconds=run.seconds)
    for decision in filter(_has_no_predicate, run.chosen):
        message = f"{decision.subject} is the rest of a group that is too large to write out"
        run.log.warn("skipped", message, decision.place)
    explanations = run.results(work, [(d, d) for d in run.chosen if not _has_no_predicate(d)])
    return run.finish(Result(part=PredicatesPart(tuple(explanations))))


def generate(request: Request) -> Result:
    """The suites for `generate`, or the scored tests for `assess`."""
    run, scored = RequirementsInvocation(request), request.command == "assess"
    if run.tests is None:  # Without one of the files, any result would mislead.
        return run.finish(Result())
    overflows = _keep_outputs_in_range(run)
    groups = GroupTests(
        [group for group in run.groups if group.outputs],
        run.log,
        scored=scored,
        invalid=request.invalid,
    )
    chosen = {decision.subject for decision in run.chosen}
    for group in (group for group in run.chosen_groups if group.outputs and not group.is_whole):
        message = f"{group.name} gets no suite: its outputs may depend on a rule that has an error"
        run.log.error("skipped", message, group.place, "mend the other errors first")
        chosen -= {rule.subject for rule in group.every_rule}
    tests = _existing_tests(run, run.tests, groups)
    entries = _justifications(run)
    requests = [
        replace(request, justified=justifications.reasons_in_group(entries, request.group))
        for request in groups.requests(chosen)
    ]
    alone = _suites(run, tests, entries, next_case_numbers(groups.ids))
    of_groups, conflicts = run.group_suites(requests)
    suites = _in_file_order([*alone, *of_groups], run.decisions)
    justifications.warn_of_unused(entries, suites, run.log)
    given = tests.by_subject | groups.by_subject
    elsewhere = tests.serving_unchosen | groups.needed_elsewhere
    result = Result(
        suites=suites,
        findings=(
            *tests.findings,
            *groups.findings,
            *_constant_findings(run, alone),
            *conflicts,
            *overflows,
        ),
        redundant=redundant_tests(given, suites, tests.valid_ids, elsewhere) if scored else (),
        kept=KeptTables() if scored else kept_tables(tests.tables, given),
    )
    return run.finish(result)


assess = generate


def _scored_atoms(run: RequirementsInvocation, decision: Decision) -> list[Expr]:
    """The atoms whose values decide what a test of `decision` scores."""
    criteria = CombinedCriteria(decision, criteria_named(run.criterion), Deadline(run.seconds))
    of_mutants = mutable_structure(decision).atoms if run.request.faults else ()
    return [*dict.fromkeys((*of_mutants, *criteria.structure.atoms))]


def _existing_tests(
    run: RequirementsInvocation, files: Mapping[Path, Sequence[Table]], groups: GroupTests
) -> ExistingTestReader:
    """Reads the tests of the requirements that have suites of their own, and those of `groups`."""
    joint = {rule.subject for group in groups.groups for rule in group.every_rule}
    alone = [decision for decision in run.decisions if decision.subject not in joint]
    chosen = {decision.subject for decision in run.chosen} - joint
    atoms_of = partial(_scored_atoms, run) if groups.scored else None
    tests = ExistingTestReader(alone, chosen, run.headings, atoms_of, groups)
    for path, tables in files.items() if run.chosen else ():
        for table in tables:
            with run.log.catching():
                tests.read(table, f"{path.stem}-" if len(files) > 1 else "")
    tests.finish()
    return tests


def _constant_findings(run: RequirementsInvocation, suites: Sequence[Suite]) -> list[Finding]:
    """What `check` says of the predicates whose cases do not show both outcomes."""
    return [
        finding
        for suite in suites
        if not {True, False}
        <= {c.expected.get("outcome") for c in (*suite.cases, *suite.additions)}
        for finding in check_constant(suite.decision, seconds=run.seconds)
    ]


def _justifications(run: RequirementsInvocation) -> list[Justification]:
    """The entries that apply. One may be about a requirement, or about a group with outputs."""
    texts = {decision.subject: decision.text for decision in run.decisions}
    groups = {group.name: group for group in run.groups if group.outputs}

    def predicate(entry: Justification) -> str | None:
        if entry.subject in groups and entry.subject not in texts:
            return justifications.predicate_for(entry, groups[entry.subject])
        return texts.get(entry.subject)

    entries = justifications.read_justifications(
        run.request.justifications, run.encoding, justifiable_criteria(), run.log
    )
    meaning = partial(_comparable_form, run.syntax)
    return justifications.applicable(entries, run.criterion, predicate, run.log, meaning)


def _suites(
    run: RequirementsInvocation,
    tests: ExistingTestReader,
    entries: Sequence[Justification],
    numbers: Mapping[str, int],
) -> list[Suite]:
    """The suites of the requirements that are in no group with outputs."""
    request, tasks = run.request, []
    for decision in (decision for decision in run.chosen if decision.subject in tests.by_subject):
        subject = decision.subject
        rows = tuple(tests.by_subject[subject].values())
        reasons = justifications.reasons_by_obligation(entries, subject)
        tasks.append(
            (decision, SuiteRequest(decision, rows, reasons, numbers[subject], request.invalid))
        )
    build = assess_suite if request.command == "assess" else generate_suite
    work = partial(build, criterion=run.criterion, seconds=run.seconds, faults=request.faults)
    return run.results(work, tasks)


def _in_file_order(suites: Sequence[Suite], decisions: Sequence[Decision]) -> tuple[Suite, ...]:
    """The suites, with that of a group at the place of its first rule."""
    positions = {decision.subject: at for at, decision in enumerate(decisions)}

    def position(suite: Suite) -> int:
        rules = suite.group.every_rule if suite.group else [suite.decision]
        return min(positions[rule.subject] for rule in rules)

    return tuple(sorted(suites, key=position))


def _comparable_form(syntax: str, predicate: str) -> object:
    """A value that is equal for two spellings of one predicate."""
    with suppress(InputError):  # It may have been read as C.
        if syntax in SYNTAXES:
            return parse(SourceText(predicate), syntax, flags=None, with_units=True)
    return re.findall(r"\w+|\S", predicate)
