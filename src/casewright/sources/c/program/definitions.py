"""Lowers the definition of one function, or the initialiser of one static variable."""

from contextlib import suppress

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.attributes import Trait
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import Expression, Label, Procedure, Variable
from casewright.sources.c.program.nodes import Unsupported
from casewright.sources.c.program.statements import StatementLowering
from casewright.sources.c.program.unordered import in_text_order
from casewright.sources.c.syntax.function_text import FunctionText, NotUnderstood
from casewright.sources.c.syntax.libclang import Node
from casewright.sources.c.syntax.statements import StatementReader


def lower_function(procedure: Procedure, node: Node, names: Declarations) -> Emitter:
    """The emitter that holds the code of a definition or an alias."""
    out, end = Emitter(names, procedure.name, node.start), Label()
    if Trait.WEAK in names.traits[procedure]:
        with out.unlikely(is_portable=True):  # A test file has no other definition.
            _forward(out, procedure, ir.Unknown(out.types.pointer_to(procedure.type)))
            out.emit(ir.Jump(end))
    start = len(out.code)
    try:
        _lower_body(out, procedure, node)
    except (Unsupported, RecursionError) as problem:
        what = (
            str(problem) if isinstance(problem, Unsupported) else "code that is nested too deeply"
        )
        names.expose_names_in(node)
        out.code[start:] = [ir.Unmodelled(what, out.span(node))]
    out.emit(end)
    return out


def _lower_body(out: Emitter, procedure: Procedure, node: Node) -> None:
    if procedure.outline and procedure.outline.unmeasured:
        raise Unsupported(procedure.outline.unmeasured)
    if body := node.body:
        if not procedure.outline:
            _require_whole(node.as_origin(), FunctionText(procedure.text))
        StatementLowering(out, procedure, node).function(body)
    elif isinstance(target := out.names.named(out.names.alias_target(node) or ""), Procedure):
        _forward(out, procedure, out.address_of_named(target))
    else:
        raise Unsupported("a function that is an alias of a variable")


def _require_whole(definition: Node, text: FunctionText) -> None:
    """Errors in system headers are overlooked, and after one clang may have dropped statements."""
    try:
        StatementReader(text, {}, fold=False).block(definition.children[-1])
    except NotUnderstood:
        raise Unsupported("a function of a system header that clang cannot parse") from None


def _forward(out: Emitter, procedure: Procedure, callee: Expression) -> None:
    """Have another function do the work of one."""
    arguments = [out.whole(parameter) for parameter in procedure.parameters]
    result = out.call(callee, arguments, procedure.type.result, ir.NO_SPAN)
    if procedure.result:
        out.store(out.whole(procedure.result), result)


def lower_initialiser(variable: Variable, node: Node, names: Declarations) -> None:
    out = Emitter(names, "", node.start)
    expressions = ExpressionLowering(out, None, _no_statements)
    with suppress(Unsupported, RecursionError):
        expressions.initialise(out.whole(variable), node)
        if all(isinstance(each, ir.Store) for each in out.code):
            variable.initialiser = [*in_text_order(out.code)]
            return
    names.expose_names_in(node)
    forget_initial_value(variable, names)


def forget_initial_value(variable: Variable, names: Declarations) -> None:
    whole = Emitter(names, "", 0).whole(variable)
    variable.initialiser.append(ir.Store(whole, ir.Unknown(variable.type)))


def _no_statements(_: Node) -> Expression:
    raise Unsupported("a statement outside a function")
