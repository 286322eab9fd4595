"""Units of measure, and exact conversion between them."""

from casewright.core.units.quantities import (
    UnitConversion,
    conversion_between,
    split_quantity,
)
from casewright.core.units.registry import is_unit, same_unit

__all__ = [
    "UnitConversion",
    "conversion_between",
    "is_unit",
    "same_unit",
    "split_quantity",
]
