"""The suites and explanations of functions in code, as text."""

from collections.abc import Iterator, Sequence

from casewright.core.values import counted
from casewright.formats.text_escaping import inert, width
from casewright.model.explanations import FunctionExplanation
from casewright.model.suites import Mutant, Status, Suite, mutation_score
from casewright.reports.coverage_phrases import path_in_words
from casewright.reports.phrases import tally
from casewright.reports.script_texts import script_texts
from casewright.reports.terminal.layout import Screen, padded
from casewright.reports.terminal.suites import fault_lines

_MOST_LISTED = 40
_MOST_UNDETECTED = 3


def script_lines(suite: Suite, screen: Screen) -> Iterator[str]:
    yield f"{screen.strong(suite.subject)}{inert(suite.decision.text)}"
    yield from screen.wrapped("  assumes:", suite.decision.assumed)
    scripts = script_texts(case.script for case in suite.cases)
    for id, script in zip(padded([case.id for case in suite.cases]), scripts, strict=True):
        shown = inert(f"{script.summary}  ->  {script.outcome}")
        first, *rest = [shown]
        if script.steps[1:] and width(f"  {id}  {shown}") > screen.columns:
            first, *rest = map(inert, (*script.steps, f"  ->  {script.outcome}"))
        yield f"  {screen.paint(id, 'faint')}  {first}"
        yield from (f"  {' ' * width(id)}  {line}" for line in rest)
    if not scripts:
        ids = dict.fromkeys(id for obligation in suite.obligations for id in obligation.cases[:1])
        yield from screen.wrapped("  covered by:", [*ids], ",")
    others = [obligation for obligation in suite.obligations if obligation.status != Status.COVERED]
    for unmet in others[:_MOST_LISTED]:
        style = "bad" if unmet.status == Status.UNDECIDED else "notable"
        yield f"  {screen.paint(unmet.status, style)}: {inert(unmet.text)}"
        yield f"    {inert(unmet.reason or '')}"
    if others[_MOST_LISTED:]:
        yield f"  and {len(others) - _MOST_LISTED:,} more; -o FILE.html lists them all."
    yield screen.strong(f"  {suite.criterion}: {counted(len(scripts), 'case')}; {tally([suite])}")
    if suite.mutants and suite.has_all_detectors:
        yield ""
        yield from fault_lines(suite, suite.mutants, screen)
    elif suite.mutants:
        yield from _fault_summary(suite.mutants, screen)


def _fault_summary(mutants: Sequence[Mutant], screen: Screen) -> Iterator[str]:
    yield screen.strong(f"  faults: {mutation_score(mutants)} detected")
    undetected = [mutant for mutant in mutants if mutant.status == "undetected"]
    for mutant in undetected[:_MOST_UNDETECTED]:
        yield f"    {screen.paint('undetected', 'notable')}: {inert(mutant.text)}"
    if more := undetected[_MOST_UNDETECTED:]:
        yield f"    and {len(more):,} more; --faults lists them all."


def function_lines(function: FunctionExplanation, screen: Screen) -> Iterator[str]:
    uncut = f" ({function.uncut:,} if no region were cut)" if function.uncut else ""
    name = screen.strong(f"{function.place}: {function.name}")
    yield f"{name} has {counted(len(function.paths), 'path')}{uncut}"
    for decision in function.decisions:
        yield f"  line {decision.extent.line}: {inert(decision.text)}"
        yield from [f"    in inputs: {inert(decision.in_inputs)}"] * decision.is_rewritten
        when = "always" if decision.reached == "True" else f"when: {inert(decision.reached)}"
        yield f"    reached {when}"
    for path in function.paths:
        yield f"  {inert(f'in {path.region}, ' * bool(path.region) + path_in_words(path))}"
        if path.status == Status.INFEASIBLE:
            yield f"    {screen.paint('infeasible', 'notable')}: {inert(path.reason or '')}"
    yield ""
