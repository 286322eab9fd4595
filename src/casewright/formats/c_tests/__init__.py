"""The C text of tests. Reports save it, and generation builds the same text to confirm each test."""

from casewright.formats.c_tests.file import SYSTEM_HEADERS, NamedTest, file_text

__all__ = ["SYSTEM_HEADERS", "NamedTest", "file_text"]
