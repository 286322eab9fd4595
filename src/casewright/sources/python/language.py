"""How `report` and `combine` read Python."""

from casewright.coverage.parsed_file import Language
from casewright.sources.python.parsed_file import parser
from casewright.sources.python.recording.selection import PythonSelection

LANGUAGE = Language(PythonSelection, parser)
