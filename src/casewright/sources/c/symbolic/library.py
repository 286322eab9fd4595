"""Models of the C library and of compilers' builtins. Each is exact, or allows more than is so."""

import re
from collections.abc import Sequence

from casewright.model.c_types import CType, FloatType, IntegerType, PointerType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic import (
    library_characters,
    library_floats,
    library_integers,
    library_memory,
    library_output,
    library_strings,
)
from casewright.sources.c.symbolic.evaluator import Evaluator
from casewright.sources.c.symbolic.library_call import LibraryCall
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.values import Value

MODELS = {
    **library_characters.MODELS,
    **library_floats.MODELS,
    **library_integers.MODELS,
    **library_memory.MODELS,
    **library_output.MODELS,
    **library_strings.MODELS,
}
_KINDS: dict[type[CType], str] = {IntegerType: "i", FloatType: "f", PointerType: "p", VoidType: "v"}


def library_result(
    evaluator: Evaluator,
    callee: ir.Procedure,
    call: ir.Call,
    arguments: Sequence[Value],
    state: State,
    *,
    is_typical: bool = False,
) -> Value | None:
    """What a library function returns, having changed the state. None if it has no model.

    With `is_typical`, the locale is "C", memory never runs out and `errno` is left alone.
    """
    model = MODELS.get(callee.name) or MODELS.get(callee.name.removeprefix("__builtin_"))
    types = [call.result.type, *(argument.type for argument in call.arguments)]
    result, *kinds = (_KINDS.get(type(each), "x") for each in types)
    if model and callee.is_library and re.fullmatch(model.signature, f"{result}:{''.join(kinds)}"):
        return model.result(LibraryCall(evaluator, call, state, is_typical), *arguments)
    return None
