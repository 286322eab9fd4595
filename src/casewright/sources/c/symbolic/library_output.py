"""Models of the functions that print, which change nothing in the unit."""

import re
from functools import partial
from typing import cast

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.library_memory import byte_at, room_at
from casewright.sources.c.symbolic.values import Exposure, Pointer, Value

_STORES_COUNT = re.compile(rb"%[^%diouxXeEgGaAcsp]*n")


def _printed(
    call: LibraryCall, *arguments: Value, stream: int | None = None, format: int | None = None
) -> Value | None:
    """`stream` and `format` are the positions of those arguments, if the function has them."""
    if stream is not None and not _is_standard(call.instruction.arguments[stream]):
        return None  # It may write to the unit's memory, as that of `fmemopen` does.
    if format is not None:
        text = _constant_text(call, cast(Pointer, arguments[format]))
        if text is None or _STORES_COUNT.search(text):
            return None
    call.change_library_state()
    return call.any_result()


def _is_standard(stream: ir.Expression) -> bool:
    while isinstance(stream, ir.Convert):
        stream = stream.operand
    variable = ir.variable_at(stream.address) if isinstance(stream, ir.Load) else None
    return bool(variable and variable.is_library and variable.name in ("stdout", "stderr"))


def _constant_text(call: LibraryCall, pointer: Pointer) -> bytes | None:
    if any(o.exposure is not Exposure.CONSTANT or o.size is None for o in pointer.targets):
        return None
    codes = [byte_at(call, pointer, index) for index in range(room_at(call, pointer))]
    known = [code for code in codes if isinstance(code, int)]
    return bytes(known) if known == codes else None


MODELS = {
    "printf": Model("i:p.*", partial(_printed, format=0)),
    "fprintf": Model("i:pp.*", partial(_printed, stream=0, format=1)),
    "puts": Model("i:p", _printed),
    "putchar": Model("i:i", _printed),
    "perror": Model("v:p", _printed),
    "fputs": Model("i:pp", partial(_printed, stream=1)),
    "fputc": Model("i:ip", partial(_printed, stream=1)),
    "fflush": Model("i:p", partial(_printed, stream=0)),
}
