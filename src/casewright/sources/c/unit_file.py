"""A C file as one unit compiles it, in the terms of the shared scoring."""

import copy
from functools import cached_property
from typing import Self

from casewright.core.diagnostics import Log
from casewright.core.values import listed
from casewright.coverage.data import FORMAT, FileData
from casewright.coverage.outline import ParsedScope
from casewright.coverage.parsed_file import ScoringOptions
from casewright.sources.c.building.unit import Unit, library_macros
from casewright.sources.c.file_proofs import FunctionProver, prover_of, provers_by_scope
from casewright.sources.c.parsed_file import CFile
from casewright.sources.c.proofs import Prover
from casewright.sources.c.reporting.forms import Form, forms_in
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.reporting.unit_forms import credit_runs, form_of


class UnitFile(CFile):
    """Each scope is one function of `unit`, whose `tree.Function` is its node.

    `recorded` has what the runs of `kept` showed of that code, under the keys of the scopes' parts.
    """

    def __init__(self, unit: Unit, kept: FileData, options: ScoringOptions, log: Log) -> None:
        self.unit, self.name, self.log = unit, str(unit.path), log
        self.host = unit
        """The unit whose programs run here. It numbers its probes as `unit` does."""
        text, forms = unit.source_text(self.name), [*map(form_of, unit.own_functions)]
        self._name_renumbered(text)
        if kept.statements:
            self._keep(kept, forms, text)
        whole = FileData()
        whole.formats.add(FORMAT)
        super().__init__(self.name, text, whole, options, log, ([form] for form in forms))

    def _name_renumbered(self, text: SourceText) -> None:
        """Log the functions that a `#line` moves to another file, where they are no subjects."""
        own = self.unit.own_functions
        for line, _, file in text.renumberings:
            moved = (f for f in self.unit.functions.values() if f'"{f.file}"' == file)
            if names := [f"`{function.name}`" for function in moved if function not in own]:
                message = f"a #line directive puts {listed(names)} in {file}, so that is left out"
                hint = "generate the code without #line"
                self.log.error("unsupported", message, self.place(line - 1), hint)
                return

    def _keep(self, kept: FileData, forms: list[Form], text: SourceText) -> None:
        measured = {each[0].function.name: each for each in forms_in(kept, self.name)}
        macros, lost = library_macros(self.unit), list[str]()
        for form in forms:
            others = measured.get(form.function.name, ())
            credit_runs(form, others, text, macros)
            if not form.recorded.statements and any(each.recorded.statements for each in others):
                lost.append(f"`{form.function.name}`")
        if lost:
            message = f"the runs of {listed(lost)} are not kept, since those were of other code"
            hint = "give the macros and the compiler of the measured build"
            self.log.warn("stale", message, self.place(1), hint)

    @cached_property
    def engine(self) -> Prover:
        engine = prover_of(self.unit, self.options.proof_seconds)
        for scope in self.functions:
            for decision in scope.decisions:
                for vector in sorted(self.recorded.vectors.get(decision.key, ())):
                    engine.note_vector(scope.name, self.numbers[decision], vector)
        return engine

    @cached_property
    def _unit_provers(self) -> dict[ParsedScope, FunctionProver]:
        engines = {scope: [] if scope.unmeasured else [self.engine] for scope in self.scopes}
        return provers_by_scope(self, self.numbers_in, engines)

    def rescored(self, recorded: FileData, *, with_proofs: bool = True) -> Self:
        """The same file with the data of other runs. It shares this one's proofs, or has none."""
        other = copy.copy(self)
        other.recorded, other._unit_provers = recorded, self._unit_provers if with_proofs else {}
        vars(other).pop("exclusions", None)
        return other

    def prover(self, scope: ParsedScope) -> FunctionProver | None:
        return self._unit_provers.get(scope) if self.options.proof_seconds else None
