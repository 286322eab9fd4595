"""The declared variables, constants and typedefs, and the reading of `--var`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal
from casewright.core.expressions import (
    Compare,
    Const,
    Expr,
    Relation,
    Var,
    conditions_in,
    conjunction,
    disjunction,
    names_in,
    walk,
    walk_into_calls,
)
from casewright.core.machine.access_paths import without_indices
from casewright.core.machine.c_parser import Scope, literal
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.numbers import MachineInteger, MachineType
from casewright.core.syntax.declarations import declared_type
from casewright.core.syntax.declarators import Declarator, parse_declarators
from casewright.core.syntax.tokens import UNIT, normal_name
from casewright.core.types import Boolean, Number, Type, values_named
from casewright.core.units import is_unit, same_unit
from casewright.core.values import Numeric, show_value
from casewright.formats.tables.columns import unit_in, without_unit
from casewright.sources.requirements.constants import ConstantDefinition, Constants

Ranges = Sequence[tuple[Numeric | None, Numeric | None]]
_WITH_UNIT = re.compile(
    r"(?P<numbers>\s*(?:[a-z]\w*\s+(?=[-+0-9]))?(?!0[xXbB])(?:[-+±0-9.,/\s]|(?<=[0-9])[eE](?=[-+0-9])"
    r"|to\b|step\b)*+)(?P<unit>%|(?:[^\W\d_]|°)\S*)\s*"
)
_TYPE_NAME = r"(?i:(?:l?real|float|single|double|u?[sdl]?int|[dl]?word|byte|[usf](?=[0-9]))\w*)"
_TYPE_WITH_UNIT = re.compile(
    rf"(?P<type>\s*(?:{_TYPE_NAME}|[^{{}}]*\.\.\s*[-+0-9.]*[0-9](?: step [0-9.]+)?)) +"
    rf"(?:\[(?P<bracketed>[^\[\]]+)\]|(?!const|step)(?P<unit>(?:(?:0\.[0-9]+|10*) ?)?{UNIT}))\s*"
)
"""A type or range, and a unit that may be a multiple such as `0.1V`."""
_REPEATED_UNIT = re.compile(rf"(?<=[0-9]) ?({UNIT})(?=(?:\s|\.\.|[-–~]).*[0-9] ?\1\s*$)")
"""The first unit in `0 km/h..250 km/h`."""
_C_SUFFIX = re.compile(r"(?i)[0-9.](?:[ul]+|f)\s*$")


class DeclaredVariables:
    """The types, units and directions of the names that have been declared so far."""

    def __init__(self, dialect: Dialect, log: Log) -> None:
        self.dialect = dialect
        self.types: dict[str, Type] = {}
        self.flags: set[str] = set()
        """Names, case-folded, of the truth values."""
        self.units: dict[str, str] = {}
        """Of variables and constants."""
        self.outputs: set[str] = set()
        """The names that are listed as outputs and nothing else, which no test can set."""
        self.assignable: set[str] = set()
        """Those, and the names that are listed as both inputs and outputs."""
        self.inputs: set[str] = set()
        """The names that are listed as inputs and nothing else."""
        self.limits: dict[str, Expr] = {}
        """What holds of each variable whose type has values that it never takes."""
        self.readings: dict[str, str] = {}
        """A note on each variable whose row could also mean that it has more values."""
        self.lengths: dict[str, int] = {}
        """The length of each array. Those in an array `m` are named `m[]`."""
        self.typedefs: dict[str, Type] = {}
        self.definitions: dict[str, ConstantDefinition] = {}
        self.constants: dict[str, Const] = {}
        """The values of the `definitions`, once `read_options` has run."""
        self._elements: dict[str, Type] = {}
        """The types of `buf[]` and `*p`, which are variables once a predicate has them."""
        self.scope = Scope(dialect.target, self.types, elements=self._elements)
        """What a parser of C or Structured Text needs to know of the names."""
        self.broken: set[str] = set()
        """Names, case-folded, whose declarations could not be read."""
        self.usable = True
        """False if a declaration could not be read, and nobody can tell whose it was."""
        self.from_table = False
        self._arrays: list[Declarator] = []
        self._log = log

    def declare(self, name: str, declared: Type, ranges: Ranges = ()) -> None:
        """Makes `name` a variable, whose values lie in one of the `ranges` if it has any."""
        self._forget(name)
        self.types[name] = declared
        self.flags |= {name.casefold()} if declared == Boolean() else set()
        if ranges:
            self.limits[name] = disjunction(*(_within(Var(name), *span) for span in ranges))

    def define(self, name: str, definition: ConstantDefinition) -> None:
        self._forget(name)
        self.definitions[name] = definition

    def declare_array(self, array: Declarator, element: Type) -> None:
        self._elements[without_indices(array.name) + "[]" * len(array.lengths)] = element
        self._arrays.append(array)

    def declare_elements(self, predicates: Iterable[Expr]) -> None:
        """Gives each element of a declared array that the predicates read its type and unit."""
        for node in walk_into_calls(*predicates) if self._elements else ():
            is_new = isinstance(node, Var) and node.name not in self.types and "[]" not in node.name
            if isinstance(node, Var) and is_new:
                key = without_indices(node.name)
                if self.dialect.syntax == "st" and key not in self._elements:
                    key = next((k for k in self._elements if k.lower() == key.lower()), key)
                if element := self._elements.get(key):
                    self.declare(node.name, element)
                if unit := self.units.get(key.rstrip("[]")):
                    self.units.setdefault(node.name, unit)

    def notes_on_values(self, *predicates: Expr) -> list[str]:
        """A note that gives the values of the constants and named numbers in the predicates."""
        if not any(isinstance(node, Const) and node.name for node in walk(*predicates)):
            return []
        owners: dict[str, dict[str, str]] = {}
        for condition in (part for expr in predicates for part in conditions_in(expr)):
            for node in walk(condition):
                if (
                    isinstance(node, Const)
                    and node.name
                    and (owner := self._owner(node, condition))
                ):
                    value = f"{show_value(node.value)} {self.units.get(node.name, '')}".rstrip()
                    owners.setdefault(node.name, {}).setdefault(value, owner)
        equations = ", ".join(
            f"`{name} = {value}`" + f" for `{owner}`" * (len(values) > 1)
            for name, values in owners.items()
            for value, owner in values.items()
        )
        return [f"Constants: {equations}"] if owners else []

    def _owner(self, named: Const, condition: Expr) -> str | None:
        """The constant of this name, or else the number in the condition that has such a value."""
        if named.name in self.constants:
            return named.name
        word = (named.name or "").strip('"')
        numbers = ((name, self.types.get(name)) for name in names_in(condition))
        return next(
            (n for n, t in numbers if isinstance(t, Number) and values_named(word, t)), None
        )

    def _forget(self, name: str) -> None:
        for declarations in (self.types, self.limits, self.readings, self.definitions):
            declarations.pop(name, None)
        self.flags.discard(name.casefold())

    @contextmanager
    def _catching(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._log.add(error.diagnostic)
            self.usable = False

    def _declarators(self, options: Sequence[str]) -> Iterator[Declarator]:
        for number, text in enumerate(options, 1):
            with self._catching():
                yield from parse_declarators(SourceText(text, Place("--var", number)))

    def read_typedefs(self, options: Sequence[str]) -> None:
        """Reads the typedefs among `--var`, in any order. Tables can then use them."""
        pending = {one.name: one for one in self._declarators(options) if one.kind == "typedef"}
        while pending:
            ready = (
                one for one in pending.values() if pending.keys().isdisjoint(_named_types(one))
            )
            typedef = pending.pop(next(ready, next(iter(pending.values()))).name)
            with self._catching():
                if typedef.lengths:
                    hint = "declare each array, as in 'buf: uint8_t[8]'"
                    place = typedef.type.place if typedef.type else Place("--var")
                    raise refusal("unsupported", "a typedef of an array is not read", place, hint)
                self.typedefs[typedef.name] = declared_type(typedef, self.dialect, self.typedefs)

    def read_options(self, options: Sequence[str]) -> None:
        """Reads each `--var`, which overrides a table, and then evaluates all constants."""
        for declarator in self._declarators(options):
            with self._catching():
                if declarator.kind != "typedef":
                    self._read_declarator(declarator)
        machines = {name: _machine(declared) for name, declared in self.typedefs.items()}
        scope = replace(self.scope, typedefs={n: kind for n, kind in machines.items() if kind})
        truths = {name for name, declared in self.typedefs.items() if declared == Boolean()}
        scope = replace(scope, truth_types=truths)
        constants = Constants(self.dialect, scope, self.units)
        constants.define(self.definitions, self._fail)
        self.constants, self.scope = constants.values, constants.scope
        self.flags |= {n.casefold() for n, c in self.constants.items() if isinstance(c.value, bool)}
        for array in self._arrays:
            with self._catching():
                constants.literals.update(self._measure(array))

    def _read_declarator(self, one: Declarator) -> None:
        (type, type_unit), (value, unit) = (
            split_unit(s) if s else (None, "") for s in (one.type, one.value)
        )
        declared = (
            declared_type(replace(one, type=type), self.dialect, self.typedefs) if type else None
        )
        name, name_unit = _name_and_unit(one.name)
        one, unit = replace(one, name=name), unit or type_unit or name_unit
        if name_unit and not same_unit(name_unit, unit):
            message = f"'{name}' is given in both {name_unit} and {unit}"
            raise refusal("unit", message, Place("--var"), "give it one unit")
        self.broken.discard(name.casefold())
        if unit:
            self.units[name] = unit
        if value and one.kind != "variable" and not one.lengths:
            is_macro = one.kind == "macro"
            self.define(one.name, ConstantDefinition(value, declared, one.is_c, is_macro))
            return
        if value:
            message = (
                f"'{one.name}' is taken for a variable, and this for the value that it starts with"
            )
            self._log.warn(
                "guess", message, value.place, "for a constant, write 'NAME: type = value'"
            )
        if declared and one.lengths:
            self.declare_array(one, declared)
        elif declared:
            self.declare(one.name, declared)
        if one.pointers == 1 and not one.lengths:
            self._declare_pointee(one)

    def _declare_pointee(self, pointer: Declarator) -> None:
        try:
            pointee = declared_type(replace(pointer, pointers=0), self.dialect, self.typedefs)
        except InputError:  # Such as `void`, or a structure.
            return
        self._elements |= dict.fromkeys((f"*{pointer.name}", f"{pointer.name}[]"), pointee)

    def _fail(self, name: str, error: InputError) -> None:
        self._log.add(error.diagnostic)
        if self.definitions[name].value.place.file == "--var":
            self.usable = False
        else:
            self.broken.add(name.casefold())

    def _measure(self, array: Declarator) -> dict[str, Expr]:
        """Notes the array's lengths, and returns what `sizeof` gives for it and for an element."""
        name = without_indices(array.name)
        for depth, text in enumerate(array.lengths):
            if not text:
                continue
            number = re.fullmatch(r"([1-9][0-9]{0,18})[uUlL]*", text)
            length = int(number[1]) if number else self.constants.get(text, Const(0)).value
            if not isinstance(length, int) or length < 1:
                message = f"the length of '{array.name}' is not a number or a declared constant"
                raise refusal("declaration", message, array.type.place if array.type else Place())
            self.lengths[name + "[]" * depth] = length
        kind = _machine(self._elements.get(f"{name}[]"))
        if not (kind and name in self.lengths):
            return {}
        size_t, size = MachineInteger(self.dialect.target.size_bits, signed=False), kind.bits // 8
        sizes = {f"sizeof({name})": size * self.lengths[name], f"sizeof({name}[0])": size}
        return {text: literal(count, size_t, text) for text, count in sizes.items()}


def split_unit(source: SourceText) -> tuple[SourceText, str]:
    """A number or range without the unit that follows it, and that unit, or "" if it has none."""
    text = _REPEATED_UNIT.sub("", source.text) if len(source.text) < 200 else source.text
    typed = _TYPE_WITH_UNIT.fullmatch(text)
    if typed and (typed["bracketed"] or is_unit(normal_name(typed["unit"]))):
        return replace(source, text=typed["type"]), normal_name(typed["bracketed"] or typed["unit"])
    match = None if _C_SUFFIX.search(text) else _WITH_UNIT.fullmatch(text)
    if (
        match
        and match["numbers"].rstrip()[-1:].isdigit()
        and is_unit(unit := normal_name(match["unit"]))
    ):
        return replace(source, text=match["numbers"].rstrip()), unit
    return source, ""


def _name_and_unit(text: str) -> tuple[str, str]:
    """The parts of `v [km/h]`. With no space before it, a word in brackets is an index."""
    name, unit = without_unit(text), unit_in(text)
    is_apart = text.removeprefix(name).startswith(" ")
    return (
        (name, unit)
        if unit and (is_apart or (is_unit(unit) and not unit.isalnum()))
        else (text, "")
    )


def _machine(declared: Type | None) -> MachineType | None:
    return declared.machine if isinstance(declared, Number) else None


def _named_types(typedef: Declarator) -> set[str]:
    """The words of a typedef's type that could name another typedef."""
    text = typedef.type.text if typedef.type and not typedef.pointers else ""
    return set() if "{" in text else set(text.split())


def _within(variable: Var, low: Numeric | None, high: Numeric | None) -> Expr:
    ends: dict[Relation, Numeric | None] = {"=": low} if low == high else {">=": low, "<=": high}
    bounded = ((relation, end) for relation, end in ends.items() if end is not None)
    return conjunction(*(Compare(relation, variable, Const(end)) for relation, end in bounded))
