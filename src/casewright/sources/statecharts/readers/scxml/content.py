"""Writes the executable content of SCXML as the text of actions. No script is run."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from casewright.core.values import show_value
from casewright.formats.xml_tree import Element
from casewright.sources.statecharts.readers.labels import one_line
from casewright.sources.statecharts.readers.scxml.captions import LAYOUT, shortened
from casewright.sources.statecharts.readers.scxml.constants import folded, object_of
from casewright.sources.statecharts.readers.scxml.data_model import (
    EVENT_NAME,
    OPAQUE,
    expression_of,
    is_inert,
    value_of,
)
from casewright.sources.statecharts.readers.scxml.expressions import (
    ANY,
    EVENT_DATA,
    SYSTEM_VARIABLES,
    Need,
    Term,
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
    parse_script,
    path_of,
)
from casewright.sources.statecharts.readers.scxml.sessions import (
    ERROR,
    PARENT,
    Origin,
    Session,
    arguments_of,
    is_event_name,
    is_scxml_type,
)

_NO_DELAY = re.compile(r"(0*\.?0+ *m?s?)?")
_CHANGES = re.compile(r"\+\+|--|(?<![=!<>])=(?![=>])")
_MOST_ITEMS = 32


def joined(statements: Iterable[str]) -> str:
    return "; ".join(filter(None, statements))


def when(condition: str, then: str, otherwise: str = "") -> str:
    """The text of an `if`."""
    if condition in ("true", "false"):
        return then if condition == "true" else otherwise
    rest = f" else {{ {otherwise} }}" if otherwise else ""
    return f"if ({condition}) {{ {then} }}{rest}" if then or otherwise else ""


def stop(why: str) -> str:
    """The text of the action that blocks a step, since its effect is not known."""
    return '__unmodelled("{}")'.format(one_line(why).replace('"', "'").replace("\\", "/"))


def unmodelled(element: Element, reason: object) -> str:
    """The action that stands for an element which is not modelled."""
    about = (element[key] for key in ("cond", "expr", "array", "event", "src", "id"))
    text = shortened(next(filter(None, about), element.text))
    quote = f", `{text}`," if text else ""
    return stop(
        f"the <{element.tag}> in line {element.place.line}{quote} is not modelled: {reason}"
    )


def _has_delay(send: Element) -> bool:
    return bool(send["delayexpr"]) or not _NO_DELAY.fullmatch(send["delay"])


def _checked(needs: Sequence[Need], statement: str) -> str:
    stops = (when(f"!({condition})", stop(why)) for condition, why in dict.fromkeys(needs))
    return joined([*stops, statement])


def _quoted(text: str) -> str:
    """The text as the argument of an output, in which nothing is read as code."""
    text = one_line(text)
    return (
        text if re.fullmatch(r"[\w .]*", text) else '"{}"'.format(re.sub(r"""["'\\]""", "", text))
    )


def _string(text: str) -> str:
    """The text as a string in an action. Different texts stay different."""
    return '"{}"'.format(re.sub(r"[^\w .:#-]", lambda sign: f"%{ord(sign[0]):02X}", text))


class ContentReader:
    """Reads the content of one document, in a step on `event` if that is known."""

    def __init__(self, session: Session, event: str | None = None) -> None:
        self._session, self._data = session, session.data
        self._known = {**session.data.system, **(self._fields(event) if event else {})}
        is_outside = event is not None and event not in session.origins
        self._translator = replace(session.data.translator, has_event_data=is_outside)

    def _fields(self, event: str) -> Mapping[str, Node]:
        """The members of `_event` that are the same whenever this event comes."""
        origins = self._session.origins.get(event, ())
        fields: dict[str, Node] = {EVENT_NAME: JsLiteral(event)}
        if len(types := {origin.type for origin in origins} or {"external"}) == 1:
            fields["_event.type"] = JsLiteral(*types)
        if origins and all(origin == Origin("internal", UNDEFINED) for origin in origins):
            fields |= {f"_event.{key}": UNDEFINED for key in ("origin", "origintype", "invokeid")}
        data = [*{repr(origin.data): origin.data for origin in origins}.values()]
        if len(data) == 1 and data[0]:
            fields[EVENT_DATA] = data[0]
        return fields

    # Expressions

    def condition(self, text: str) -> Term:
        """The term of a `cond`. Raises `ExecutionError` or `Unmodelled`."""
        return self._term(self._translator.condition, expression_of(text))

    def _term(self, translate: Callable[[Node], Term], node: Node) -> Term:
        term = translate(folded(node, self._known))
        self._session.stores_name |= self._data.variables[EVENT_NAME].name in term.text
        return term

    def _for_each_string(self, element: Element, key: str, then: Callable[[str], str]) -> str:
        """The action `then` for the value of an attribute, or of its twin such as `eventexpr`."""
        if not (text := element[f"{key}expr"]):
            return then(element[key])
        match self._data.constant(node := expression_of(text), self._known):
            case JsLiteral(str(value)):
                return then(value)
        *others, last = self._data.possible_strings(node) or [""]
        variable, action = self._term(self._translator.value, node), then(last)
        for value in others:
            action = when(f"{variable.text} == {literal_term(value).text}", then(value), action)
        return _checked(variable.needs, action)

    def payload(self, element: Element) -> Node | None:
        """The data of a `<send>` or a `<donedata>`, if they are constant. Raises as `condition`."""
        values = {name: self._argument(param) for name, param in arguments_of(element)}
        whole = [*map(value_of, element.all("content"))]
        node = whole[0] if whole else object_of(values) if values else UNDEFINED
        for part in (*whole, *values.values()):
            if not (self._data.constant(part, self._known) or part == OPAQUE):
                self._term(self._translator.value, part)
        return self._data.constant(node, self._known)

    def _argument(self, param: Element) -> Node:
        """The value of a `<param>`. A location, unlike an expression, is never the host's."""
        root = (path_of(node := value_of(param)) or "").partition(".")[0]
        is_declared = root in self._data.variables or root in SYSTEM_VARIABLES
        if param["location"] and self._data.is_strict and not is_declared:
            raise Unmodelled(f"`{param['location']}` is not declared, so it should fail")
        return node

    # Blocks

    def block(self, elements: Sequence[Element]) -> str:
        """The text of a block of content, which ends at the first element that fails."""
        return self._sequence(elements, ends_block=True)

    def _sequence(self, elements: Sequence[Element], *, ends_block: bool) -> str:
        statements: list[str] = []
        elements = [element for element in elements if element.tag not in LAYOUT]
        for element in elements:
            try:
                statements.append(self._element(element, ends_block and element is elements[-1]))
            except Unmodelled as error:
                statements.append(unmodelled(element, error))
            except ExecutionError:
                why = "it fails inside <if> or <foreach>, and other content follows"
                statements.append(self.error() if ends_block else unmodelled(element, why))
                break
        return joined(statements)

    def error(self) -> str:
        return self.raised(ERROR, Origin("platform", None))

    def raised(self, event: str, origin: Origin) -> str:
        """The action that puts an event in the internal queue, if that makes a difference."""
        self._session.origins[event].add(origin)
        return f"raise {event}" if self._session.awaits(event) else ""

    def _element(self, element: Element, is_last: bool) -> str:
        match element.tag:
            case "assign" | "var":
                location = expression_of(element["location"] or element["name"])
                return self.assignment(location, value_of(element))
            case "data":
                return self.assignment(Name(element["id"]), value_of(element))
            case "raise":
                event = self._event(element["event"])
                return self.raised(event, Origin("internal", UNDEFINED)) or event
            case "send":
                return self._send(element, is_last)
            case "cancel":
                return self._cancel(element)
            case "log":
                return self._log(element)
            case "if":
                return self._if(element, is_last)
            case "foreach":
                return self._foreach(element)
            case "script" if element["src"]:
                if not element["src"].isidentifier():
                    raise Unmodelled("its file is not read")
                return element["src"]
            case "script":
                return self._script(parse_script(element.text))
        return f"{element.tag}()"

    def assignment(self, location: Node, value: Node) -> str:
        """The action that gives a variable a value. Raises `ExecutionError` or `Unmodelled`."""
        path = path_of(location) or ""
        root = path.partition(".")[0]
        if root in SYSTEM_VARIABLES:
            raise ExecutionError
        if not (variable := self._data.variables.get(path)):
            if not root or root in self._data.variables:
                raise Unmodelled("only a whole variable can be assigned")
            if self._session.handles_errors:
                raise ExecutionError
            raise Unmodelled(f"`{root}` is not declared, so it should fail; declare it with <data>")
        if variable.kind is None and is_inert(value):
            return ""
        if isinstance(value, Operation) and value.sign == "?":
            test = self._term(self._translator.condition, value.operands[0])
            ways = (self.assignment(location, way) for way in value.operands[1:])
            return _checked(test.needs, when(test.text, *ways))
        term = self._term(self._translator.value, value)
        if variable.kind is None:
            return _checked(term.needs, "")
        if len({variable.kind, term.kind} - {ANY}) > 1:
            raise Unmodelled(f"`{path}` is a {variable.kind}, and is given a {term.kind}")
        is_set = f"{variable.flag} = true" if variable.flag else ""
        return _checked(term.needs, joined([f"{variable.name} = {term.text}", is_set]))

    def arguments(self, invoke: Element, child: Session) -> Iterator[str]:
        """The actions that give the variables of an invoked document their values."""
        for name, param in arguments_of(invoke):
            term = self._term(self._translator.value, self._argument(param))
            variable = child.data.variables.get(name) if name in child.data.given else None
            if variable and len({variable.kind, term.kind} - {ANY}) > 1:
                raise Unmodelled(f"`{name}` has values of several types")
            yield _checked(term.needs, f"{variable.name} = {term.text}" if variable else "")

    def _script(self, node: Node) -> str:
        match node:
            case Operation(";", statements):
                return joined(map(self._script, statements))
            case Operation("var"):
                return ""
            case Operation("=", (location, value)):
                try:
                    return self.assignment(location, value)
                except ExecutionError:
                    raise Unmodelled(f"`{path_of(location)}` cannot be assigned") from None
            case Operation("if", (test, then, otherwise)):
                term = self._term(self._translator.condition, test)
                return _checked(term.needs, when(term.text, *map(self._script, (then, otherwise))))
            case Operation("()", (function, *_)) if path_of(function) != "In":
                self._translator.host_name(path_of(function) or "")
                return self._term(self._translator.value, node).text
        raise Unmodelled("a statement must assign, call or be an `if`")

    def _log(self, log: Element) -> str:
        """An output. Its expression is taken not to fail, unless the document handles errors."""
        text = log["expr"]
        if _CHANGES.search(re.sub(r""""[^"]*"|'[^']*'""", "", text)):
            raise Unmodelled("it changes a variable")
        try:
            pending = [expression_of(text)] if text.strip() else []
            for node in pending:
                if isinstance(node, Operation) and node.sign == "+":
                    pending += node.operands
                elif not (isinstance(node, Name) and node.text in SYSTEM_VARIABLES):
                    self._translator.value(folded(node, self._known))
        except Unmodelled:
            if self._session.handles_errors:
                raise
        return f"log({_quoted(log['label'] or text)})"

    def _if(self, element: Element, is_last: bool) -> str:
        branches: list[tuple[Element, list[Element]]] = [(element, [])]
        for child in element.children:
            if child.tag in ("elseif", "else"):
                branches.append((child, [*child.children]))
            else:
                branches[-1][1].append(child)
        action = ""
        for head, body in reversed(branches):
            then = self._sequence(body, ends_block=is_last)
            try:
                test = literal_term(True) if head.tag == "else" else self.condition(head["cond"])
                action = _checked(test.needs, when(test.text, then, action))
            except Unmodelled as error:
                action = unmodelled(head, error)
            except ExecutionError:
                action = unmodelled(head, "its condition fails")
        return action

    def _foreach(self, element: Element) -> str:
        """The body once for each item of a constant array."""
        array = self._data.constant(expression_of(element["array"]), self._known)
        if isinstance(array, JsLiteral) or not element["item"].isidentifier():
            raise ExecutionError
        if not (isinstance(array, Operation) and array.sign == "[]"):
            raise Unmodelled("the array is not a constant")
        if len(array.operands) > _MOST_ITEMS or any(
            e.tag == "foreach" for e in [*element.walk()][1:]
        ):
            raise Unmodelled(f"it has more than {_MOST_ITEMS} items, or another <foreach> inside")
        body, statements = self._sequence(element.children, ends_block=False), []
        for index, item in enumerate(array.operands):
            statements.append(self.assignment(Name(element["item"]), item))
            if element["index"]:
                statements.append(
                    self.assignment(Name(element["index"]), JsLiteral(Fraction(index)))
                )
            statements.append(body)
        return joined(statements)

    # Events

    def _event(self, name: str) -> str:
        if not is_event_name(name):
            raise Unmodelled("its event has no plain name")
        return name

    def _send(self, send: Element, is_last: bool) -> str:
        data = self.payload(send)

        def to(target: str, type: str) -> str:
            def sent(event: str) -> str:
                if "BasicHTTP" in type and not target:
                    raise Unmodelled("it has no target, so it should fail")
                if not is_scxml_type(type):
                    return self._output(send, self._event(event), target or type)
                return self._routed(send, self._event(event), target, data, is_last)

            return self._for_each_string(send, "event", sent)

        return self._for_each_string(
            send, "type", lambda type: self._for_each_string(send, "target", lambda t: to(t, type))
        )

    def _output(self, send: Element, event: str, target: str) -> str:
        """The output that asks for an event to be sent outside, now or later."""
        if self._session.handles_errors:
            raise Unmodelled(f"it is not known whether a <send> to `{target}` raises an error")
        to = target if is_event_name(target.lstrip("#")) else _quoted(target)
        after = f" after {_quoted(send['delayexpr'] or send['delay'])}" * _has_delay(send)
        return f"{event} to {to}{after}"

    def _routed(
        self, send: Element, event: str, target: str, data: Node | None, is_last: bool
    ) -> str:
        """The action for an event that SCXML's own processor sends."""
        session = self._session
        others = {f"#_{child.id}": child for child in session.children.values()}
        others |= {PARENT: session.parent} if session.parent else {}
        if _has_delay(send):
            if target in ("#_internal", *others) or session.parent:
                raise Unmodelled("only a machine that is not invoked can delay an event, to itself")
            if not target:
                return self._delayed(send, event, data)
        if target == "#_internal":
            return self.raised(event, Origin("internal", data)) or event
        if not target or target in others:
            return self.sent(event, target, others.get(target, session), data)
        if re.match(r"#_|\w+:", target) or (is_last and not session.awaits(ERROR)):
            return self._output(send, event, target)
        if session.handles_errors or self._data.is_strict:
            raise ExecutionError
        raise Unmodelled(f"`{target}` is no target that SCXML knows, so it should fail")

    def sent(self, event: str, target: str, receiver: Session, data: Node | None) -> str:
        """The action that puts an event in an external queue. A cancelled machine sends none."""
        session = self._session
        receiver.origins[event].add(Origin("external", data))
        action = f"{event} to {target}" if target else event
        action = f"send {action}" if receiver.awaits(event) else action
        if receiver.parent is session:
            lost = self.raised("error.communication", Origin("platform", None))
            return when(receiver.running, action, lost)
        return when(session.running, action) if session.parent else action

    def _delayed(self, send: Element, event: str, data: Node | None) -> str:
        session, location = self._session, send["idlocation"].strip()
        is_named = location and any(e["sendidexpr"].strip() == location for e in session.elements)
        id = location if is_named else send["id"]

        def after(delay: str) -> str:
            if (delay := one_line(delay)) and _NO_DELAY.fullmatch(delay):
                return self.sent(event, "", session, data)
            session.origins[event].add(Origin("external", data))
            if not session.awaits(event):
                return f"start timer for {event}"
            session.delayed.add(id)
            under = "&" * bool(is_named) + _string(id)
            return f"__delay({_string(event)}, {_string(delay)}, {under}); start timer for {event}"

        if send["delayexpr"]:
            match self._data.constant(expression_of(send["delayexpr"]), self._known):
                case JsLiteral(Fraction() as number):
                    return after(show_value(number))
        with suppress(Unmodelled):
            return self._for_each_string(send, "delay", after)
        return after("")

    def _cancel(self, cancel: Element) -> str:
        def cancelled(id: str) -> str:
            is_known = bool(id) and id in self._session.delayed
            return joined([f"__cancel({_string(id)})" * is_known, f"cancel({_quoted(id)})"])

        location = cancel["sendidexpr"].strip()
        sends = [e for e in self._session.elements if location and e["idlocation"] == location]
        if len(sends) == 1 and self._data.is_set_once(location):
            return cancelled(location)
        return self._for_each_string(cancel, "sendid", cancelled)
