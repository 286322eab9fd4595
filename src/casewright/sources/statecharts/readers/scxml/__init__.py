"""Reads SCXML: a machine for the document, and one for each that it invokes.

Executable content becomes the text of actions. What is not plain becomes an action that stops.
"""

from collections.abc import Callable, Iterator

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.formats.xml_tree import Element
from casewright.model.statecharts.diagrams import Machine
from casewright.sources.statecharts.readers.scxml.machines import ScxmlMachineBuilder
from casewright.sources.statecharts.readers.scxml.sessions import PARENT, Session
from casewright.sources.statecharts.readers.scxml.targets import check_targets


def read(root: Element, name: str, load: Callable[[Element], Element | None]) -> Iterator[Machine]:
    """The machines of a document. `load` gives the one that an `<invoke>` names by its `src`."""
    loaded = 0

    def counted(invoke: Element) -> Element | None:
        nonlocal loaded
        if (loaded := loaded + 1) > limits.DIAGRAM_NESTING:
            message = f"it invokes itself, or more than {limits.DIAGRAM_NESTING} files"
            raise refusal("too-large", message, invoke.place)
        return load(invoke)

    sessions = [*Session(root, root["name"] or name, name, counted).with_descendants()]
    # To read content is to learn of events, on which the reading of other content depends.
    while True:
        known = [session.knowledge for session in sessions]
        machines = {session: ScxmlMachineBuilder(session).machine for session in sessions}
        if known == [session.knowledge for session in sessions]:
            break
    for session, machine in machines.items():
        machine.sessions = {f"#_{child.id}": machines[child] for child in session.children.values()}
        machine.sessions |= {PARENT: machines[session.parent]} if session.parent else {}
        machine.is_invoked = session.parent is not None
        check_targets(machine)
    return iter(machines.values())
