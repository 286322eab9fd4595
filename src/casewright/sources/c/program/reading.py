"""Reads a preprocessed translation unit into a `Program`."""

from collections.abc import Callable, Mapping, Sequence

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.emitter import Emitter, Unsupported
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import DataModel, Procedure, Program, Variable
from casewright.sources.c.program.statements import StatementLowering
from casewright.sources.c.syntax import libclang, tree
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import CursorKind, Node
from casewright.sources.c.syntax.line_markers import markers_of
from casewright.sources.c.syntax.translation_unit import parsed_unit

_DATA_MODEL = b"""
int int_size = sizeof(int), pointer_size = sizeof(void *);
int is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
"""


def read_program(
    text: str,
    arguments: Sequence[str],
    is_measured: Callable[[str], bool],
    *,
    keywords: Sequence[str] = (),
    signed_wraps: bool = False,
) -> tuple[Program, dict[int, tree.Function]]:
    """The program, and what `read_functions` gives for the same arguments."""
    markers, code = markers_of(text), FunctionText(text)
    data_model = _data_model(arguments)._replace(signed_wraps=signed_wraps)
    with parsed_unit(text, arguments, is_measured, keywords=keywords) as (unit, outlines):
        names = Declarations(unit, data_model, lambda at: is_measured(markers.file_at(max(at, 0))))
        names.add_users_definitions()
        for declared, node in names.to_lower:  # It grows on the way.
            if isinstance(declared, Procedure):
                _lower_function(declared, node, names, code, outlines)
            else:
                _lower_initialiser(declared, node, names, code)
    return names.program, outlines


def _data_model(arguments: Sequence[str]) -> DataModel:
    with libclang.parsed(_DATA_MODEL, ("-xc", *arguments)) as (unit, _):
        variables = unit.children_of_kind(CursorKind.VARIABLE)
        int_size, pointer_size, is_big_endian = (each.folded() or 0 for each in variables)
    return DataModel(int_size, pointer_size, bool(is_big_endian))


def _lower_function(
    procedure: Procedure,
    node: Node,
    names: Declarations,
    code: FunctionText,
    outlines: Mapping[int, tree.Function],
) -> None:
    procedure.text = code.text[node.start : node.end]
    outline = procedure.outline = outlines.get(node.start)
    out = Emitter(names, code, procedure.name, node.start)
    try:
        if outline and outline.unmeasured:
            raise Unsupported(outline.unmeasured)
        if outline and outline.calls_returning_twice:
            raise Unsupported("a function that returns twice")
        [body] = node.children_of_kind(CursorKind.COMPOUND)
        procedure.body = StatementLowering(out, procedure).body(body)
    except Unsupported as problem:
        out.code = []
        ExpressionLowering(out, None, _no_statement).unmodelled(node, str(problem))
        procedure.body = out.code


def _lower_initialiser(
    variable: Variable, node: Node, names: Declarations, code: FunctionText
) -> None:
    out = Emitter(names, code, "", node.start)
    expressions = ExpressionLowering(out, None, _no_statement)
    try:
        expressions.initialise(out.whole(variable), node)
    except Unsupported as problem:
        expressions.unmodelled(node, str(problem))
    is_known = not any(isinstance(each, ir.Unmodelled | ir.Call) for each in out.code)
    unknown = ir.Store(out.whole(variable), ir.Unknown(variable.type))
    variable.initialiser = out.code if is_known else [unknown]


def _no_statement(_: Node) -> None:
    raise Unsupported("a statement outside a function")
