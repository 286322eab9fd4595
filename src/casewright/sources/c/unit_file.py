"""A C file as one unit compiles it, in the terms of the shared scoring."""

from pathlib import Path

from casewright.core.diagnostics import Log
from casewright.coverage.data import FORMAT, FileData
from casewright.coverage.parsed_file import ScoringOptions
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.parsed_file import CFile
from casewright.sources.c.reporting.forms import forms_in
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.reporting.unit_forms import form_of


class UnitFile(CFile):
    """Each scope is one function of `unit`, whose `tree.Function` is its node.

    `recorded` has what the runs of `kept` showed of that code, under the keys of the scopes' parts.
    """

    def __init__(
        self, unit: Unit, source: bytes, kept: FileData, options: ScoringOptions, log: Log
    ) -> None:
        self.unit, name = unit, str(unit.path)
        self.host = unit
        """The unit whose programs run here. It numbers its probes as `unit` does."""
        headers = [Path(file) for file in sorted(unit.preprocessed.digests) if file != name]
        text = SourceText(source, lambda: (SourceText(h.read_bytes()).defines for h in headers))
        measured = {forms[0].function.name: forms for forms in forms_in(kept, name)}
        own = (function for function in unit.functions.values() if function.file == name)
        forms = ([form_of(function, measured.get(function.name, ()))] for function in own)
        whole = FileData()
        whole.formats.add(FORMAT)
        super().__init__(name, text, whole, options, log, forms)
