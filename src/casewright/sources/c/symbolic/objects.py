"""Makes the memory object of each variable and function."""

from collections.abc import Callable

from casewright.model.c_types import ArrayType, has_volatile_part
from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.values import Contents, Exposure, MemoryObject


def object_for(
    scalars: Scalars, declared: Variable | Procedure, initial: Callable[[], Contents]
) -> MemoryObject:
    if isinstance(declared, Procedure):  # A linker may fold functions that have the same code.
        exposure, size, may_coincide = Exposure.CONSTANT, 1, True
    else:
        exposure, size = _exposure_of(declared), declared.type.size
        if _may_be_linker_symbol(declared):
            size = 0
        may_coincide = exposure is Exposure.CONSTANT or declared.storage == "automatic"
    name, address = declared.name, scalars.any_address
    return MemoryObject(name, exposure, size or None, initial, address, declared, may_coincide)


def heap_object(scalars: Scalars, name: str, size: Term | None) -> MemoryObject:
    """Memory that has been allocated. It holds anything."""
    initial, address = scalars.any_contents, scalars.any_address
    return MemoryObject(name, Exposure.EXPOSED, size, initial, address, may_coincide=True)


def _may_be_linker_symbol(variable: Variable) -> bool:
    """Whether it may only mark where some memory starts or ends, whatever its type says."""
    has_length = isinstance(variable.type, ArrayType) and (variable.type.length or 0) > 1
    return variable.address_taken and not variable.is_defined and not has_length


def _exposure_of(variable: Variable) -> Exposure:
    is_constant = variable.type.const and not has_volatile_part(variable.type)
    if is_constant and variable.storage != "automatic":
        return Exposure.CONSTANT
    if variable.storage == "external" or variable.address_taken:
        return Exposure.EXPOSED
    return Exposure.AUTOMATIC if variable.storage == "automatic" else Exposure.STATIC
