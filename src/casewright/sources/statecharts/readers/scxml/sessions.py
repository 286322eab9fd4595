"""A document and those that it invokes, with what is known of the events that each can get."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from casewright.formats.xml_tree import Element
from casewright.sources.statecharts.readers.scxml.data_model import DataModel
from casewright.sources.statecharts.readers.scxml.javascript import Node

ERROR = "error.execution"
PARENT = "#_parent"
_SCXML_TYPE = re.compile(r"|scxml|https?://www\.w3\.org/TR/scxml/?(#SCXMLEventProcessor)?")
_EVENT_NAME = re.compile(r"[\w.:-]+")
_STRING = re.compile(r"""(?<!In\()["']([\w.:-]+)["']""")
_READS_NAME = re.compile(r"""_event\s*(\.\s*|\[\s*["'])name""")

Loader = Callable[[Element], Element | None]
"""Gives the document that an `<invoke>` names by `src`."""


class Origin(NamedTuple):
    """One way in which the machines produce an event."""

    type: str
    """`internal`, `platform` or `external`, as in `_event.type`."""
    data: Node | None
    """None unless it is a constant."""


def is_scxml_type(text: str) -> bool:
    return _SCXML_TYPE.fullmatch(text) is not None


def is_event_name(text: str) -> bool:
    return _EVENT_NAME.fullmatch(text) is not None


def prefix_of(descriptor: str) -> str:
    """What the name of an event, with a dot added, must begin with to match a descriptor."""
    stem = descriptor.removesuffix("*").removesuffix(".")
    return f"{stem}." if stem else ""


def _identifier(text: str) -> str:
    return re.sub(r"\W|^(?=[0-9])", "_", text)


def _own_elements(element: Element) -> Iterator[Element]:
    """The elements of a document, but not those of the data or documents that it holds."""
    yield element
    if element.tag not in ("content", "data", "assign"):
        for child in element.children:
            yield from _own_elements(child)


class Session:
    """One document as it runs. `origins`, `delayed` and `stores_name` grow as content is read."""

    def __init__(
        self,
        root: Element,
        name: str,
        hidden_prefix: str,
        load: Loader,
        invoked_by: tuple[Session, Element, str] | None = None,
    ) -> None:
        """`invoked_by` is the parent, its `<invoke>`, and the id of the invocation."""
        self.root, self.name, self.hidden_prefix = root, name, f"{_identifier(hidden_prefix)}__"
        self.parent: Session | None = invoked_by[0] if invoked_by else None
        self.id = invoked_by[2] if invoked_by else ""
        self.elements = [*_own_elements(root)]
        transitions = (element for element in self.elements if element.tag == "transition")
        self.descriptors = [*dict.fromkeys(d for t in transitions for d in t["event"].split())]
        self.handles_errors = any(prefix_of(d).startswith("error.") for d in self.descriptors)
        self.data = DataModel(
            root,
            self.elements,
            prefix=f"{_identifier(name)}." if self.parent else "",
            hidden_prefix=self.hidden_prefix,
            given=[name for name, _ in arguments_of(invoked_by[1])] if invoked_by else (),
            handles_errors=self.handles_errors,
        )
        self.origins: defaultdict[str, set[Origin]] = defaultdict(set)
        self.delayed: set[str] = set()
        """The ids of its delayed sends, where one with none has the empty one."""
        self.stores_name = False
        """Whether `_event.name` is read where the event is not known."""
        tests = [element["cond"] for element in self.elements]
        values = [text for e in self.elements if e.tag != "log" for text in (e["expr"], e.text)]
        self._copies_name = any(map(_READS_NAME.search, values))
        texts = [*tests, *values] if self._copies_name else [*filter(_READS_NAME.search, tests)]
        self.reads_name = bool(texts)
        self._strings: list[str] = _STRING.findall(" ".join(texts))
        """The strings with which the name of an event may be compared."""
        self.children = dict(self._invoked(load))

    def _invoked(self, load: Loader) -> Iterator[tuple[Element, Session]]:
        invokes = [(state, invoke) for state in self.elements for invoke in state.all("invoke")]
        for number, (state, invoke) in enumerate(invokes, 1):
            inline = (root for content in invoke.all("content") for root in content.all("scxml"))
            is_read = is_scxml_type(invoke["type"]) and not invoke["typeexpr"]
            if is_read and (root := load(invoke) if invoke["src"] else next(inline, None)):
                id = invoke["id"] or f"{state['id']}.{number}"
                name, hidden = (
                    f"{own}_{_identifier(id)}" for own in (self.name, self.hidden_prefix[:-2])
                )
                yield invoke, Session(root, name, hidden, load, (self, invoke, id))

    def with_descendants(self) -> Iterator[Session]:
        yield self
        for child in self.children.values():
            yield from child.with_descendants()

    @property
    def knowledge(self) -> tuple[int, int, bool]:
        """How much has been learnt from its content so far."""
        return sum(map(len, self.origins.values())), len(self.delayed), self.stores_name

    @property
    def running(self) -> str:
        """For an invoked document, the hidden variable that is true until it is cancelled."""
        return f"{self.hidden_prefix}running"

    @property
    def forwarded_to(self) -> list[Session]:
        return [child for invoke, child in self.children.items() if invoke["autoforward"] == "true"]

    def awaits(self, event: str) -> bool:
        """Whether it can make any difference that the event comes."""
        listeners = (child for child in self.forwarded_to if child.awaits(event))
        is_matched = any(f"{event}.".startswith(prefix_of(d)) for d in self.descriptors)
        return is_matched or self.reads_name or any(listeners)

    def other_event(self, descriptor: str) -> str | None:
        """The event that stands for those which match a descriptor and which nothing names."""
        prefix = prefix_of(descriptor)
        if prefix.startswith(("done.state.", "done.invoke.")):
            return None
        is_told_apart = descriptor.endswith("*") or prefix[:-1] in self._strings
        if prefix and not (self.reads_name and is_told_apart):
            return prefix[:-1]
        name, taken = f"{prefix}any_other", {*self.descriptors, *self._strings}
        while name in taken:
            name += "_"
        return name

    def prefixes(self) -> dict[str, str]:
        """For each prefix, the event that stands for all with it. None does if names are kept."""
        sessions = [self, *self.forwarded_to]
        if any(session._copies_name for session in sessions):
            return {}
        pairs = ((prefix_of(d), s.other_event(d)) for s in sessions for d in ("*", *s.descriptors))
        return {prefix: event for prefix, event in pairs if event}

    def events(self) -> list[str]:
        """The events that it can get, with one for each class that it cannot tell apart."""
        named = [prefix_of(descriptor)[:-1] for descriptor in self.descriptors]
        named = [name for name in named if name and self.other_event(name)]
        others = filter(None, map(self.other_event, self.descriptors))
        forwarded = (event for child in self.forwarded_to for event in child.events())
        events = dict.fromkeys([*named, *sorted(self.origins), *self._strings, *others, *forwarded])
        return [event for event in events if self.awaits(event)]


def arguments_of(element: Element) -> list[tuple[str, Element]]:
    """The name of each value in `namelist` or a `<param>`, with a `<param>` that gives it."""
    names = element["namelist"].split()
    listed = [(name, Element("param", {"location": name}, element.place)) for name in names]
    return [*listed, *((param["name"], param) for param in element.all("param"))]
