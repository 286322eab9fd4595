"""Shows executable content as briefly as its author would, without what its reading adds."""

from collections.abc import Iterable

from casewright.formats.xml_tree import Element
from casewright.model.statecharts.diagrams import Label
from casewright.sources.statecharts.readers.labels import one_line

LAYOUT = ("editorinfo", "layout", "metadata")
"""The elements in which editors keep their drawings."""
_LONGEST_SCRIPT = 60


def shortened(script: str) -> str:
    text = one_line(script)
    return text if len(text) <= _LONGEST_SCRIPT else f"{text[:_LONGEST_SCRIPT]}…"


def caption(transition: Element) -> Label:
    """The descriptors, the condition and the content of a `<transition>`."""
    events, guard = transition["event"].split(), one_line(transition["cond"])
    return Label((*events,), guard or None, _statements(transition.children) or None)


def _statements(elements: Iterable[Element]) -> str:
    text = "; ".join(_statement(element) for element in elements if element.tag not in LAYOUT)
    return text.replace("; } else", " } else").replace("{; ", "{ ")


def _statement(element: Element) -> str:
    def either(key: str) -> str:
        return element[key] or element[f"{key}expr"]

    match element.tag:
        case "assign" | "var":
            value = shortened(element["expr"] or element.text)
            return f"{element['location'].strip() or element['name']} = {value}"
        case "raise" | "send":
            to, after = either("target"), either("delay")
            rest = f" to {to}" * bool(to) + f" after {after}" * bool(after)
            return f"{element.tag} {either('event')}{rest}"
        case "if" | "foreach":
            head = one_line(element["cond"] or element["array"])
            return f"{element.tag} ({head}) {{ {_statements(element.children)} }}"
        case "elseif":
            return f"}} else if ({one_line(element['cond'])}) {{"
        case "else":
            return "} else {"
        case "script":
            return element["src"] or shortened(element.text).removesuffix(";")
    return f"{element.tag}({shortened(element['label'] or element['expr'] or either('sendid'))})"
