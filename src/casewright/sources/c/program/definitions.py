"""Lowers the definition of one function, or the initialiser of one static variable."""

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.attributes import Trait
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.expressions import ExpressionLowering
from casewright.sources.c.program.instructions import Expression, Label, Procedure, Variable
from casewright.sources.c.program.nodes import Unsupported
from casewright.sources.c.program.statements import StatementLowering
from casewright.sources.c.syntax.libclang import Node


def lower_function(procedure: Procedure, node: Node, names: Declarations) -> Emitter:
    """The emitter that holds the code of a definition or an alias."""
    out, end = Emitter(names, procedure.name, node.start), Label()
    if Trait.WEAK in names.traits[procedure]:
        with out.unlikely():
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
        StatementLowering(out, procedure, node).function(body)
    elif isinstance(target := out.names.named(out.names.alias_target(node) or ""), Procedure):
        _forward(out, procedure, out.address_of_named(target))
    else:
        raise Unsupported("a function that is an alias of a variable")


def _forward(out: Emitter, procedure: Procedure, callee: Expression) -> None:
    """Have another function do the work of one."""
    arguments = [out.whole(parameter) for parameter in procedure.parameters]
    result = out.call(callee, arguments, procedure.type.result, ir.NO_SPAN)
    if procedure.result:
        out.store(out.whole(procedure.result), result)


def lower_initialiser(variable: Variable, node: Node, names: Declarations) -> None:
    out = Emitter(names, "", node.start)
    expressions = ExpressionLowering(out, None, _no_statements)
    try:
        expressions.initialise(out.whole(variable), node)
    except (Unsupported, RecursionError):
        names.expose_names_in(node)
    else:
        stores = [each for each in out.code if isinstance(each, ir.Store)]
        if len(stores) == len(out.code):
            variable.initialiser = [*stores]
            return
    forget_initial_value(variable, names)


def forget_initial_value(variable: Variable, names: Declarations) -> None:
    whole = Emitter(names, "", 0).whole(variable)
    variable.initialiser.append(ir.Store(whole, ir.Unknown(variable.type)))


def _no_statements(_: Node) -> Expression:
    raise Unsupported("a statement outside a function")
