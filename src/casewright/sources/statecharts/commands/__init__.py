"""`generate`, `assess`, `check`, `explain` and `export` for diagrams."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from casewright.core.diagnostics import Log, UsageError
from casewright.model.findings import Finding
from casewright.model.result import Result
from casewright.model.result_parts import DesignPart
from casewright.model.statecharts.diagrams import HISTORIES, Machine
from casewright.model.statecharts.semantics import Design
from casewright.runtime.arguments import as_text_list
from casewright.solve.bdd import RESOURCE_ERRORS, exhaustion_reason, with_deep_stack
from casewright.sources.base.request import Request
from casewright.sources.statecharts.commands.invocation import DiagramsInvocation
from casewright.sources.statecharts.interactions.verdicts import check_interaction, skip_warning
from casewright.sources.statecharts.lint import lint
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.lint.fixes import apply_safe_fixes
from casewright.sources.statecharts.readers.labels import split_top_level
from casewright.sources.statecharts.semantics.event_runner import run_events
from casewright.sources.statecharts.verify.message_verdicts import message_verdicts
from casewright.sources.statecharts.verify.property_search import VerifyOptions
from casewright.sources.statecharts.verify.run_findings import run_findings
from casewright.sources.statecharts.verify.sliced_diagrams import relevance, slice_machines
from casewright.sources.statecharts.verify.verifier import Verifier

_DIAGNOSE_SECONDS = 1.0


def generate(request: Request) -> Result:
    """The test sequences for `generate`, or the scored recordings for `assess`."""
    from casewright.sources.statecharts.commands import suites  # No other command needs it.

    return suites.make_or_score(request)


assess = generate


def diagnose(request: Request) -> Result:
    """The errors in the diagrams and their properties, and the faults of the drawing."""
    run = DiagramsInvocation(request)
    if run.declarations.properties and not run.log.failed:
        _verifier(run, VerifyOptions())
    findings = lint(run.system, run.interactions, seconds=_DIAGNOSE_SECONDS)
    return run.finish(Result(findings=tuple(findings)))


def check(request: Request) -> Result:
    run = DiagramsInvocation(request)
    part, chosen = DesignPart(run.design()), {diagram.name for diagram in run.chosen}
    findings = [*lint(run.system, part.design.interactions, seconds=run.seconds)]
    if run.log.failed and run.declarations.properties:
        run.log.warn("skipped", "the properties are not checked while the model has errors")
    elif not run.log.failed and (run.charts or run.declarations.properties):
        verifier = _verifier(run, replace(_verify_options(request), seconds=run.seconds))
        with run.log.catching():
            work = partial(_model_check, run, verifier, part.design, findings)
            part, findings = with_deep_stack(work, verifier.clock.stop)
    return run.finish(
        Result(part=part, findings=tuple(f for f in findings if f.subject in chosen)),
        fairness="weak" if request.fairness else "none",
        slice=str(request.slice or ""),
        abstraction="to the related variables" if request.abstract else "",
        engine="NuSMV" if request.nusmv else "",
    )


def _verify_options(request: Request) -> VerifyOptions:
    nusmv = None if request.nusmv is None else str(request.nusmv)
    return VerifyOptions(
        fairness=request.fairness, slice=request.slice, abstract=request.abstract, nusmv=nusmv
    )


def _verifier(run: DiagramsInvocation, options: VerifyOptions) -> Verifier:
    return Verifier(run.system, run.declarations, options, run.log)


def _model_check(
    run: DiagramsInvocation, verifier: Verifier, design: Design, linted: Sequence[Finding]
) -> tuple[DesignPart, list[Finding]]:
    """The verdicts on the model, and the findings of the lint with those of the model's runs."""
    verdicts = tuple(verifier.verdicts(run.progress))
    known = {(finding.code, finding.place) for finding in linted}
    faults = run_findings(verifier) if run.charts else ()
    findings = [*linted, *(f for f in faults if f.trace or (f.code, f.place) not in known)]
    by_diagram = (message_verdicts(verifier, diagram) for diagram in design.interactions)
    fates = tuple(fate for of_diagram in by_diagram for fate in of_diagram)
    for fate in fates:
        if fate.fate == "never sent" and ("unreceived", fate.place) not in known:
            message, fix = f"no run of the machines sends `{fate.message}`", "send it, or delete it"
            findings.append(finding("impossible", fate.diagram, message, fate.place, fix))
    scenarios = []
    for diagram in run.scenarios:
        if judged := check_interaction(diagram, run.interactions, run.system, verifier.clock):
            scenarios.append(judged)
        else:
            run.log.add(skip_warning(diagram, run.system))
    findings += [fault for _, faults in scenarios for fault in faults]
    smv = _smv_text(verifier, run.log) if run.request.smv else None
    of_diagrams = tuple(verdict for verdict, _ in scenarios)
    return DesignPart(design, verdicts, fates, of_diagrams, smv, verifier.output), findings


def _smv_text(verifier: Verifier, log: Log) -> str | None:
    with log.catching():
        try:
            return verifier.smv.text
        except RESOURCE_ERRORS as error:
            hint = exhaustion_reason(error)
            log.error("too-large", "the model cannot be written for NuSMV", hint=hint)
    return None


def explain(request: Request) -> Result:
    run, snapshots = DiagramsInvocation(request), []
    if request.events is not None and not run.log.failed:
        with run.log.catching():
            texts = as_text_list(request.events)
            events = [event for text in texts for event in split_top_level(text, ",")]
            for snapshot in run_events(run.system, events):
                snapshots.append(snapshot)  # Those before a bad event are kept.
    design = replace(run.design(), run=tuple(snapshots))
    if run.declarations.properties and request.events is None and not run.log.failed:
        verifier = _verifier(run, VerifyOptions())
        sliced = ((p.source.text, verifier.slice_levels(p)) for p in verifier.properties)
        relevant = (relevance(text, levels, run.system) for text, levels in sliced)
        design = replace(design, relevance=tuple(relevant))
    doubts = dict.fromkeys(doubt for snapshot in snapshots for doubt in snapshot.doubts)
    places = {chart.name: chart.drawing.place for chart in run.charts}
    findings = (finding("undecided", name, why, places[name], "") for name, why in doubts)
    return run.finish(Result(part=DesignPart(design), findings=tuple(findings)))


def export(request: Request) -> Result:
    run, smv = DiagramsInvocation(request), None
    design = run.design()
    to_fix = (chart for chart in run.charts if request.fix and chart.drawing in design.machines)
    fixes = tuple(f"{chart.name}: {fix}" for chart in to_fix for fix in apply_safe_fixes(chart))
    for machine in design.machines:
        has_delays = any(timer.machine == machine.name for timer in run.system.clocks.pending)
        if not request.smv and machine.ordered and (has_delays or _differs_from_uml(machine)):
            message = f"in {machine.name}, SCXML's own rules matter; a drawing cannot say them"
            run.log.warn("skipped", message, machine.place, "check the SCXML, and not its copy")
    if request.slice or request.abstract:
        if request.smv or not run.declarations.properties:
            raise UsageError("--slice and --abstract need properties, and write .puml or .svg")
        verifier = _verifier(run, _verify_options(request))
        focus = verifier.slice_levels(*verifier.properties)
        machines = slice_machines(run.system, focus, request.slice or 4, abstract=request.abstract)
        caveat = "Unrefined reduction: its verdicts may not be those of the whole model."
        design = replace(design, machines=tuple(machines), interactions=(), caveat=caveat)
    if request.smv and not run.log.failed:
        verifier = _verifier(run, _verify_options(request))
        smv = with_deep_stack(partial(_smv_text, verifier, run.log), verifier.clock.stop)
    return run.finish(Result(part=DesignPart(replace(design, fixes=fixes), smv=smv)))


def _differs_from_uml(machine: Machine) -> bool:
    """Whether an SCXML machine has ties, or a part whose rules are not those of UML."""
    if machine.receptions or machine.sessions:
        return True
    if any(vertex.is_parallel or vertex.kind in HISTORIES for vertex in machine.vertices):
        return True
    uses = [
        (t.source, trigger) for t in machine.transitions for trigger in t.label.triggers or [""]
    ]
    return len({*uses}) < len(uses)
