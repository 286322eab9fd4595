"""Decides which actions assign, and gives their requirements the assignments.

An action is free text. So one that cannot be read is an error only where it plainly assigns to a
declared output. Otherwise the actions of its whole group stay text, and none expects outputs.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from casewright.core.diagnostics import Diagnostic, InputError, Log
from casewright.core.expressions import with_children
from casewright.formats.cell_quoting import DASHES
from casewright.model.decisions import group_key
from casewright.sources.requirements.assignments import ActionPart, Parse, parts_of, sides_of
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.parsed import Assignment, Requirement

_NO_ACTION = {*DASHES, "none", "nothing", "n/a", "no action", "do nothing", "no change"}
Unit = tuple[str, str]
"""Requirements whose actions are read together: the key of a group, or else the id of one."""


def unit_of(rule: Requirement) -> Unit:
    return (group_key(rule.group), "") if rule.group else ("", rule.id)


class ActionReader:
    def __init__(
        self, requirements: Sequence[Requirement], parse: Parse, declared: DeclaredVariables
    ) -> None:
        self._requirements, self._parse, self._declared = requirements, parse, declared
        self._folded = {name.casefold(): name for name in declared.types}
        self._parts = {
            rule.id: parts_of(rule.action_source, declared.types)
            for rule in requirements
            # In Boolean algebra, `HIGH` would be a product of four variables.
            if rule.action_source and declared.dialect.syntax != "algebra"
        }
        self.candidates: dict[Unit, list[Requirement]] = defaultdict(list)
        """The requirements of each unit in which some action starts as an assignment does."""
        starting = {unit_of(rule) for rule in requirements if self._starts(rule)}
        for rule in (r for r in requirements if r.action_source or not r.assignments):
            if unit_of(rule) in starting:
                self.candidates[unit_of(rule)].append(rule)

    def _starts(self, rule: Requirement) -> list[ActionPart]:
        return [part for part in self._parts.get(rule.id, ()) if part.start]

    def outputs_of(self, unit: Unit) -> set[str]:
        """The names to which the actions of a unit seem to assign."""
        return {part.name for rule in self.candidates[unit] for part in self._starts(rule)}

    def requirements(self, as_text: Set[Unit], log: Log) -> list[Requirement]:
        """The requirements with their assignments. One with an error in those is left out."""
        read: dict[str, Requirement | None] = {}
        for unit, rules in self.candidates.items():
            if unit not in as_text:
                read |= self._read_unit(rules, log)
        return [new for rule in self._requirements if (new := read.get(rule.id, rule))]

    def _read_unit(
        self, rules: Sequence[Requirement], log: Log
    ) -> Mapping[str, Requirement | None]:
        parsed: dict[ActionPart, Assignment] = {}
        unread: dict[ActionPart, Diagnostic] = {}
        for part in (part for rule in rules for part in self._starts(rule)):
            try:
                parsed[part] = part.parsed(self._parse)
            except InputError as refusal:
                unread[part] = refusal.diagnostic
        errors = {
            part: error
            for part, error in unread.items()
            if self._folded.get(part.name.casefold()) in self._declared.assignable
        }
        outputs = {part.name.casefold() for part in (*parsed, *errors)}
        for error in errors.values():
            log.add(error)
        for part, error in unread.items() if not errors else ():
            name = part.name.casefold()
            if name in outputs or name in self._folded or (error.code == "ambiguous" and outputs):
                log.add(left_as_text(error, rules[0]))
                return {}
        if not outputs:
            return {}
        read: dict[str, Requirement | None] = {}
        spellings: dict[str, str] = {}
        parsed = {part: self._respelt(found, spellings) for part, found in parsed.items()}
        for rule in rules:
            parts = self._parts.get(rule.id, [])
            prose = [p for p in parts if p not in parsed and p not in errors and rule.group]
            for part in prose:
                _warn_if_assigning(part, outputs, log)
            texts = (" ".join(p.text.split()) for p in prose if p.text.casefold() not in _NO_ACTION)
            read[rule.id] = replace(
                rule,
                assignments=tuple(parsed[part] for part in parts if part in parsed),
                prose=tuple(spellings.setdefault(text.casefold(), text) for text in texts),
            )
            if any(part in errors for part in parts):
                read[rule.id] = None
        return read

    def _respelt(self, assignment: Assignment, spellings: dict[str, str]) -> Assignment:
        """The assignment with its output as the unit first spells it, if case cannot matter."""
        name, equation = assignment.output, assignment.equation
        if equation.language or len(name) == 1 or name.casefold() in self._folded:
            return assignment
        (output, value), name = (
            sides_of(equation),
            spellings.setdefault(f"={name.casefold()}", name),
        )
        expr = with_children(equation.expr, [replace(output, name=name), value])
        return Assignment(name, replace(equation, expr=expr))

    def is_plain_error(self, rule: Requirement, error: Diagnostic) -> bool:
        """Whether an error in a rule is in an assignment to a declared output."""
        for part in self._starts(rule):
            place = part.action.place
            offset = (error.place.column or 1) - (place.column or 1)
            is_here = replace(error.place, column=place.column) == place
            if is_here and part.span[0] <= offset <= part.span[1]:
                name = self._folded.get(part.name.casefold())
                is_broken = part.name.casefold() in self._declared.broken
                return is_broken or bool(name and name not in self._declared.inputs)
        return False


def left_as_text(error: Diagnostic, rule: Requirement) -> Diagnostic:
    """The warning that an error in an assignment leaves the actions of a rule's unit as text."""
    whose = f"the actions of {rule.group} are" if rule.group else f"the action of {rule.id} is"
    message = f"{error.message}; so {whose} taken for text, and no outputs are expected"
    return replace(error, message=message, severity="warning")


def _warn_if_assigning(part: ActionPart, outputs: Set[str], log: Log) -> None:
    """Warns of prose such as `Set fan to LOW`, where other rules assign to `fan`."""
    words = re.findall(r"(?i)([\w.]+)\s*(?:[:=←→]|<-|->|\b(?:to|is|shall)\b)", part.text)
    if name := next((word for word in words if word.casefold() in outputs), None):
        message = f"this is taken for prose, and does not set '{name}'"
        found = part.action.error(part.span, "guess", message, f"to set it, write '{name} = VALUE'")
        log.add(found.as_warning())
