"""Finds the ways in which control can move that a function's statements do not show."""

import re
from collections.abc import Set

from casewright.sources.c.syntax.function_text import FunctionText, Occurrences
from casewright.sources.c.syntax.libclang import CursorKind, Node
from casewright.sources.c.syntax.tree import Kind, Span, Statement

_RETURNS_TWICE = r"_*(?:builtin_|intrinsic_|mingw_)?(?:sig)?setjmp(?:ex|3)?|vfork|getcontext"
"""The functions that compilers know to do so without an attribute. Each returns an `int`."""
_ASM_GOTO = re.compile(r"\b_*asm_*\s[\w\s]*\bgoto\b")
_INDIRECT_JUMP = re.compile(rf"\bgoto\s*\*|{_ASM_GOTO.pattern}")
_JUMP = re.compile(r"\b(?:goto|break|continue|return)\b")
_JUMPS: dict[int, Kind] = {
    CursorKind.BREAK: "break",
    CursorKind.CONTINUE: "continue",
    CursorKind.RETURN: "return",
    CursorKind.GOTO: "goto",
    CursorKind.COMPUTED_GOTO: "goto",
}
_CAUGHT_BY: dict[int, set[int]] = {
    CursorKind.SWITCH: {CursorKind.BREAK},
    **{
        loop: {CursorKind.BREAK, CursorKind.CONTINUE}
        for loop in (CursorKind.WHILE, CursorKind.DO, CursorKind.FOR)
    },
}


def declared_returning_twice(unit: Node, text: str) -> set[str]:
    """The functions of a unit that have the attribute `returns_twice`."""
    functions = unit.children_of_kind(CursorKind.FUNCTION) if "returns_twice" in text else []
    return {node.name for node in functions if "returns_twice" in node.declaration}


def returns_twice(function: Node) -> bool:
    if re.fullmatch(_RETURNS_TWICE, function.name):
        return True
    return bool(function.attributes) and "returns_twice" in function.declaration


class HiddenFlow:
    """The attributes of `tree.Function` that have these names."""

    def __init__(self, text: FunctionText, body: Node, returning_twice: Set[str]) -> None:
        self.indirect_targets: list[int] = []
        self.hidden_jumps: list[Statement] = []
        self.calls_returning_twice: list[Span] = []
        self.unmeasured: str | None = None
        self._returning_twice = returning_twice
        names = "|".join([_RETURNS_TWICE, *map(re.escape, sorted(returning_twice))])
        self._call_returning_twice = call = re.compile(rf"\b({names})[\s)]*\(")
        signs = re.compile(rf"{call.pattern}|{_ASM_GOTO.pattern}|\(\s*\{{")
        self._text, self._signs = text, Occurrences(signs, text.code)
        self._jumps = Occurrences(_JUMP, text.code)
        self._needs_labels = bool(_INDIRECT_JUMP.search(text.code))
        self._labels: dict[str, int] = {}
        self._named_by_asm: set[str] = set()
        self._visit(body, None, set())
        self.indirect_targets += (at for n, at in self._labels.items() if n in self._named_by_asm)

    def _visit(self, node: Node, expression: Node | None, leaving: set[int]) -> None:
        """`expression` is the outermost statement expression around, which `leaving` jumps end."""
        may_leave = expression and self._jumps.within(node)
        if not (self._needs_labels or may_leave or self._signs.within(node)):
            return
        if node.kind == CursorKind.STATEMENT_EXPRESSION and not expression:
            expression, leaving = node, set(_JUMPS)
        elif expression and node.kind in leaving:
            target = node.referenced.start if node.kind == CursorKind.GOTO else None
            if target is None or not expression.start < target < expression.end:
                self._note_jump(_JUMPS[node.kind], node, target)
        else:
            self._note(node)
        for child in node.children:
            is_body = child is node.children[0 if node.kind == CursorKind.DO else -1]
            caught = _CAUGHT_BY.get(node.kind, set()) if is_body else set()
            self._visit(child, expression, leaving - caught)

    def _note(self, node: Node) -> None:
        if node.kind == CursorKind.LABEL:
            self._labels[node.name] = node.start
        elif node.kind == CursorKind.LABEL_ADDRESS:
            self.indirect_targets.append(node.children[0].referenced.start)
        elif node.kind == CursorKind.CALL:
            call = self._call_returning_twice.match(self._text.of(node).lstrip("( "))
            if call and node.type == "int":
                self.calls_returning_twice.append(Span(node.start, node.end))
            elif call and call[1] in self._returning_twice:
                self.unmeasured = f"`{call[1]}` returns twice, and its result is no `int`"
        elif node.kind == CursorKind.ASM and _ASM_GOTO.match(self._text.code, node.start):
            self._named_by_asm.update(re.findall(r"\w+", self._text.of(node).rpartition(":")[2]))
            self._note_jump("asm goto", node, None)

    def _note_jump(self, kind: Kind, node: Node, target: int | None) -> None:
        span = Span(node.start, self._text.next_token(node.end) + 1)
        # Clang repeats the `a` of `a ?: b`.
        if all(jump.span != span for jump in self.hidden_jumps):
            self.hidden_jumps.append(Statement(kind, span, span, [], None, [], target))
