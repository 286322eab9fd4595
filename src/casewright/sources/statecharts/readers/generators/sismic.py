"""Reads the PlantUML that Sismic exports, whose guards and actions are Python."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import accumulate, takewhile

from casewright.core.diagnostics import Place, refusal
from casewright.model.statecharts.diagrams import (
    Label,
    Machine,
    Region,
    Transition,
    Vertex,
    are_concurrent,
)
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.generators import implied
from casewright.sources.statecharts.readers.generators.sismic_time import read_time_guards
from casewright.sources.statecharts.readers.lines import Line

_STATE = re.compile(r'state ".+" as (\w+) \{')
_ARROW = re.compile(r"^\S+ -\S*> (\S+)")
_LABEL = re.compile(
    r"(?s)(?:(-?[0-9]+):)?(?:\*\*)?([^\[/*]*)(?:\*\*)?\s*(?:\[(.*?)\]\s*)?(?:/(.*))?"
)
_CONTRACT = re.compile(r"\*\*(pre|inv|post):\*\*\s*(.*)")
_FIRST_VALUE = re.compile(r"(\w+)\s*=\s*(-?[0-9.]+|True|False)\s*(?:#.*)?")
_FOREIGN = (ast.IfExp, ast.NamedExpr, ast.Tuple)
_UNTRANSLATED = (SyntaxError, ValueError, RecursionError, MemoryError)
_ASSIGNED = re.compile(r"(\w+) [-+*/|&^]?= ")
_RACE = '__unmodelled("parallel regions use one variable in the same step, in an order of Sismic")'
_NOT_PLAIN = '__unmodelled("of Python, only calls and plain assignments are modelled, without //")'


def is_sismic(statements: Sequence[Line]) -> bool:
    """Whether one state holds the rest, and every state, however simple, has a title and braces."""
    texts = [text for _, text in statements]
    states = [_STATE.fullmatch(text) for text in texts if text.startswith("state ")]
    depths = [*accumulate(text.startswith("state ") - (text == "}") for text in texts)]
    is_enclosed = len(states) > 1 and all(states) and all(depths[:-1])
    ends = (end for text in texts for end in _ARROW.findall(text))
    return is_enclosed and {"[*]", *(state[1] for state in states if state)}.issuperset(ends)


class SismicBuilder(MachineBuilder):
    """Builds a machine in which priorities are ranks, and no transition waits for a final state."""

    def __init__(self, name: str, place: Place, lines: Sequence[Line]) -> None:
        """`lines` still have the note that shows the preamble."""
        super().__init__(name, place)
        self._priorities: dict[Transition, int] = {}
        texts = [text for _, text in lines]
        starts = (index for index, text in enumerate(texts) if text.startswith("note top of"))
        preamble = takewhile("end note".__ne__, texts[next(starts, len(texts)) :])
        matches = filter(None, map(_FIRST_VALUE.fullmatch, preamble))
        self.machine.initial_values = {match[1]: match[2].lower() for match in matches}

    def describe(self, vertex: Vertex, text: str, place: Place) -> None:
        parts = _LABEL.fullmatch(text := text.strip())
        if contract := _CONTRACT.fullmatch(text):
            vertex.descriptions.append(f"{contract[1]}: {contract[2]}")
        elif not parts or parts[4] is None:
            super().describe(vertex, text, place)
        elif parts[2] in ("entry", "exit"):
            getattr(vertex, parts[2]).append(parts[4].strip())
        else:
            self._add_transition(Transition(vertex, vertex, Label(), place, internal=True), parts)

    def connect(self, source: str, target: str, label: str, place: Place) -> None:
        label = re.sub(r"\\n(?:(?:pre|inv|post): .*)?$", "", label.strip())
        if parts := _LABEL.fullmatch(label):
            ends = self._end(source, place, leaves=True), self._end(target, place, leaves=False)
            self._add_transition(Transition(*ends, Label(), place), parts)
        else:
            super().connect(source, target, label, place)

    def _add_transition(self, transition: Transition, parts: re.Match[str]) -> None:
        priority, event, guard, action = (part and part.strip() for part in parts.groups())
        transition.label = Label((event,) if event else (), guard or None, action or None)
        self._priorities[transition] = int(priority or 0)
        self.machine.transitions.append(transition)

    def finish(self) -> Machine:
        machine = super().finish()
        machine.language, machine.unbounded = "javascript", True
        triggers = {name for t in machine.transitions for name in t.label.triggers}
        reads_events = any("event." in str(t.label) for t in machine.transitions)
        translator = _PythonTranslator(triggers, reads_events=reads_events)
        for transition in machine.transitions:
            events, guard, action = transition.label
            guard = guard and translator.guard(guard, transition.place)
            transition.label = Label(events, guard, action and translator.action(action))
        for state in machine.vertices:
            state.entry[:] = map(translator.action, state.entry)
            state.exit[:] = map(translator.action, state.exit)
        self._rank()
        _order_regions_by_name(machine)
        _stop_at_races(machine)
        read_time_guards(machine)
        implied.take_at_once(machine)
        implied.start_lone_states(machine)
        implied.rest_in_composites(machine)
        return machine

    def _rank(self) -> None:
        levels = defaultdict[Vertex, set[int]](set)
        for transition, priority in self._priorities.items():
            levels[transition.source].add(priority)
        for transition, priority in self._priorities.items():
            if len(used := levels[transition.source]) > 1:
                transition.rank = sum(level >= priority for level in used)


def _order_regions_by_name(machine: Machine) -> None:
    children = machine.children()
    for owner, regions in machine.regions().items():
        for number, region in enumerate(sorted(regions, key=lambda r: children[r][0].name)):
            for child in children[region]:
                child.region = Region(owner, number)


def _stop_at_races(machine: Machine) -> None:
    """Stops at an assignment that another region uses in the same part of a step.

    Sismic goes through parallel regions level by level, and UML one region after the other.
    """
    uses = defaultdict[tuple[str, str], set[Vertex]](set)
    sites = [(t.source, str(t.label.triggers), t.label.action or "") for t in machine.transitions]
    for state in machine.vertices:
        sites += (
            (state, word, text) for word in ("entry", "exit") for text in getattr(state, word)
        )
    for state, part, text in sites:
        for name in re.findall(r"\w+", text):
            uses[part, name].add(state)

    def checked(state: Vertex, part: str, text: str) -> str:
        users = (user for name in _ASSIGNED.findall(text) for user in uses[part, name])
        return _RACE if any(are_concurrent(state, user) for user in users) else text

    for transition in machine.transitions:
        if action := (label := transition.label).action:
            action = checked(transition.source, str(label.triggers), action)
            transition.label = label._replace(action=action)
    for state in machine.vertices:
        state.entry[:] = [checked(state, "entry", text) for text in state.entry]
        state.exit[:] = [checked(state, "exit", text) for text in state.exit]


def _bracketed_if_bitwise(node: ast.expr) -> ast.expr:
    match node:
        case ast.BinOp(_, ast.BitAnd() | ast.BitOr() | ast.BitXor()):
            return ast.Name(f"({ast.unparse(node)})")
    return node


class _PythonTranslator(ast.NodeTransformer):
    """Rewrites what Python or Sismic means otherwise than the language of labels does."""

    def __init__(self, triggers: Set[str], *, reads_events: bool) -> None:
        self._triggers, self._reads_events = triggers, reads_events

    def guard(self, text: str, place: Place) -> str:
        try:
            return self._translated(ast.parse(text, mode="eval"), text)
        except _UNTRANSLATED:
            message = f"this guard's Python is not modelled: {text[:80]}"
            raise refusal("unsupported", message, place, "move it into a function") from None

    def action(self, text: str) -> str:
        try:
            statements = ast.parse(text).body
            return "; ".join(filter(None, map(self._statement, statements)))
        except _UNTRANSLATED:
            return _NOT_PLAIN

    def _translated(self, node: ast.AST, written: str = "") -> str:
        before = ast.unparse(node)
        after = ast.unparse(self.visit(node))
        return written if written and after == before else after

    def _statement(self, statement: ast.stmt) -> str:
        match statement:
            case ast.Pass():
                return ""
            case ast.Expr(ast.Call(ast.Name("send"), [ast.Constant(str(event))], keywords)):
                names = {keyword.arg for keyword in keywords}
                if event not in self._triggers:
                    return event
                if "delay" in names or (names and self._reads_events):
                    return f'__unmodelled("{event} is sent with a delay or with parameters")'
                return f"send {event}"
            case ast.Expr(ast.Call()):
                return ast.unparse(statement)
            case ast.AugAssign(target, ast.Mod() | ast.FloorDiv() as sign, value):
                computed = self._translated(ast.BinOp(target, sign, value))
                return f"{ast.unparse(target)} = {computed}"
            case ast.Assign() | ast.AugAssign():
                if not any(isinstance(node, _FOREIGN) for node in ast.walk(statement)):
                    return self._translated(statement)
        return _NOT_PLAIN

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        """Python's `%` has the sign of the divisor."""
        is_simple = isinstance(node.right, ast.Name | ast.Constant)
        self.generic_visit(node)
        if isinstance(node.op, ast.FloorDiv) or (isinstance(node.op, ast.Mod) and not is_simple):
            raise ValueError(node)
        if not isinstance(node.op, ast.Mod):
            return node
        return ast.BinOp(ast.BinOp(node, ast.Add(), node.right), ast.Mod(), node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """In Python, comparisons chain, and bind less tightly than `&`, `|` and `^`."""
        self.generic_visit(node)
        node.left, *node.comparators = map(_bracketed_if_bitwise, (node.left, *node.comparators))
        triples = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        parts: list[ast.expr] = [ast.Compare(a, [sign], [b]) for a, sign, b in triples]
        return ast.BoolOp(ast.And(), parts) if parts[1:] else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("active"), [ast.Constant(str(state))]):
                return ast.Call(ast.Name("In"), [ast.Constant(state)], [])
        return node
