"""`check`, `explain` and `export` where the sources are diagrams."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from casewright.api.run import File, Options, Run, encoding_named, several
from casewright.core.diagnostics import Log, Place, UsageError, suggestion
from casewright.core.diagrams import Interaction, Machine
from casewright.core.expressions import TRUE, disjunction
from casewright.core.printing import show
from casewright.core.results import Result
from casewright.core.systems import Design, Reading
from casewright.statecharts.charts import chart_of
from casewright.statecharts.declarations import read_declarations
from casewright.statecharts.fixes import mend
from casewright.statecharts.lint import lint
from casewright.statecharts.readers import read_diagrams
from casewright.statecharts.readers.labels import split
from casewright.statecharts.stepping import play
from casewright.statecharts.system import BEHAVIOURS, System


class _Sources:
    """All the machines run together. `--only` chooses what is shown."""

    def __init__(self, sources: Sequence[File], options: Options) -> None:
        Run.vet(options)
        if any(options.get(each) for each in ("predicates", "columns", "assume")):
            raise UsageError("-e, --assume and --column are not for diagrams")
        self.log, self.seconds = Log(), options.get("time_limit", 10.0)
        encoding, paths = encoding_named(options.get("encoding")), [*map(Path, sources)]
        controls = [each for each in paths if each.suffix.lower() == ".ctl"]
        diagrams = read_diagrams(
            [each for each in paths if each not in controls], encoding, self.log
        )
        self.declarations = read_declarations(
            controls, Run.declarations(options), encoding, self.log
        )
        machines = {each.name: each for each in diagrams if isinstance(each, Machine)}
        inner = {
            v.submachine for m in machines.values() for v in m.vertices if v.submachine != m.name
        }
        self.charts = []
        for machine in [m for m in machines.values() if m.name not in inner] or machines.values():
            with self.log.catching():
                self.charts.append(chart_of(machine, machines))
        self.system = System(self.charts, self.declarations, self.log)
        only, names = several(options.get("only", ())), [each.name for each in diagrams]
        self.chosen = [
            d
            for d in diagrams
            if not only or any(d.name == p or fnmatchcase(d.name, p) for p in only)
        ]
        for name in (p for p in only if not any(n == p or fnmatchcase(n, p) for n in names)):
            self.log.error(
                "unknown-name",
                f"no diagram is named '{name}'",
                Place("--only"),
                suggestion(name, names),
            )
        if not diagrams and not self.log.failed:
            self.log.error(
                "empty",
                "there is no diagram to read",
                hint="give the diagrams beside the .ctl file",
            )

    def design(self) -> Design:
        system, readings = self.system, dict[object, Reading]()
        for chart in self.charts:
            copies = defaultdict(list)
            for arrow, drawn in chart.drawn_as.items():
                copies[drawn].append(arrow)
            for drawn, own in copies.items():
                events = dict.fromkeys(e for each in own for e in system.events[each])
                guard = disjunction(*dict.fromkeys(system.guards[each] for each in own))
                shown = None if guard == TRUE else show(guard)
                readings[drawn] = Reading((*events,), shown, system.effect(own[0]))
            for state, drawn_state in chart.drawn_from.items():
                for each in (each for each in BEHAVIOURS if (state, each) in system.actions):
                    readings[drawn_state, each] = Reading((), None, system.actions[state, each])
        return Design(
            machines=(*(each for each in self.chosen if isinstance(each, Machine)),),
            interactions=(*(each for each in self.chosen if isinstance(each, Interaction)),),
            quantities=(*system.quantities.all.values(),),
            readings=readings,
            outside=(*dict.fromkeys(e for name in system.charts for e in system.outside(name)),),
        )

    def finish(self, result: Result) -> Result:
        subjects = (*(each.name for each in self.chosen),)
        return replace(
            result,
            source="diagrams",
            subjects=subjects,
            diagnostics=(*self.log,),
            checksums=self.log.checksums,
        )


def check(sources: Sequence[File], options: Options) -> Result:
    read = _Sources(sources, options)
    design, chosen = read.design(), {each.name for each in read.chosen}
    for each in read.declarations.properties:
        read.log.warn(
            "skipped",
            f"this is no declaration, and properties are not checked: {each.text}",
            each.place,
        )
    found = lint(read.system, design.interactions, seconds=read.seconds)
    return read.finish(
        Result(
            command="check", design=design, findings=(*(e for e in found if e.subject in chosen),)
        )
    )


def explain(sources: Sequence[File], options: Options, events: Sequence[str] | None) -> Result:
    read, run = _Sources(sources, options), []
    with read.log.catching():
        for moment in (
            play(read.system, [e for each in events for e in split(each, ",")])
            if events is not None
            else ()
        ):
            run.append(moment)  # Those before a bad event are kept.
    return read.finish(Result(command="explain", design=replace(read.design(), run=(*run,))))


def export(sources: Sequence[File], options: Options, *, fix: bool) -> Result:
    read = _Sources(sources, options)
    design = read.design()
    mended = (chart for chart in read.charts if fix and chart.drawing in design.machines)
    fixes = (*(f"{chart.name}: {each}" for chart in mended for each in mend(chart)),)
    return read.finish(Result(command="export", design=replace(design, fixes=fixes)))
