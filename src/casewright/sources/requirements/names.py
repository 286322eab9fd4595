"""Finds what the names in requirements stand for, from declarations, use and tests."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path

from casewright.core.diagnostics import Diagnostic, InputError, Log
from casewright.core.expressions import Expr, Var, names_in, walk_into_calls
from casewright.core.machine.c_inference import as_standard
from casewright.core.machine.languages import LANGUAGES
from casewright.core.typecheck.checker import Declarations
from casewright.core.typecheck.inference import TRUTH_WORDS, infer
from casewright.core.types import ANY_NUMBER, Enumeration, Number, Type, named_values
from casewright.core.units.adoption import adopted_units, units_of_times
from casewright.formats.tables import Table
from casewright.sources.requirements.actions import Unit, unit_of
from casewright.sources.requirements.assignments import sides_of
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.output_types import infer_outputs, is_plain
from casewright.sources.requirements.parsed import Predicate, Requirement


class RequirementNames:
    """Spells the names of requirements as declared, and infers the types and units of the rest."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        shared: Sequence[Predicate],
        declared: DeclaredVariables,
        log: Log,
        *,
        every_input: bool = False,
    ) -> None:
        """`shared` are the assumptions that hold for all the requirements."""
        self.shared, self._declared, self._log = shared, declared, log
        self._column_types: Mapping[str, Type] = {}
        """The undeclared names that only a column of the tests shows to be variables."""
        self.errors: dict[str, Diagnostic] = {}
        """Why each requirement that has been left out was."""
        self._inferred: list[dict[str, Type]] | None = None
        for rule in requirements:
            declared.declare_elements(s.expr for s in self._written(rule))
        self.requirements, self._every_input = requirements, every_input
        self.statements = list(self._resolved(requirements))
        """Those of the `requirements` whose names could be resolved, each with its statements."""
        exprs = (s.expr for _, group in self.statements for s in group if not s.language)
        self.units = declared.units | units_of_times(declared.types)
        self.units |= adopted_units(exprs, self.units, declared.types)

    def unread(self) -> list[str]:
        """The inputs that no requirement reads, if every input is to take part."""
        if not (self._every_input and self.statements):
            return []
        read, (first, statements) = set(self._declared.outputs), self.statements[0]
        for rule, written in self.statements:
            own = 1 + len(rule.assumptions)
            read.update(
                names_in(*(s.expr for s in written[:own] + written[own + len(self.shared) :]))
            )
        shared = statements[1 + len(first.assumptions) :][: len(self.shared)]
        typed = self.inferred_types()[0]  # Any other name in an assumption is a value.
        assumed = (name for name in names_in(*(s.expr for s in shared)) if name in typed)
        names = dict.fromkeys((*self._declared.types, *assumed))
        return [name for name in names if name not in read]

    def _written(self, rule: Requirement) -> list[Predicate]:
        equations = (assignment.equation for assignment in rule.assignments)
        return [rule.predicate, *rule.assumptions, *self.shared, *equations]

    @contextmanager
    def catching(self, rule: Requirement) -> Iterator[None]:
        """Logs an `InputError` as the reason why a requirement is left out."""
        try:
            yield
        except InputError as error:
            self.errors[rule.id] = error.diagnostic
            self._log.add(error.diagnostic)

    def _resolved(
        self, requirements: Sequence[Requirement]
    ) -> Iterator[tuple[Requirement, list[Predicate]]]:
        """Each requirement with its predicate, all its assumptions, and its equations."""
        names = Declarations(
            {**self._column_types, **self._declared.types}, self._declared.constants
        )

        def resolved(written: Predicate) -> Predicate:
            if not written.language:
                return written.with_expr(names.resolve(written.expr, written.source))
            expr = names.value_names.resolve(written.expr, written.source, is_global=True)
            return written.with_expr(expr)

        for requirement in requirements:
            with self.catching(requirement):
                written = self._written(requirement)
                _require_declarations(requirement.id, written, self._declared)
                statements = [*map(resolved, written)]
                _assigned(requirement, statements)
                yield requirement, statements

    @cached_property
    def _names_by_rule(self) -> dict[str, tuple[set[str], set[str]]]:
        """For each requirement: the names in its conditions, and those in its values."""
        return {
            rule.id: (
                {*names_in(*(s.expr for s in statements[: 1 + len(rule.assumptions)]))},
                {*names_in(*(value for _, value in _assigned(rule, statements)))},
            )
            for rule, statements in self.statements
        }

    @cached_property
    def read_by_predicates(self) -> set[str]:
        return set[str]().union(*(names for names, _ in self._names_by_rule.values()))

    @cached_property
    def variables(self) -> set[str]:
        """The inputs of all the requirements."""
        return set[str]().union(
            *(self.inputs_of(id, with_values=True) for id in self._names_by_rule)
        )

    @cached_property
    def _typed_names(self) -> set[str]:
        return set(self._declared.types).union(*self.inferred_types())

    def inputs_of(self, id: str, *, with_values: bool) -> set[str]:
        """The variables that a requirement's conditions read, and perhaps also its action."""
        conditions, values = self._names_by_rule.get(id, (set(), set()))
        return (conditions | values if with_values else conditions) & self._typed_names

    def read_tests(self, paths: Sequence[Path], encoding: str | None) -> dict[Path, list[Table]]:
        """The tables of tests, whose columns show what the names are. Raises `InputError`."""
        if not (paths and self.statements):
            return {}
        from casewright.sources.base.group_test_tables import read_tests
        from casewright.sources.requirements.existing_tests import inference
        from casewright.sources.requirements.existing_tests.constant_columns import (
            require_declared_values,
        )

        exprs = [statement.expr for _, statements in self.statements for statement in statements]
        names = {name for inferred in self.inferred_types() for name in inferred}
        names |= self._declared.types.keys() & {*names_in(*exprs), *self.unread()}
        requirements = [requirement for requirement, _ in self.statements]
        written = [s.expr for rule in requirements for s in (rule.predicate, *rule.assumptions)]
        wanted = {*names, *(call.name for call in inference.evaluated_calls(written))}
        files = {path: read_tests(path, wanted, encoding, self._log) for path in paths}
        tables = [*chain(*files.values())]
        require_declared_values(tables, exprs, self._declared.constants, names)
        self._column_types = inference.infer_variables(tables, exprs, names, self._declared.types)
        if calls := inference.infer_calls(tables, written):
            self._column_types = {**self._column_types, **calls}
            self.statements = list(self._resolved(requirements))
        if self._column_types:
            self._inferred = None
        self.units = inference.infer_units(tables, {*names, *self._column_types}, self.units)
        return files

    def inferred_types(self) -> list[dict[str, Type]]:
        """For each requirement, the types of its undeclared variables."""
        if self._inferred is None:
            self._inferred = self._types_by_use()
            self._add_types_of_outputs(self._inferred)
        return self._inferred

    def _types_by_use(self) -> list[dict[str, Type]]:
        """The types that conditions and calculations show. `fan = HIGH` alone shows none."""
        inferred = self._types_from(lambda output, value: not is_plain(value))
        variables = set[str]().union(*inferred)
        states = variables & {a.output for rule in self.requirements for a in rule.assignments}
        if not (states := states & self.read_by_predicates):
            return inferred

        def tells(output: Var, value: Expr) -> bool:
            """Whether it is a calculation, or names one more value of an input."""
            is_copy = isinstance(value, Var) and value.name in variables
            return not is_plain(value) or (output.name in states and not is_copy)

        return self._types_from(tells)

    def _types_from(self, tells: Callable[[Var, Expr], bool]) -> list[dict[str, Type]]:
        """The types that the conditions show, together with the assignments that `tells` takes."""

        def telling(rule: Requirement, statements: Sequence[Predicate]) -> list[Predicate]:
            count = len(statements) - len(rule.assignments)
            return [*statements[:count], *(s for s in statements[count:] if tells(*sides_of(s)))]

        groups = [
            [as_standard(s.expr) if s.language else s.expr for s in telling(*pair)]
            for pair in self.statements
        ]
        known, language = self._column_types, LANGUAGES.get(self._declared.dialect.syntax)
        if language and language.implied_types:
            exprs = [s.expr for _, group in self.statements for s in group]
            known = {**known, **language.implied_types(exprs, self._declared.types)}
        typed = {**known, **self._declared.types}
        guesses = infer(groups, typed)
        return [
            {name: ANY_NUMBER if guess == Number() else guess for name, guess in types.items()}
            for types in ({**known, **inferred} for inferred in guesses)
        ]

    def _add_types_of_outputs(self, inferred: Sequence[dict[str, Type]]) -> None:
        """Gives each rule the types of its outputs, and of the inputs that it copies to them."""
        declared = self._declared.types
        members = defaultdict[Unit, list[tuple[list[tuple[str, Expr]], dict[str, Type]]]](list)
        for (rule, statements), own in zip(self.statements, inferred, strict=True):
            members[unit_of(rule)].append((_assigned(rule, statements), own))
        anywhere = {name: type_ for own in inferred for name, type_ in own.items()}
        for rules in members.values():
            assigned = [pair for pairs, _ in rules for pair in pairs]
            found = {name: type_ for _, own in rules if assigned for name, type_ in own.items()}
            variables = ChainMap(declared, found, anywhere)
            read = {
                n: variables[n]
                for n, _ in assigned
                if n in self.read_by_predicates and n in variables
            }
            unknown = [(n, value) for n, value in assigned if n not in declared and n not in read]
            outputs = ChainMap(declared, read, infer_outputs(unknown, variables, found))
            for pairs, own in rules:
                for name, value in pairs:
                    own |= {} if name in declared else {name: outputs[name]}
                    if isinstance(value, Var) and value.name not in declared:
                        own |= _copied(value.name, outputs[name], ChainMap(outputs, variables))


def _assigned(rule: Requirement, statements: Sequence[Predicate]) -> list[tuple[str, Expr]]:
    """Each output of a rule with its value. Raises `InputError` if one is no variable."""
    equations = statements[len(statements) - len(rule.assignments) :]
    return [(output.name, value) for output, value in map(sides_of, equations)]


def _copied(word: str, output: Type, variables: Mapping[str, Type]) -> dict[str, Type]:
    """The type of a word that is assigned to an output, if it is an input and not a value."""
    if isinstance(output, Enumeration) and word in output.values:
        return {}
    if word in variables:
        return {word: variables[word]}
    is_input = isinstance(output, Number) and not (word.isupper() or named_values(output))
    return {word: ANY_NUMBER} if is_input and word.lower() not in TRUTH_WORDS else {}


def _require_declarations(
    id: str, statements: Sequence[Predicate], declared: DeclaredVariables
) -> None:
    """Refuses a variable whose declaration could not be read: no guess may stand in for it."""
    for statement in statements if declared.broken else ():
        for node in walk_into_calls(statement.expr):
            if isinstance(node, Var) and node.name.casefold() in declared.broken:
                message = f"{id} is left out: the declaration of '{node.name}' has an error"
                raise statement.source.error(node.span, "declaration", message)
