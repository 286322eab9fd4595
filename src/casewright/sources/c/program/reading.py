"""Reads a preprocessed translation unit into a `Program`."""

from collections.abc import Callable, Mapping, Sequence

from casewright.sources.c.program.attributes import Trait
from casewright.sources.c.program.declarations import Declarations
from casewright.sources.c.program.definitions import (
    forget_initial_value,
    lower_function,
    lower_initialiser,
)
from casewright.sources.c.program.effects import EffectAnalysis
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import DataModel, Procedure, Program
from casewright.sources.c.program.interrupts import with_volatile_reads
from casewright.sources.c.program.loops import with_loops
from casewright.sources.c.program.ordering import Ordering
from casewright.sources.c.program.target import Compiler
from casewright.sources.c.program.unordered import in_text_order
from casewright.sources.c.syntax import tree
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.line_markers import markers_of
from casewright.sources.c.syntax.translation_unit import parsed_unit


def read_program(
    text: str,
    arguments: Sequence[str],
    is_measured: Callable[[str], bool],
    data_model: DataModel,
    *,
    keywords: Sequence[str] = (),
    compiler: Compiler | None = None,
) -> tuple[Program, dict[int, tree.Function]]:
    """The program, and what `read_functions` gives for the same arguments.

    Nothing can be proved of it unless a `compiler` confirms its layouts.
    """
    markers = markers_of(text)

    def is_users(offset: int) -> bool:
        return offset >= 0 and is_measured(markers.file_at(offset))

    with parsed_unit(text, arguments, is_measured, keywords=keywords) as (unit, outlines):
        names = Declarations(unit, FunctionText(text), data_model, is_users, keywords)
        names.add_users_definitions()
        _give_bodies(_lowered(names, outlines), names)
        names.program.doubt = (
            names.checks.doubt(compiler) if compiler else "no compiler has checked it"
        )
    return names.program, outlines


def _lowered(
    names: Declarations, outlines: Mapping[int, tree.Function]
) -> dict[Procedure, Emitter]:
    """Lower each definition that the user's code needs."""
    functions = {}
    for declared, node in names.to_lower:  # It grows on the way.
        if isinstance(declared, Procedure):
            declared.text = names.text.text[node.start : node.end]
            declared.outline = outlines.get(node.start) if node.body else None
            functions[declared] = lower_function(declared, node, names)
        else:
            lower_initialiser(declared, node, names)
    for variable in names.program.variables:
        if names.traits[variable] & (Trait.WEAK | Trait.PLACED):
            forget_initial_value(variable, names)
    return functions


def _give_bodies(functions: Mapping[Procedure, Emitter], names: Declarations) -> None:
    """Finish the code of each function, which needs the effects of all the others."""
    traits = {d: traits for d, traits in names.traits.items() if isinstance(d, Procedure)}
    pure = {p for p in traits if Trait.PURE in traits[p] and p.is_library and p not in functions}
    bodies = {procedure: [*in_text_order(out.code)] for procedure, out in functions.items()}
    analysis, in_tests = EffectAnalysis(bodies, pure), EffectAnalysis(bodies, pure, has_stubs=True)
    handlers = [procedure for procedure in functions if Trait.INTERRUPT in traits[procedure]]
    for procedure, out in functions.items():
        code = Ordering(out, analysis, in_tests, procedure.text).ordered(out.code)
        others = (analysis.of_call(each) for each in handlers if each is not procedure)
        if changing := {variable for each in others for variable in each.writes.variables}:
            code = with_volatile_reads(code, changing)
        procedure.body = with_loops(code)
