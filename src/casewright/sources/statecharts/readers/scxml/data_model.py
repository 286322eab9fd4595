"""The variables of one SCXML document, with their types and their first values."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from casewright.formats.xml_tree import Element
from casewright.sources.statecharts.readers.labels import one_line
from casewright.sources.statecharts.readers.scxml.constants import folded, is_constant, type_of
from casewright.sources.statecharts.readers.scxml.expressions import (
    ANY,
    SYSTEM_VARIABLES,
    DataVariable,
    Translator,
    literal_term,
)
from casewright.sources.statecharts.readers.scxml.javascript import (
    UNDEFINED,
    ExecutionError,
    JsLiteral,
    Name,
    Node,
    Operation,
    Unmodelled,
    is_keyword,
    parse_expression,
    parse_script,
    path_of,
    walk,
)

EVENT_NAME = "_event.name"
UNREAD = Name("_x")
"""Stands for a value that is not read. The step that would work it out stops or fails."""
OPAQUE = Operation("[]", (UNREAD,))
"""Stands for a value that may be stored, but of which nothing is known."""
_FROM_OUTSIDE = Operation(".", (Name("_event"), JsLiteral("data")))
_STAND_INS = {"number": "0", "boolean": "false", "string": '""'}


def expression_of(text: str) -> Node:
    """The tree of an expression in an attribute. Raises `ExecutionError` or `Unmodelled`."""
    if is_keyword(text):
        raise ExecutionError
    return parse_expression(text)


def value_of(element: Element) -> Node:
    """The value of a `<data>`, `<assign>`, `<param>` or `<content>`, in an attribute or inside."""
    if text := element["expr"] or (element["location"] if element.tag == "param" else ""):
        return expression_of(text)
    if element["src"] or element.children:
        return OPAQUE
    if not element.text.strip():
        return UNDEFINED
    with suppress(Unmodelled):
        node = folded(parse_expression(element.text), {})
        if is_constant(node) and "'" not in element.text:
            return node
    # What is not JSON is a string. Some processors run it as script, if it can be.
    return (
        JsLiteral(one_line(element.text)) if re.fullmatch(r"[\w\s.,!?]+", element.text) else OPAQUE
    )


class DataModel:
    def __init__(
        self,
        root: Element,
        elements: Sequence[Element],
        *,
        prefix: str,
        hidden_prefix: str,
        given: Collection[str],
        handles_errors: bool,
    ) -> None:
        """`elements` are those of the document. Its parent sets the `given` variables."""
        self.is_strict = root["datamodel"] == "ecmascript"
        """Whether its variables must be declared."""
        self.is_late = root["binding"] == "late"
        self._prefix = prefix
        self.top_level = [
            d for holder in (root, *root.all("datamodel")) for d in holder.all("data")
        ]
        self.variables: dict[str, DataVariable] = {}
        self.computed: list[Element] = []
        """The `<data>` whose values are not there from the start."""
        self.system: dict[str, Node] = {"_name": JsLiteral(root["name"])} if root["name"] else {}
        self.given = {data["id"] for data in self.top_level if data["id"] in given}
        for data in (element for element in elements if element.tag == "data"):
            self._declare(data)
        writes = [write for element in elements for write in self._writes(element)]
        declared = {*self.variables, *(name for name, _, declares in writes if declares)}
        for name, value, _ in writes:
            is_allowed = name in declared or not (self.is_strict or name.split(".")[0] in declared)
            is_name = all(map(str.isidentifier, name.split(".")))
            if is_allowed and is_name and name.split(".")[0] not in SYSTEM_VARIABLES:
                self._variable(name).sources += [value] if value else []
        self.variables[EVENT_NAME] = DataVariable(f"{hidden_prefix}event", sources=[JsLiteral("")])
        states = {e["id"] for e in elements if e.tag in ("state", "parallel", "final")}
        self.translator = Translator(
            self.variables,
            states,
            has_host_names=not (self.is_strict and handles_errors),
            divides_exactly=root["datamodel"] in ("", "ecmascript", "null"),
        )
        self._infer_kinds()
        for name, variable in self.variables.items():
            is_known = name in declared - self.given
            if (is_known or name == EVENT_NAME) and _starts_unset(variable):
                variable.flag = f"{hidden_prefix}has_{name.replace('.', '_')}"

    def _variable(self, name: str) -> DataVariable:
        return self.variables.setdefault(name, DataVariable(self._prefix + name))

    def _declare(self, data: Element) -> None:
        variable = self._variable(data["id"])
        if data["id"] in self.given:
            variable.sources.append(_FROM_OUTSIDE)
            return
        try:
            value = folded(value_of(data), self.system)
        except (ExecutionError, Unmodelled):
            value = UNREAD
        is_early = not self.is_late or data in self.top_level
        if value == UNDEFINED or (is_early and (is_constant(value) or value == OPAQUE)):
            variable.first = value
        else:
            variable.sources.append(value)
            self.computed.append(data)

    def _writes(self, element: Element) -> Iterator[tuple[str, Node | None, bool]]:
        """Each name that an element sets, with the value, and whether that declares the name."""
        if element["idlocation"]:
            yield element["idlocation"].strip(), OPAQUE, False
        with suppress(ExecutionError, Unmodelled):
            match element.tag:
                case "assign" | "var":
                    name = (element["location"] or element["name"]).strip()
                    yield (
                        name,
                        UNREAD,
                        self.is_strict and element.tag == "var",
                    )  # Even if the value is not read.
                    yield name, value_of(element), False
                case "script":
                    for node in walk(parse_script(element.text)):
                        if isinstance(node, Operation) and node.sign in ("=", "var"):
                            target, *value = node.operands
                            path = path_of(target) or "_x"
                            yield path, next(iter(value), None), self.is_strict and "." not in path
                case "foreach":
                    array = self.variables.get(element["array"].strip())
                    items = array.first if array else parse_expression(element["array"])
                    for item in items.operands if isinstance(items, Operation) else ():
                        yield element["item"], item, True
                    if element["index"]:
                        yield element["index"], JsLiteral(Fraction(0)), True

    def _infer_kinds(self) -> None:
        """Gives each variable the kind of its values. A first value of another kind is left out."""
        translator = replace(self.translator, has_event_data=True)

        def kinds(variable: DataVariable, nodes: Sequence[Node]) -> set[str | None]:
            found = set[str | None]()
            for node in (folded(node, self.system) for node in nodes):
                try:
                    found.add((term := translator.value(node)).kind)
                    variable.is_rounded |= term.is_rounded
                except Unmodelled:
                    found.update([None] if is_inert(node) else [])
            return found

        for _ in range(len(self.variables) + 1):
            before = [(v.kind, v.is_rounded) for v in self.variables.values()]
            for variable in (v for v in self.variables.values() if v.kind):
                assigned = kinds(variable, variable.sources)
                first = kinds(variable, [variable.first] if variable.first != UNDEFINED else [])
                found = assigned - {ANY} or (first - {None} if assigned else first) or {ANY}
                variable.kind = found.pop() if len(found) == 1 else None
            if before == [(v.kind, v.is_rounded) for v in self.variables.values()]:
                break

    def first_values(self) -> dict[str, str]:
        """The text of the first value of each variable and flag, or of a stand-in for it."""
        values = {}
        for variable in (variable for variable in self.variables.values() if variable.kind):
            if variable.flag:
                values[variable.flag] = "false"
                if variable.kind in _STAND_INS:
                    values[variable.name] = _STAND_INS[variable.kind]
            elif isinstance(variable.first, JsLiteral) and variable.first != UNDEFINED:
                values[variable.name] = literal_term(variable.first.value).text
        return values

    def constant(self, node: Node, known: Mapping[str, Node]) -> Node | None:
        """The value of an expression that reads only variables which never change; else None."""
        fixed = {n: v.first for n, v in self.variables.items() if not v.sources}
        fixed = {name: first for name, first in fixed.items() if first != UNDEFINED}
        return value if is_constant(value := folded(node, {**fixed, **known})) else None

    def is_set_once(self, name: str) -> bool:
        """Whether just one element assigns a variable."""
        return name in self.variables and len(self.variables[name].sources) == 1

    def possible_strings(self, node: Node) -> list[str]:
        """Each value that a variable can have, if it is only given strings. Raises `Unmodelled`."""
        if not (variable := self.variables.get(path_of(node) or "")) or variable.kind != "string":
            raise Unmodelled("it is not one of a few strings")
        values = [*([] if variable.flag else [variable.first]), *variable.sources]
        values = [value for value in values if value != UNREAD]
        strings = [v.value for v in values if isinstance(v, JsLiteral) and isinstance(v.value, str)]
        if len(strings) < len(values) or variable is self.variables[EVENT_NAME]:
            raise Unmodelled("it is not one of a few strings")
        return [*dict.fromkeys(strings)]


def is_inert(node: Node) -> bool:
    """Whether a value is a constant or opaque, so that to store it cannot fail."""
    return is_constant(node) or node == OPAQUE


def _starts_unset(variable: DataVariable) -> bool:
    first = type_of(variable.first.value) if isinstance(variable.first, JsLiteral) else None
    return bool(variable.kind and variable.sources) and first != variable.kind
