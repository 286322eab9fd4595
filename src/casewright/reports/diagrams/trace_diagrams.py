"""Each trace as a PlantUML sequence diagram."""

from collections.abc import Iterator

from casewright.core.units.durations import show_duration
from casewright.formats.text_escaping import encode_lines
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts.verdicts import Trace
from casewright.reports.diagrams.plantuml import escaped
from casewright.reports.phrases import assignments, titled_traces


def render(result: Result, options: ReportOptions) -> bytes:
    lines = (line for title, trace in titled_traces(result) for line in _diagram(title, trace))
    return encode_lines([*lines] or ["' No verdict or finding has a trace."])


def _diagram(title: str, trace: Trace) -> Iterator[str]:
    """The lines of one diagram. A message is drawn where it is sent, and noted where taken."""
    ids = {name: f"M{number}" for number, name in enumerate(trace.steps[0].states, 1)}
    first = next(iter(ids.values()))
    yield from ("@startuml", f"title {escaped(title)}")
    for name, id in ids.items():
        yield f"""participant "{escaped(name, '"')}" as {id}"""
    for number, step in enumerate(trace.steps):
        actor = ids.get(step.machine or "", first)
        if number == trace.loop:
            yield "loop for ever"
        if step.wait:
            yield f"... {show_duration(step.wait)} later, at {show_duration(step.time or 0)} ..."
        if step.outside:
            yield f"[->> {actor} : {escaped(step.event or '')}"
        sender = f"{actor} " if step.machine else "["
        yield from (f"{sender}->> {ids[to]} : {escaped(message)}" for message, to in step.sent)
        yield from (f"{actor} ->>] : {escaped(output)}" for output in step.outputs if step.machine)
        for name, states in step.states.items():
            taken = [f"takes {step.event}"] if step.event and not step.outside else []
            values = assignments(step.variables) if ids[name] == actor else []
            yield f"hnote over {ids[name]} : {escaped(', '.join([*taken, *states, *values]))}"
        if not (step.states or step.wait):
            yield "... stable ..."
    yield from ["end"] * (trace.loop is not None)
    yield "@enduml"
