"""Replaces the names of constants, and those from value tables, by what they stand for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import (
    Compare,
    Const,
    Expr,
    Member,
    Var,
    children,
    names_in,
    with_children,
)
from casewright.core.types import (
    Boolean,
    Enumeration,
    NamedValue,
    Number,
    Type,
    named_values,
    values_named,
)
from casewright.core.values import Value, listed


class ValueNames:
    """The names that stand for values, where no variable has them."""

    def __init__(self, types: Mapping[str, Type], constants: Mapping[str, Const]) -> None:
        self._types, self._constants = types, constants
        self._meanings: defaultdict[Value, set[NamedValue | None]] = defaultdict(set)
        """What each name stands for in any variable. None is a value that has no number."""
        self._has_tables = any(map(named_values, types.values()))
        for declared in types.values():
            for entry in named_values(declared):
                self._meanings[entry.name].add(entry)
            if isinstance(declared, Enumeration) and not declared.codes:
                for value in declared.values:
                    self._meanings[value].add(None)

    def resolve(self, expr: Expr, source: SourceText, *, is_global: bool = False) -> Expr:
        """`expr` with values in place of their names. Raises `InputError`.

        A name from a value table counts in a condition on its variable. If names are global, as
        the enumerators of C are, it counts anywhere, provided that it has one meaning.
        """

        def resolved(node: Expr, subjects: list[str], *, is_equated: bool) -> Expr:
            if isinstance(node, Var):
                if node.name in self._types:
                    return node
                if node.name in self._constants:
                    return self._constant(node, subjects, source)
                return self._value(node, node.name, subjects, source, is_equated, is_global)
            if isinstance(node, Const):
                if not isinstance(node.value, str):
                    return node
                return self._value(node, node.value, subjects, source, is_equated, is_global)
            if isinstance(node, (Compare, Member)):
                subjects = [name for name in names_in(node) if name in self._types]
            sides = children(node)
            is_equality = isinstance(node, Compare) and node.relation in ("=", "!=")
            first = sides[:2] if is_equality else sides[:1] if isinstance(node, Member) else ()
            equates = any(isinstance(side, Var) and side.name in self._types for side in first)
            return with_children(node, [resolved(c, subjects, is_equated=equates) for c in sides])

        has_names = self._constants or self._has_tables
        return resolved(expr, [], is_equated=False) if has_names else expr

    def _constant(self, name: Var, subjects: Iterable[str], source: SourceText) -> Const:
        constant = self._constants[name.name]
        for subject in subjects:
            declared = self._types[subject]
            meant: list[Value] = [e.low for e in named_values(declared) if e.name == name.name]
            if isinstance(declared, Enumeration) and name.name in declared.values:
                meant.append(name.name)
            if meant and constant.value not in meant:
                message = f"'{name.name}' is a constant, and also a value of {subject}"
                hint = f'write "{name.name}" for the value, or rename the constant'
                raise source.error(name.span, "ambiguous", message, hint)
        return replace(constant, span=name.span)

    def _value(
        self,
        node: Expr,
        word: str,
        subjects: list[str],
        source: SourceText,
        is_equated: bool,
        is_global: bool,
    ) -> Expr:
        owners = {
            name: found for name in subjects if (found := values_named(word, self._types[name]))
        }
        meanings = {(entry.low, entry.high) for entries in owners.values() for entry in entries}
        kinds = {type(self._types[name]) for name in owners}
        if is_equated and kinds == {Enumeration}:  # The type checker compares these by name.
            return node
        if not owners and isinstance(node, Var) and word in self._meanings:
            self._refuse_value_of_another(node, subjects, source, is_global=is_global)
        if not owners:
            only = self._meanings.get(word, set()) if is_global and isinstance(node, Var) else set()
            meanings = set() if None in only else {(e.low, e.high) for e in only if e}
            if len(meanings) != 1:
                return node
        low, high = meanings.pop()
        if meanings or low != high:
            message = f"'{word}' stands for several values of {listed([*owners]) or 'a variable'}"
            raise source.error(node.span, "ambiguous", message, "write the numbers instead")
        name = word if word.isidentifier() else f'"{word}"'
        return Const(bool(low) if kinds == {Boolean} else low, name=name, span=node.span)

    def _refuse_value_of_another(
        self, word: Var, subjects: list[str], source: SourceText, *, is_global: bool
    ) -> None:
        """Refuses `temp = Error`, where `temp` has a value table, but only another has `Error`."""
        types = self._types
        tabled = [n for n in subjects if isinstance(types[n], Number) and named_values(types[n])]
        others = [name for name in types if values_named(word.name, types[name])] if tabled else []
        is_enumerator = is_global and any(isinstance(types[name], Enumeration) for name in others)
        if tabled and others and not is_enumerator:
            message = f"'{word.name}' is a value of {others[0]}, but not of {listed(tabled)}"
            hint = "add it to the value table; or if it is a variable or a constant, declare it"
            raise source.error(word.span, "unknown-name", message, hint)
