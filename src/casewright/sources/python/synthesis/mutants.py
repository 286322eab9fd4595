"""Chooses the mutants of each function: those that its generated tests should detect."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from casewright.coverage.generation.obligations import CodeObligation, label
from casewright.coverage.items import Coverage, CoverageItem
from casewright.model.suites import Status
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.syntax.ast_queries import (
    MUTATING_METHODS,
    constants_of,
    find_all,
    last_name,
)
from casewright.sources.python.syntax.decisions import DecisionSite, position
from casewright.sources.python.synthesis import mutation_operators as operators
from casewright.sources.python.synthesis.jobs import PythonMutant
from casewright.sources.python.synthesis.subjects import Subject

_LARGEST_TABLE = 40
"""A table of the module with more constants than this is data, and is not mutated."""
_LONGEST_QUOTE = 60
_READERS = {*vars(builtins), "join", "copy", "deepcopy", "bisect", "bisect_left", "bisect_right"}
"""Functions that leave a container as it is."""
_HOLDS_WHEN: dict[type, set[str]] = {
    ast.Lt: {"<"},
    ast.LtE: {"<", "=="},
    ast.Eq: {"=="},
    ast.Gt: {">"},
    ast.GtE: {">", "=="},
    ast.NotEq: {"<", ">"},
}


class MutantFinder:
    def __init__(self, parsed: PythonFile) -> None:
        self._parsed, changed = parsed, set(_changed_in_place(parsed.module))
        self._constants = {n: v for n, v in constants_of(parsed.module).items() if n not in changed}
        """A mutant has its own copy of a constant at each use, which would lose what is stored."""
        self._tables_taken: set[str] = set()
        """A table that several functions use is mutated in the first only."""

    def mutants_of(self, subject: Subject, *, has_dead_code: bool) -> "SubjectMutants":
        """The mutants of the code that can run, and that neither a pragma nor a kept test has."""
        parsed = self._parsed

        @cache
        def is_open(statement: ast.stmt) -> bool:
            known = parsed.statement_of[statement]
            if not parsed.counts(statement) or parsed.exclusions.justifying(known):
                return False
            provers = filter(None, map(parsed.prover, subject.scopes if has_dead_code else ()))
            is_dead = any(
                p.against_statement(statement) for p in provers if statement in p.statements
            )
            return not is_dead and not parsed.exclusions.ran(known)

        mutants = SubjectMutants(subject, [*filter(parsed.counts, subject.node.body)][:1])
        uses: dict[str, list[int]] = {}
        for at, site in enumerate(mutants.sites):
            if mutants.statements_at([at]) and all(map(is_open, mutants.statements_at([at]))):
                for kind, replacement in operators.mutations(site):
                    mutants.add(kind, [at], replacement)
                node = site.slot.get()
                is_read = isinstance(node, ast.Name) and site.statement is not subject.node
                if is_read and node.id in self._constants and not site.in_pattern:
                    uses.setdefault(node.id, []).append(at)
        for name, places in uses.items():
            value = self._constants[name]
            accepted = all(_accepts_copy(mutants.sites[at], value) for at in places)
            if not accepted or (_is_mutable(value) and _changes_alias(subject.node, name)):
                continue  # A test would detect the copy, whatever its values.
            for replacement, text in self._changed_constants(name):
                mutants.add("constant", places, replacement, text)
        return mutants

    def _changed_constants(self, name: str) -> Iterator[tuple[ast.expr, str]]:
        """Each mutant of a constant of the module that is written out, and what it changes."""
        with suppress(ValueError, TypeError):
            ast.literal_eval(value := ast.parse(ast.unparse(self._constants[name]), mode="eval"))
            parts = find_all(value, ast.Constant)
            if len(parts) > _LARGEST_TABLE or name in self._tables_taken:
                return
            self._tables_taken.update([name] if parts[1:] else [])
            for part in parts:
                old = part.value
                for part.value in operators.other_constants(old, both_ways=not parts[1:]):
                    yield value.body, f"`{old!r}` → `{part.value!r}` in `{name}`"
                part.value = old


class SubjectMutants:
    """The mutants of one function, in the order in which they were added."""

    def __init__(self, subject: Subject, entry: Sequence[ast.stmt]) -> None:
        """`entry` is the function's first statement, if it has one."""
        self._subject, self._entry = subject, entry
        self.sites = operators.mutation_sites(subject.node)
        self._site_of = {site.slot.get(): at for at, site in enumerate(self.sites)}
        self._mutants: dict[tuple[tuple[int, ...], str], PythonMutant] = {}

    def __iter__(self) -> Iterator[PythonMutant]:
        return iter(sorted(self._mutants.values(), key=lambda mutant: mutant.sites))

    def statements_at(self, places: Sequence[int]) -> list[ast.stmt]:
        """The statements whose running shows that one of these sites may have been evaluated."""
        statements = [self.sites[at].statement for at in places]
        return [*self._entry] if self._subject.node in statements else statements

    def with_negation(self, obligation: CodeObligation, kept: Coverage) -> CodeObligation:
        """The obligation, which now asks that its tests fail when its condition is negated."""
        condition = obligation.condition if obligation.status == Status.MISSING else None
        if not (negation := condition and self._negation(*condition)):
            return obligation
        preferred = [
            tuple(side & kept or negation.detected_with(side) for side in option)
            for option in obligation.goal
        ]
        return replace(obligation, negation=negation, preferred=preferred)

    def _negation(self, decision: DecisionSite, condition: int | None) -> PythonMutant | None:
        """The mutant that negates a condition, or a whole decision. None if it only logs."""
        leaf = None if condition is None else decision.conditions[condition]
        node = leaf.node if leaf else decision.node
        if node not in self._site_of or decision.statement is self._subject.node:
            return None
        match decision.statement:
            case ast.If(test, body, orelse) if test is decision.node:
                if [*map(ast.dump, body)] == [*map(ast.dump, orelse)]:
                    return None
        negated = operators.negation(node, leaf.link if leaf else None)
        return self.add("negation", [self._site_of[node]], negated, decision=decision.key)

    def add(
        self,
        kind: str,
        places: Sequence[int],
        replacement: ast.AST,
        change: str | None = None,
        decision: str | None = None,
    ) -> PythonMutant:
        site, source = self.sites[places[0]], ast.unparse(replacement)
        key, line = (tuple(places), source), site.slot.get().lineno
        before, after = _quotes(site, replacement)
        reached_by = (CoverageItem("statement", position(s)) for s in self.statements_at(places))
        mutant = PythonMutant(
            id=f"{self._subject.node.lineno}.m{len(self._mutants) + 1}",
            kind=kind,
            text=f"line {line}: {change or f'`{before}` → `{after}`'}",
            label=_test_label(site, replacement, before),
            function_line=self._subject.node.lineno,
            sites=key[0],
            replacement=source,
            reached_by=frozenset(reached_by),
            decision=decision,
        )
        return self._mutants.setdefault(key, mutant)


def _accepts_copy(use: operators.MutationSite, value: ast.expr) -> bool:
    """Whether a use of a constant neither asks for its identity, nor lets other code change it."""
    match use.parent:
        case ast.Compare(_, comparisons):
            return not any(isinstance(c, ast.Is | ast.IsNot) for c in comparisons)
        case ast.Call(function) if last_name(function) in _READERS:
            return True
        case ast.Call() | ast.keyword() | ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
            return not _is_mutable(value)
    return True


def _is_mutable(value: ast.expr) -> bool:
    return bool(find_all(value, ast.List, ast.Dict, ast.Set))


def _changes_alias(function: ast.AST, constant: str) -> bool:
    """Whether a function changes in place what it may have taken from a constant, such as a row."""
    aliases, known = {constant}, 0
    while known < len(aliases):
        known = len(aliases)
        for node in ast.walk(function):
            match node:
                case ast.Assign([target, *_], value) | ast.NamedExpr(target, value):
                    pass
                case ast.For(target, value) | ast.AnnAssign(target, _, ast.expr() as value):
                    pass
                case _:
                    continue
            if any(name.id in aliases for name in find_all(value, ast.Name)):
                aliases.update(name.id for name in find_all(target, ast.Name))
    lists = (node for node in find_all(function, ast.AugAssign) if _is_mutable(node.value))
    extended = (_first_name(node.target) for node in lists)
    return not aliases.isdisjoint([*_changed_in_place(function), *extended])


def _changed_in_place(module: ast.AST) -> Iterator[str]:
    """The names of the containers that a module changes, as by `A[k] = v` or `A[k].append(v)`."""
    for node in ast.walk(module):
        if isinstance(node, ast.Subscript | ast.Attribute) and (
            not isinstance(node.ctx, ast.Load) or last_name(node) in MUTATING_METHODS
        ):
            yield _first_name(node.value)


def _first_name(node: ast.expr) -> str:
    """The name from which a chain of items, attributes and calls starts, or nothing."""
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_name(node)


def _test_label(site: operators.MutationSite, replacement: ast.AST, before: str) -> str:
    """The name for a test that detects a mutant, by where the two differ if that is known."""
    match site.slot.get(), replacement, site.parent:
        case ast.Compare(left, olds, rights), ast.Compare(_, news), _ if len(olds) == len(news):
            for one, old, new, other in zip([left, *rights], olds, news, rights, strict=False):
                signs = _HOLDS_WHEN.get(type(old), set()) ^ _HOLDS_WHEN.get(type(new), set())
                if signs == {"=="}:
                    return f"{label(before)}_boundary"
                if len(signs) == 1:
                    return label(f"{ast.unparse(one)} {min(signs)} {ast.unparse(other)}")
        case _, ast.Constant(int() | float()), ast.Compare(_, comparisons):
            if all(isinstance(c, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for c in comparisons):
                return f"{label(before)}_boundary"
    return label(before)


def _quotes(site: operators.MutationSite, replacement: ast.AST) -> tuple[str, str]:
    """The code before and after a mutation. A lone name or constant is shown in its context."""
    node = site.slot.get()
    is_lone = isinstance(node, ast.Constant | ast.Name) and not isinstance(replacement, ast.UnaryOp)
    has_context = is_lone and isinstance(site.parent, ast.expr | ast.keyword | ast.Return)
    if has_context and len(before := ast.unparse(site.parent)) <= _LONGEST_QUOTE:
        site.slot.holder[site.slot.key] = replacement
        after = ast.unparse(site.parent)
        site.slot.put(node)
        return before, after
    texts = ast.unparse(node), ast.unparse(replacement)
    start = max(0, _first_difference(*texts) - _LONGEST_QUOTE // 2) * (
        len(texts[0]) > _LONGEST_QUOTE
    )
    return _excerpt(texts[0], start), _excerpt(texts[1], start if texts[1][start:] else 0)


def _first_difference(one: str, other: str) -> int:
    return next((at for at, mark in enumerate(one) if mark != other[at : at + 1]), len(one))


def _excerpt(text: str, start: int) -> str:
    end = start + _LONGEST_QUOTE + 10
    return "…" * bool(start) + text[start:end] + "…" * bool(text[end:])
