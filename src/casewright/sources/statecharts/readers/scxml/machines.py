"""Builds the machine of one SCXML document, with hidden parts for what its platform does."""

import itertools
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import refusal, suggestion
from casewright.formats.xml_tree import Element
from casewright.model.statecharts import diagrams as uml
from casewright.sources.statecharts.readers.scxml.captions import caption
from casewright.sources.statecharts.readers.scxml.content import (
    ContentReader,
    joined,
    stop,
    unmodelled,
    when,
)
from casewright.sources.statecharts.readers.scxml.data_model import EVENT_NAME
from casewright.sources.statecharts.readers.scxml.javascript import (
    UNDEFINED,
    ExecutionError,
    Unmodelled,
)
from casewright.sources.statecharts.readers.scxml.sessions import (
    ERROR,
    PARENT,
    Origin,
    Session,
    prefix_of,
)

_STATES = ("state", "parallel", "final")


class ScxmlMachineBuilder:
    def __init__(self, session: Session) -> None:
        self._session, self._content, root = session, ContentReader(session), session.root
        self.machine = machine = uml.Machine(
            session.name, root.place, ordered=True, unbounded=True, language="javascript"
        )
        self._events = session.events()
        self._vertices: dict[str, uml.Vertex] = {}
        self._elements: dict[uml.Vertex, Element] = {}
        self._ids = {element["id"] for element in session.elements}
        self._numbers = itertools.count(1)
        if not root.all(*_STATES):
            raise refusal("empty", "the document has no state", root.place)
        self._declare(root, None)
        self._add_initial(root, None)
        for vertex, element in self._elements.items():
            self._add_behaviours(vertex, element)
            self._add_initial(element, vertex)
            inherited = (
                root.all("transition") if vertex.kind == "state" and not vertex.parent else []
            )
            for transition in (*element.all("transition"), *inherited):
                self._transition(transition, vertex)
        self._add_data()
        machine.receptions += self._receptions()
        self._describe_events()

    # States

    def _vertex(
        self, kind: uml.VertexKind, region: uml.Region, element: Element, id: str = ""
    ) -> uml.Vertex:
        if id in self._vertices:
            message = f"two states have the id '{id}'"
            raise refusal("duplicate", message, element.place, "rename one")
        numbered = (f"{kind}{number}" for number in self._numbers)
        key = id or next(name for name in numbered if name not in self._ids)
        vertex = uml.Vertex(
            key, id or uml.DEFAULT_NAMES.get(kind, key), kind, region, element.place
        )
        self._vertices[key] = vertex
        self.machine.vertices.append(vertex)
        return vertex

    def _declare(self, element: Element, owner: uml.Vertex | None) -> None:
        regions = itertools.count() if element.tag == "parallel" else itertools.repeat(0)
        for child in element.all(*_STATES, "history") if element.all(*_STATES) else ():
            kind: uml.VertexKind = "final" if child.tag == "final" else "state"
            if child.tag == "history":
                kind = "deep history" if child["type"] == "deep" else "shallow history"
            region = uml.Region(owner, 0 if kind in uml.HISTORIES else next(regions))
            self._elements[vertex := self._vertex(kind, region, child, child["id"])] = child
            vertex.is_parallel = child.tag == "parallel"
            self._declare(child, vertex)

    def _child_states(self, owner: uml.Vertex | None) -> list[uml.Vertex]:
        return [v for v in self._elements if v.parent is owner and v.kind not in uml.HISTORIES]

    def _add_behaviours(self, state: uml.Vertex, element: Element) -> None:
        entry = [self._late_binding(state, element)]
        entry += (self._content.block(block.children) for block in element.all("onentry"))
        exit = [self._content.block(block.children) for block in element.all("onexit")]
        exit += [self._invocation(state, invoke) for invoke in element.all("invoke")]
        if state.kind == "final" and state.parent:
            entry += self._done_events(state.parent, element)
        elif state.kind == "final":  # The machine ends, and so exits the state at once.
            entry, exit = [*entry, *exit, *self._ending(element)], []
        state.entry, state.exit = [*filter(None, entry)], [*filter(None, exit)]

    def _done_data(self, final: Element) -> tuple[str, Origin]:
        """The action for a `<donedata>` that fails, and the origin of the event that it is for."""
        for element in final.all("donedata"):
            try:
                return "", Origin("platform", self._content.payload(element))
            except Unmodelled as error:
                return unmodelled(element, error), Origin("platform", None)
            except ExecutionError:
                return self._content.error(), Origin("platform", UNDEFINED)
        return "", Origin("platform", UNDEFINED)

    def _done_events(self, parent: uml.Vertex, final: Element) -> Iterator[str]:
        failure, origin = self._done_data(final)
        yield from (failure, self._content.raised(f"done.state.{parent.id}", origin))
        if (outer := parent.parent) and outer.is_parallel and (test := self._is_done(outer)):
            done = self._content.raised(f"done.state.{outer.id}", Origin("platform", UNDEFINED))
            yield when(test, done)

    def _is_done(self, state: uml.Vertex) -> str:
        """The condition that a state is in a final state, or no text if it never is."""
        children = self._child_states(state)
        if not state.is_parallel:
            return " || ".join(f"In('{child.id}')" for child in children if child.kind == "final")
        tests = [*map(self._is_done, children)]
        return (" && ".join(f"({test})" for test in tests) or "true") if all(tests) else ""

    def _ending(self, final: Element) -> Iterator[str]:
        session = self._session
        yield "__cancel()" if session.delayed else ""
        if parent := session.parent:
            (failure, origin), event = self._done_data(final), f"done.invoke.{session.id}"
            yield failure
            parent.origins[event].add(Origin("external", origin.data))
            if parent.awaits(event):
                yield self._content.sent(event, PARENT, parent, origin.data)

    # Data

    def _late_binding(self, state: uml.Vertex, element: Element) -> str:
        data, holders = self._session.data, element.all("datamodel")
        own = [d for holder in holders for d in holder.all("data") if d in data.computed]
        if not (data.is_late and own):
            return ""
        flag = f"{self._session.hidden_prefix}bound{self.machine.vertices.index(state)}"
        self.machine.initial_values[flag] = "false"
        return when(
            f"!{flag}", joined([f"{flag} = true", *(self._content.block([d]) for d in own)])
        )

    def _add_data(self) -> None:
        """Gives the variables their first values, and has the start work out the others."""
        session, machine, data = self._session, self.machine, self._session.data
        machine.initial_values |= data.first_values()
        early = [d for d in data.computed if not data.is_late or d in data.top_level]
        blocks = [self._content.block([e]) for e in (*early, *session.root.all("script"))]
        if not session.stores_name:
            for name in (data.variables[EVENT_NAME].name, data.variables[EVENT_NAME].flag):
                del machine.initial_values[name or ""]
        again = (f"{name} = {value}" for name, value in machine.initial_values.items())
        start = machine.transitions[0]
        actions = [*(again if session.parent else ()), *blocks, start.label.action or ""]
        start.label = start.label._replace(action=joined(actions) or None)
        flags = [child.running for child in session.children.values()]
        machine.initial_values |= dict.fromkeys(flags, "false")
        own = (name for name in machine.initial_values if name.startswith(session.hidden_prefix))
        machine.hidden = {*own, *flags}
        running = [session.running] if session.parent else []
        for variable in data.variables.values():
            machine.defined_by[variable.name] = [*filter(None, [variable.flag]), *running]

    # What the platform does

    def _invocation(self, state: uml.Vertex, invoke: Element) -> str:
        """Adds the transition that starts an invoked machine, and returns the action to end it."""
        try:
            if not (child := self._session.children.get(invoke)):
                raise Unmodelled("only an SCXML document inside it, or beside this one, is read")
            if invoke.all("finalize"):
                raise Unmodelled("it has <finalize>")
            actions = [*self._content.arguments(invoke, child)]
        except (Unmodelled, ExecutionError) as error:
            self._hidden(state, (uml.INVOKE,), None, unmodelled(invoke, str(error) or "it fails"))
            return ""
        actions += [f"{child.running} = true", f"send {uml.START} to #_{child.id}"]
        self._hidden(state, (uml.INVOKE,), f"!{child.running}", joined(actions))
        self.machine.transitions[-1].caption = uml.Label(action=f"invoke {child.id}")
        return when(child.running, f"{child.running} = false; send {uml.CANCEL} to #_{child.id}")

    def _hidden(
        self, state: uml.Vertex, events: Sequence[str], guard: str | None, action: str
    ) -> None:
        label = uml.Label((*events,), guard, action)
        self.machine.transitions.append(
            uml.Transition(state, state, label, state.place, internal=True, drawn=False)
        )

    def _receptions(self) -> Iterator[uml.Reception]:
        session, place = self._session, self._session.root.place
        name = session.data.variables[EVENT_NAME]
        for event in self._events:
            stored = [f'{name.name} = "{event}"', f"{name.flag} = true"] * session.stores_name
            if (action := joined([*stored, *self._forwards(event)])) or session.reads_name:
                yield uml.Reception(event, action, place)
        for event in (uml.START, uml.CANCEL) if session.parent else ():
            yield uml.Reception(event, "", place)

    def _forwards(self, event: str) -> Iterator[str]:
        origins = self._session.origins.get(event) or {Origin("external", None)}
        external = [origin for origin in origins if origin.type == "external"]
        for child in (c for c in self._session.forwarded_to if external and c.awaits(event)):
            child.origins[event].update(external)
            mixed = stop(f"`{event}` is both raised and sent, and only one is forwarded")
            is_external = len(external) == len(origins)
            yield when(child.running, f"send {event} to #_{child.id}" if is_external else mixed)

    def _describe_events(self) -> None:
        session, machine = self._session, self.machine
        triggers = {trigger for t in machine.transitions for trigger in t.label.triggers}
        own = {*triggers, *self._events, uml.START, uml.CANCEL} if session.parent else {uml.INVOKE}
        machine.own_events = own | {*session.origins, *filter(_is_done_event, triggers)}
        machine.prefixes = session.prefixes()

    # Transitions

    def _add_initial(self, element: Element, owner: uml.Vertex | None) -> None:
        """Gives each region of a state, or of the document, its initial pseudostate."""
        states = self._child_states(owner) if element.all(*_STATES) else []
        is_parallel = element.tag == "parallel"
        written = [edge for holder in element.all("initial") for edge in holder.all("transition")]
        for first in states if is_parallel else states[:1]:
            initial = self._vertex("initial", first.region, element)
            if written and not is_parallel:
                self._transition(written[0], initial)
            else:
                implied = uml.Transition(initial, initial, uml.Label(), element.place, drawn=False)
                targets = [] if is_parallel else self._targets(element["initial"], element)
                self._connect(implied, targets or [first], element)

    def _targets(self, ids: str, element: Element) -> list[uml.Vertex]:
        for id in ids.split():
            if id not in self._vertices:
                hint = suggestion(id, self._vertices)
                raise refusal("unknown-name", f"no state has the id '{id}'", element.place, hint)
        return [self._vertices[id] for id in dict.fromkeys(ids.split())]

    def _triggers(self, element: Element) -> list[str]:
        """The events that match the descriptors of a transition."""
        prefixes = [*map(prefix_of, element["event"].split())]
        matched = [e for prefix in prefixes for e in self._events if f"{e}.".startswith(prefix)]
        return [*dict.fromkeys(matched or (prefix[:-1] for prefix in prefixes))]

    def _transition(self, element: Element, source: uml.Vertex) -> None:
        """Adds a transition, or one for each of its events if it reads `_event`."""
        targets = self._targets(element["target"], element)
        if source.kind in ("initial", *uml.HISTORIES):
            if not targets or element["event"] or element["cond"]:
                message = "a default transition needs a target, and cannot have an event or a cond"
                raise refusal("syntax", message, element.place, "write only target=")
            labels = [uml.Label(action=self._content.block(element.children) or None)]
        elif (events := self._triggers(element)) and _reads_event(element):
            labels = [self._label(element, source, [event], event) for event in events]
            labels = [label for label in labels if label.guard != "false"] or labels[:1]
        else:
            labels = [self._label(element, source, events, None)]
        inward = bool(targets) and all(source in target.lineage[1:] for target in targets)
        local = inward and element["type"] == "internal" and not source.is_parallel
        shown = caption(element)
        for label in labels:
            transition = uml.Transition(source, source, label, element.place, not targets, local)
            transition.caption = shown._replace(triggers=label.triggers) if labels[1:] else shown
            self._connect(transition, targets or [source], element)

    def _label(
        self, element: Element, source: uml.Vertex, events: Sequence[str], event: str | None
    ) -> uml.Label:
        """The label of a transition. Where its `cond` is not modelled, a hidden one comes first."""
        content, guard = ContentReader(self._session, event), None
        try:
            if element["cond"].strip():
                guard = (term := content.condition(element["cond"])).text
                for condition, why in dict.fromkeys(term.needs):
                    self._hidden(source, events, f"!({condition})", stop(why))
        except Unmodelled as error:
            self._hidden(source, events, None, action := unmodelled(element, error))
            return uml.Label((*events,), None, action)
        except ExecutionError:
            if self._session.awaits(ERROR):
                self._hidden(source, events, None, unmodelled(element, "its condition fails"))
            guard = "false"
        guard = f"({guard})" if guard and guard.lower() in ("default", "otherwise") else guard
        action = "" if guard == "false" and event else content.block(element.children)
        return uml.Label((*events,), None if guard == "true" else guard, action or None)

    def _connect(
        self, transition: uml.Transition, targets: Sequence[uml.Vertex], element: Element
    ) -> None:
        """Adds a transition and points it at its target, or at a new fork if there are several."""
        self.machine.transitions.append(transition)
        transition.target = targets[0]
        if targets[1:]:
            fork = transition.target = self._vertex("fork", transition.source.region, element)
            for target in targets:
                branch = uml.Transition(fork, target, uml.Label(), element.place, drawn=False)
                self.machine.transitions.append(branch)


def _is_done_event(event: str) -> bool:
    return f"{event}.".startswith(("done.state.", "done.invoke."))


def _reads_event(transition: Element) -> bool:
    elements = (element for element in transition.walk() if element.tag != "log")
    return any("_event" in text for e in elements for text in (e.text, *e.attributes.values()))
