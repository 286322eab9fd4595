"""The types that Structured Text gives away for names that are not declared."""

import re
from collections.abc import Iterator, Mapping, Sequence

from casewright.core.expressions import Apply, Compare, Conditional, Expr, Var, names_in, walk
from casewright.core.machine.numbers import Conversion
from casewright.core.machine.st_functions import TypeConversion
from casewright.core.machine.st_types import NUMBER_TYPES, Time, values_of
from casewright.core.types import POINTER, Number, Type

_ADDRESS = re.compile(r"(?i)%[IQM]([BWDL])[0-9.]+")
_SIZES = {"B": "BYTE", "W": "WORD", "D": "DWORD", "L": "LWORD"}


def implied_types(predicates: Sequence[Expr], declared: Mapping[str, Type]) -> dict[str, Type]:
    """The type of each `%IW4`, `p` of `p^`, `x` of `REAL_TO_INT(x)` and `t` of `t > T#5s`."""
    names, implied = names_in(*predicates), dict[str, Type]()
    for name in names:
        if address := _ADDRESS.fullmatch(name):
            implied[name] = values_of(NUMBER_TYPES[_SIZES[address[1].upper()]])
        elif any(other.casefold().startswith(f"{name}^".casefold()) for other in names):
            implied[name] = POINTER
    for node in walk(*predicates):
        match node:
            case Apply("convert", (Var(name),), TypeConversion(source=source)) if source:
                implied[name] = values_of(source)
    for comparison in (node for node in walk(*predicates) if isinstance(node, Compare)):
        terms, known = (
            [*_terms(comparison.left), *_terms(comparison.right)],
            {**implied, **declared},
        )
        kinds = {kind for term in terms if (kind := _time_type(term, known))}
        time = kinds.pop() if len(kinds) == 1 else None
        if time and (time.measures == "duration" or len(terms) == 2):
            open_names = (term.name for term in terms if isinstance(term, Var))
            implied = dict.fromkeys(open_names, values_of(time)) | implied
    return {name: type_ for name, type_ in implied.items() if name not in declared}


def _terms(expr: Expr) -> Iterator[Expr]:
    """The parts of a sum or a selection, which have its type if that is a duration."""
    match expr:
        case Apply("+" | "-" | "min" | "max", parts):
            yield from (term for part in parts for term in _terms(part))
        case Conditional(_, then, otherwise):
            yield from (*_terms(then), *_terms(otherwise))
        case _:
            yield expr


def _time_type(term: Expr, types: Mapping[str, Type]) -> Time | None:
    match term:
        case Var(name) if isinstance(declared := types.get(name), Number):
            return declared.machine if isinstance(declared.machine, Time) else None
        case Apply(
            "convert", _, Conversion(Time() as kind) | TypeConversion(target=Time() as kind)
        ):
            return kind
    return None
