"""Which functions get a stub, and which stubs stand for an allocator."""

import re

from casewright.model.c_types import FunctionType, IntegerType, PointerType, VoidType
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.running import library

ALLOCATORS = ("malloc", "calloc", "realloc", "strdup", "strndup")
_ENVIRONMENT = re.compile(r"time|clock(_gettime)?|get(env|timeofday)|rand(om)?")
_CALCULATES = re.compile(
    r"_\w+|(mem|str|wcs|wmem|mb|wc|fe)(?!of|rror)\w+|aligned_alloc|posix_memalign|gmtime(_r)?"
    r"|pthread_(mutex|once)\w*"
)
"""Library functions whose results no stub should make up, besides those that are restorable."""


def needs_stub(procedure: Procedure) -> bool:
    """Whether it has no body, allocates, or depends on what is outside the program."""
    name = procedure.name
    if procedure.body is not None or procedure.never_returns:
        return False
    if not procedure.is_library or name in ALLOCATORS or _ENVIRONMENT.fullmatch(name):
        return True
    is_real = library.is_restorable(name) or _CALCULATES.fullmatch(name)
    return not (is_real or procedure.type.is_variadic)


def allocator_like(name: str, type: FunctionType) -> str | None:
    """The library's function of allocation for which a stub may stand in."""
    if name in ALLOCATORS:
        return name
    if not (isinstance(type.result, PointerType) and isinstance(type.result.target, VoidType)):
        return None
    if not re.search(r"(?i)alloc|new", name):
        return None
    match type.parameters:
        case [IntegerType()]:
            return "malloc"
        case [IntegerType(), IntegerType()] if "calloc" in name.lower():
            return "calloc"
        case [PointerType(target=VoidType()), IntegerType()] if "realloc" in name.lower():
            return "realloc"
    return None
