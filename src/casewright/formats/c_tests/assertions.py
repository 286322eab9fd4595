"""Writes the assertions of a test, with the file's own macros or with those of Unity."""

from collections.abc import Iterator
from dataclasses import dataclass

from casewright.formats.c_tests import literals
from casewright.formats.c_tests.names import FileNames
from casewright.formats.c_tests.values import elements_of
from casewright.model.c_scripts import Check
from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
)
from casewright.model.report_options import Framework


def single_checks(check: Check) -> Iterator[Check]:
    """A check as several, if it is of an array that no one assertion can compare."""
    type, expected = check.type, check.expected
    if not isinstance(type, ArrayType) or _is_plain_integer(type.element):
        yield check
        return
    for index, value in enumerate(elements_of(expected, type)):
        yield from single_checks(
            Check(f"{operand(check.expression)}[{index}]", type.element, value)
        )


def operand(expression: str) -> str:
    """The expression as the operand of a postfix operator."""
    return f"({expression})" if expression.startswith("*") else expression


def _is_plain_integer(type: CType) -> bool:
    return isinstance(type, IntegerType) and type.size <= 8


@dataclass(frozen=True, slots=True)
class Assertions:
    framework: Framework
    names: FileNames
    is_in_stub: bool = False

    def equal(self, type: CType, expected: str, actual: str) -> str:
        """That a scalar has a value. It is shown in hexadecimal if it is written so."""
        if isinstance(type, FloatType):
            return self._macro("CHECK_FLOAT", "CHECK_FLOAT", expected, actual)
        if isinstance(type, PointerType) and not isinstance(type.target, FunctionType):
            if expected == "NULL":
                return self._macro("CHECK_NULL", "TEST_ASSERT_NULL", actual)
            return self._macro("CHECK_POINTER", "TEST_ASSERT_EQUAL_PTR", expected, actual)
        if not isinstance(type, IntegerType) or not _is_plain_integer(type):
            return self.holds(f"{actual} == {expected}")
        if type.is_boolean and expected in ("true", "false"):
            return self._macro(
                f"CHECK_{expected.upper()}", f"TEST_ASSERT_{expected.upper()}", actual
            )
        kind = "HEX" if expected.startswith("0x") and not type.machine.signed else _kind(type)
        bits = 8 * type.size if kind == "HEX" or type.size == 8 else ""
        return self._macro(f"CHECK_{kind}", f"TEST_ASSERT_EQUAL_{kind}{bits}", expected, actual)

    def equal_arrays(self, element: CType, expected: str, actual: str, length: str) -> str:
        assert isinstance(element, IntegerType)
        kind = _kind(element)
        of_unity = f"TEST_ASSERT_EQUAL_{kind}{8 * element.size}_ARRAY"
        return self._macro(f"CHECK_{kind}_ARRAY", of_unity, expected, actual, length)

    def equal_strings(self, expected: str | bytes, actual: str) -> str:
        text = literals.string(expected) if isinstance(expected, bytes) else expected
        return self._macro("CHECK_STRING", "TEST_ASSERT_EQUAL_STRING", text, actual)

    def not_null(self, actual: str) -> str:
        return self._macro("CHECK_NOT_NULL", "TEST_ASSERT_NOT_NULL", actual)

    def holds(self, condition: str) -> str:
        return self._macro("CHECK_TRUE", "TEST_ASSERT_TRUE", condition)

    def _macro(self, own: str, of_unity: str, *arguments: str) -> str:
        name = self.names.own(of_unity if self.framework == "unity" else own)
        if self.is_in_stub and name.startswith("TEST_"):  # It fails at the line of the test.
            name = f"UNITY_{name}".removesuffix("_TRUE")
            arguments += (self.names.own("current_call->line"), '"in an argument"')
        return f"{name}({', '.join(map(_as_one_argument, arguments))});"


def _kind(type: IntegerType) -> str:
    return "INT" if type.machine.signed else "UINT"


def _as_one_argument(expression: str) -> str:
    """Parentheses keep a macro from splitting a compound literal at its commas."""
    return f"({expression})" if expression.endswith("}") else expression
