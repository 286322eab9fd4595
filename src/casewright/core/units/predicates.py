"""Converts the quantities and variables of a predicate, so that each comparison has one unit."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product

from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import (
    Apply,
    Const,
    Expr,
    Gate,
    Not,
    names_in,
    rewritten,
    walk,
)
from casewright.core.machine.st_types import unit_of_time
from casewright.core.types import Number, Type
from casewright.core.units.adoption import may_have_unit, unit_of, words_in
from casewright.core.units.conditions import ConditionConverter
from casewright.core.units.registry import Unit, is_unit, opaque_unit, readings, same_unit


class UnitConverter:
    """Converts the predicates of one requirement, and notes what it has converted."""

    def __init__(self, units: Mapping[str, str], types: Mapping[str, Type]) -> None:
        self._units, self._types = units, types
        self._assumed: dict[frozenset[str], str] = {}
        """The unit that a calculation on these variables, which have none, is taken to have."""
        self._notes: dict[str, frozenset[str]] = {}

    def unit_of(self, name: str) -> str:
        """The unit of a variable. Only a number has one, whatever its row says."""
        declared = self._types[name]
        return unit_of_time(declared) or self._units.get(name, "") * may_have_unit(declared)

    def notes_on(self, names: Sequence[str]) -> list[str]:
        """A sentence on each conversion in a condition on these variables."""
        return [note for note, about in self._notes.items() if about <= {*names}]

    def convert(self, predicate: Expr, source: SourceText, *, is_code: bool = False) -> Expr:
        """The untyped predicate with no units left in it. Raises `InputError`.

        Code means what its language says, so there a variable in another unit is refused.
        """
        if not (self._units or any(isinstance(n, Const) and n.unit for n in walk(predicate))):
            return predicate
        return rewritten(
            predicate,
            lambda node: (
                None if isinstance(node, Gate | Not) else self._condition(node, source, is_code)
            ),
        )

    def _condition(self, condition: Expr, source: SourceText, is_code: bool) -> Expr:
        nodes = [*walk(condition)]
        quantities = [node for node in nodes if isinstance(node, Const) and node.unit]
        spellings = dict.fromkeys(unit for node in nodes if (unit := unit_of(node, self._units)))
        if is_code and any(unit_of_time(self._types.get(n, Number())) for n in names_in(condition)):
            return condition  # The language has its own rules for its types of time.
        if not quantities and len(spellings) < 2:
            return condition
        for quantity in quantities:
            self._require_unit(quantity, names_in(condition), source)
        errors = []
        # A constant is taken to have a unit of its own only if no reading of the others fits.
        for is_lenient, meanings in product((False, True), [*_meanings([*spellings], nodes)]):
            walker = ConditionConverter(
                source, self._units, meanings, self._assumed, is_lenient=is_lenient, is_code=is_code
            )
            try:
                converted = walker.measure(condition).expr
            except InputError as error:
                errors.append(error)
                continue
            self._assumed = walker.assumed
            self._notes |= dict.fromkeys(walker.notes, frozenset(names_in(condition)))
            return converted
        raise next((error for error in errors if error.diagnostic.code != "unit"), errors[0])

    def _require_unit(self, quantity: Const, names: Sequence[str], source: SourceText) -> None:
        """Refuses a word after a number that may be something else, as in `2 x`."""
        text, span = quantity.unit, quantity.span
        own = [self._units[name] for name in names if name in self._units]
        if not (is_unit(text) or any(same_unit(text, unit) for unit in own)):
            hint = "write '*' to multiply, or 'and' to join conditions; or declare it as a unit"
            raise source.error(span, "unit", f"'{text}' is not a known unit", hint)
        # In `rpm > 3000 rpm` and `gap > 2 m`, a variable in that unit shows what is meant.
        words = [] if own or names == [text] else words_in(text)
        if word := next((word for word in words if word in self._types), None):
            message = f"'{word}' could be a unit here, or the variable"
            hint = "write '*' or '/' between spaces to calculate; or declare the variables' units"
            raise source.error(span, "ambiguous", message, hint)
        if len(names) == 1 and not may_have_unit(self._types.get(names[0])):
            raise source.error(span, "unit", f"'{names[0]}' is not a number, and has no unit")


def _meanings(spellings: list[str], nodes: Sequence[Expr]) -> Iterator[dict[str, Unit]]:
    """Each way to read the units of a condition. One spelling alone seldom needs a meaning."""
    multiplies = any(isinstance(node, Apply) and node.name in ("*", "/") for node in nodes)
    if spellings == ["%"]:
        yield {"%": Unit("%", {}, Fraction(1, 100))}
    elif len(spellings) == 1 and not multiplies:
        yield {spellings[0]: opaque_unit(spellings[0])}
    else:
        for units in product(*(readings(text, spellings) for text in spellings)):
            yield dict(zip(spellings, units, strict=True))
