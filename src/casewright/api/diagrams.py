"""`check`, `explain` and `export` where the sources are diagrams."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from casewright.core.diagnostics import Log, UsageError
from casewright.core.expressions import TRUE, disjunction
from casewright.core.printing import show
from casewright.model.kept_tables import TableOfTests
from casewright.model.result import Result
from casewright.model.result_parts import DesignPart
from casewright.model.statecharts.designs import Design, Reading
from casewright.model.statecharts.diagrams import Interaction, Machine
from casewright.runtime.arguments import File, Options
from casewright.solve.bdd import EXHAUSTION, why, with_deep_stack
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request as _Request
from casewright.sources.statecharts.charts import chart_of
from casewright.sources.statecharts.declarations import read_declarations
from casewright.sources.statecharts.fixes import mend
from casewright.sources.statecharts.lint import lint
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.readers import read_diagrams
from casewright.sources.statecharts.readers.labels import split
from casewright.sources.statecharts.scenarios.checking import judge, passed_over
from casewright.sources.statecharts.scenarios.reading import outermost
from casewright.sources.statecharts.stepping import play
from casewright.sources.statecharts.system import BEHAVIOURS, System
from casewright.sources.statecharts.verify.pruning import pruned, relevance
from casewright.sources.statecharts.verify.verifier import Method, Verifier

_GLANCE_SECONDS = 1.0


class Sources(Invocation):
    """All the machines run together. `--only` chooses what is shown."""

    def __init__(self, sources: Sequence[File], options: Options) -> None:
        super().__init__(_Request("check", "diagrams", sources, options))
        encoding = self.encoding
        self.tables: list[TableOfTests] = []
        paths = [*map(Path, sources)]
        controls = [path for path in paths if path.suffix.lower() == ".ctl"]
        diagrams = read_diagrams(
            [path for path in paths if path not in controls], encoding, self.log
        )
        self.declarations = read_declarations(controls, self.declared, encoding, self.log)
        machines = {diagram.name: diagram for diagram in diagrams if isinstance(diagram, Machine)}
        inner = {
            v.submachine for m in machines.values() for v in m.vertices if v.submachine != m.name
        }
        self.charts = []
        for machine in [m for m in machines.values() if m.name not in inner] or machines.values():
            with self.log.catching():
                self.charts.append(chart_of(machine, machines))
        self.interactions = [diagram for diagram in diagrams if isinstance(diagram, Interaction)]
        self.system = System(self.charts, self.declarations, self.log)
        names = self.select([diagram.name for diagram in diagrams], {})
        self.chosen = [diagram for diagram in diagrams if diagram.name in names]
        if not diagrams and not self.log.failed:
            self.log.error(
                "empty",
                "there is no diagram to read",
                hint="give the diagrams beside the .ctl file",
            )

    @property
    def scenarios(self) -> list[Interaction]:
        """The chosen sequence diagrams that are no part of another, if there are machines."""
        return [e for e in outermost(self.interactions) if e in self.chosen and self.charts]

    def design(self) -> Design:
        system, readings = self.system, dict[object, Reading]()
        for chart in self.charts:
            copies = defaultdict(list)
            for transition, drawn in chart.drawn_as.items():
                copies[drawn].append(transition)
            for drawn, own in copies.items():
                events = dict.fromkeys(e for each in own for e in system.events[each])
                guard = disjunction(*dict.fromkeys(system.guards[each] for each in own))
                shown = None if guard == TRUE else show(guard)
                readings[drawn] = Reading((*events,), shown, system.effect(own[0]))
            for state, drawn_state in chart.drawn_from.items():
                for each in (
                    behaviour for behaviour in BEHAVIOURS if (state, behaviour) in system.actions
                ):
                    readings[drawn_state, each] = Reading((), None, system.actions[state, each])
        return Design(
            machines=(*(each for each in self.chosen if isinstance(each, Machine)),),
            interactions=(*(each for each in self.chosen if isinstance(each, Interaction)),),
            quantities=(*system.quantities.all.values(),),
            readings=readings,
            outside=(*dict.fromkeys(e for name in system.charts for e in system.outside(name)),),
        )

    def finish(self, result: Result, **settings: str) -> Result:
        subjects = (*(each.name for each in self.chosen),)
        return super().finish(replace(result, subjects=subjects), **settings)


def check(sources: Sequence[File], options: Options, method: Method, *, smv: bool) -> Result:
    """With `smv`, the result has the model for NuSMV too."""
    read = Sources(sources, options)
    design, chosen = read.design(), {each.name for each in read.chosen}
    found = lint(read.system, design.interactions, seconds=read.seconds)
    result = Result(command="check", part=DesignPart(design), findings=(*found,))
    if read.log.failed and read.declarations.properties:
        read.log.warn("skipped", "the properties are not checked while the model has errors")
    elif not read.log.failed and (read.charts or read.declarations.properties):
        method = replace(method, seconds=read.seconds)
        verifier = Verifier(read.system, read.declarations, method, read.log)
        with read.log.catching():
            work = partial(_verified, result, verifier, read, smv=smv)
            result = with_deep_stack(work, verifier.clock.stop)
    return read.finish(
        replace(
            result,
            findings=(*(finding for finding in result.findings if finding.subject in chosen),),
        ),
        fairness="weak" if method.fairness else "none",
        slice=str(method.slice or ""),
        abstraction="to the related variables" if method.abstract else "",
        engine="NuSMV" if method.nusmv else "",
    )


def diagnose(sources: Sequence[File]) -> Result:
    """The errors in the diagrams and their properties, and the faults of the drawing."""
    read = Sources(sources, {})
    if read.declarations.properties and not read.log.failed:
        Verifier(read.system, read.declarations, Method(), read.log)
    found = lint(read.system, read.interactions, seconds=_GLANCE_SECONDS)
    return read.finish(Result(command="check", findings=(*found,)))


def _verified(result: Result, verifier: Verifier, read: Sources, *, smv: bool) -> Result:
    verdicts = (*verifier.verdicts(read.progress),)
    drawn = {(finding.code, finding.place) for finding in result.findings}
    faults = verifier.faults() if read.charts else ()
    found = [fault for fault in faults if fault.trace or (fault.code, fault.place) not in drawn]
    shown = (each for each in read.chosen if isinstance(each, Interaction))
    fates = (*(fate for each in shown for fate in verifier.fates(each)),)
    unheard = {place for code, place in drawn if code == "unreceived"}
    for each in (e for e in fates if e.fate == "never sent" and e.place not in unheard):
        message = f"no run of the machines sends `{each.message}`"
        found.append(
            finding("impossible", each.diagram, message, each.place, "send it, or delete it")
        )
    scenarios = []
    for diagram in read.scenarios:
        if judged := judge(diagram, read.interactions, read.system, verifier.clock):
            scenarios.append(judged)
        else:
            read.log.add(passed_over(diagram, read.system))
    assert result.design
    return replace(
        result,
        findings=(*result.findings, *found, *(fault for _, fault in scenarios if fault)),
        part=DesignPart(
            result.design,
            sequence_diagrams=(*(each for each, _ in scenarios),),
            properties=verdicts,
            messages=fates,
            smv=_smv(verifier, read.log) if smv else None,
            nusmv_output=verifier.output,
        ),
    )


def _smv(verifier: Verifier, log: Log) -> str | None:
    with log.catching():
        try:
            return verifier.smv.text
        except EXHAUSTION as error:
            log.error("too-large", "the model cannot be written for NuSMV", hint=why(error))
    return None


def explain(sources: Sequence[File], options: Options, events: Sequence[str] | None) -> Result:
    read, run = Sources(sources, options), []
    with read.log.catching():
        for moment in (
            play(read.system, [e for event in events for e in split(event, ",")])
            if events is not None
            else ()
        ):
            run.append(moment)  # Those before a bad event are kept.
    design = replace(read.design(), run=(*run,))
    if read.declarations.properties and events is None and not read.log.failed:
        verifier = Verifier(read.system, read.declarations, Method(), read.log)
        own = (
            relevance(e.source.text, verifier.focus(e), read.system) for e in verifier.properties
        )
        design = replace(design, relevance=(*own,))
    return read.finish(Result(command="explain", part=DesignPart(design)))


def export(
    sources: Sequence[File], options: Options, method: Method, *, fix: bool, smv: bool
) -> Result:
    read = Sources(sources, options)
    design = read.design()
    mended = (chart for chart in read.charts if fix and chart.drawing in design.machines)
    fixes = (*(f"{chart.name}: {each}" for chart in mended for each in mend(chart)),)
    for machine in (
        machine
        for machine in design.machines
        if not smv and machine.ordered and _has_rivals(machine)
    ):
        message = f"in {machine.name}, the first transition wins a tie; a drawing cannot say that"
        read.log.warn("skipped", message, machine.place, "check the SCXML, and not its copy")
    text = None
    if method.slice or method.abstract:
        if smv or not read.declarations.properties:
            raise UsageError("--slice and --abstract need properties, and write .puml or .svg")
        verifier = Verifier(read.system, read.declarations, method, read.log)
        focus = verifier.focus(*verifier.properties)
        machines = pruned(read.system, focus, method.slice or 4, abstract=method.abstract)
        caveat = "Unrefined reduction: its verdicts may not be those of the whole model."
        design = replace(design, machines=(*machines,), interactions=(), caveat=caveat)
    if smv and not read.log.failed:
        verifier = Verifier(read.system, read.declarations, method, read.log)
        text = with_deep_stack(partial(_smv, verifier, read.log), verifier.clock.stop)
    return read.finish(
        Result(command="export", part=DesignPart(replace(design, fixes=fixes), smv=text))
    )


def _has_rivals(machine: Machine) -> bool:
    uses = [
        (a.source, trigger) for a in machine.transitions for trigger in a.label.triggers or [""]
    ]
    return len({*uses}) < len(uses)
