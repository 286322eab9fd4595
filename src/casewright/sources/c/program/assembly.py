"""Lowers inline assembly. It may do anything, but its operands are evaluated as any others are."""

import re
from functools import partial

from casewright.model.c_types import FunctionType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import Expression
from casewright.sources.c.program.nodes import expressions_in, operator_of, without_parentheses
from casewright.sources.c.program.places import LVALUES
from casewright.sources.c.syntax.libclang import CursorKind, Node

_GOTO = re.compile(r"[\w\s]*\bgoto\b")
_TEMPLATE = re.compile(r'[\w\s]*\(((?:\s*"[^"]*")+)\s*[:)]')
_INERT = re.compile(
    r"(?i)|nop|pause|yield|wf[ie]|sev|cpsi[de]\s+[aif]+|(dsb|dmb|isb)(\s+#?\w+)?|cli|sei|sti|wdr"
    r"|[de]i(nt)?|wrteei\s+[01]|(lw|[im])?sync|eieio|[lms]fence|fence(\.i|\s+[iorw]+\s*,\s*[iorw]+)?"
    r"|csr[cs]i?\s+mstatus\s*,\s*(0x)?8|msr\s+daif(set|clr)\s*,\s*#\w+"
)
"""The instructions of common processors that change no data."""
_REGISTER_OUTPUT = re.compile(r'"[=+]&?[rlhqabcdSD]"\s*\(\s*$')


def lower_assembly(out: Emitter, expressions: ExpressionLowering, statement: Node) -> list[str]:
    """Emit a statement, and return the names of the labels to which it can jump."""

    def operand(node: Node) -> Expression:
        if not _is_lvalue(without_parentheses(node), out):
            return expressions.value(node)
        place = expressions.places.place(node)
        if variable := ir.variable_at(place.address):
            variable.is_assigned = True
        if _REGISTER_OUTPUT.search(out.text.text, statement.start, node.start):
            return place
        return out.address_of(place, place.address.type)

    if values := out.unordered(*(partial(operand, node) for node in expressions_in(statement))):
        with out.unlikely():  # What they point to escapes, as it would to an unknown function.
            type = FunctionType(result=VoidType(), parameters=(), has_prototype=False)
            out.call(ir.Unknown(out.types.pointer_to(type)), values, type.result, ir.NO_SPAN)
    code = out.text.of(statement)
    is_inert = not values and not _GOTO.match(code) and _is_inert(statement, out)
    out.emit(ir.Unmodelled("inline assembly", out.span(statement), is_inert))
    return re.findall(r"\w+", code.rpartition(":")[2]) if _GOTO.match(code) else []


def _is_inert(statement: Node, out: Emitter) -> bool:
    if not (template := _TEMPLATE.match(out.text.text, statement.start, statement.end)):
        return False
    text = "".join(template[1].split('"')[1::2]).replace("\\t", " ")
    return all(_INERT.fullmatch(line.strip()) for line in re.split(r"\\n|;", text))


def _is_lvalue(node: Node, out: Emitter) -> bool:
    if node.kind == CursorKind.NAME:
        return node.referenced.kind != CursorKind.ENUM_CONSTANT
    return node.kind in LVALUES or operator_of(node, out.text) == "*"
