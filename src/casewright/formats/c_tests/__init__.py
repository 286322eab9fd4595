"""The C text of tests. Reports save it, and generation builds the same text to confirm them."""

from casewright.formats.c_tests.cases import case_of, inputs_of
from casewright.formats.c_tests.file import NamedTest, file_text
from casewright.formats.c_tests.preamble import SYSTEM_HEADERS, options_in

__all__ = ["SYSTEM_HEADERS", "NamedTest", "case_of", "file_text", "inputs_of", "options_in"]
