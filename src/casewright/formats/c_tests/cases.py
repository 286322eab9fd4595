"""A script as a case of a suite, whose inputs and results are as JSON has them."""

from dataclasses import replace

from casewright.core.values import MapValue, Mark, Record, SeqValue, Value
from casewright.formats.c_tests.descriptions import printer_of
from casewright.formats.c_tests.values import SHOWN_RESULT, ValuePrinter, elements_of, parts
from casewright.model.c_scripts import AnyAddress, CScript, Expected, Text
from casewright.model.c_sources import CSource, CTest
from casewright.model.c_types import ArrayType, CType, FloatType, IntegerType, RecordType
from casewright.model.suites import Case


def case_of(source: CSource, script: CScript, label: str = "") -> Case:
    """A case without its id and what it covers."""
    test = CTest(source, replace(script, label=label or script.label))
    values, checks = printer_of(test), script.calls[-1].checks
    expected = {
        values.spelled(each.expression, SHOWN_RESULT): _value(each.expected, each.type, values)
        for each in checks
    }
    return Case(id="", inputs=inputs_of(test), expected=expected, covers=(), script=test)


def inputs_of(test: CTest) -> dict[str, Value]:
    """The arguments of the last call, the variables that are set, and the test's objects.

    An object's key has its name after `*`, since a parameter may have the same name.
    """
    values, calls = printer_of(test), test.script.calls
    given = [*calls[-1].arguments, *(each for call in calls for each in call.assignments)]
    inputs = {name: _value(value, type, values) for name, type, value in given}
    return inputs | {f"*{o.name}": _value(o.value, o.type, values) for o in test.script.objects}


def _value(value: Expected, type: CType, values: ValuePrinter) -> Value:
    match value, type:
        case AnyAddress(), _:
            return "not NULL"
        case Text(content), _:
            return content.decode(errors="backslashreplace")
        case int(), IntegerType():
            names = (name for name, number in type.enumerators if number == value)
            return bool(value) if type.is_boolean else next(names, value)
        case int() | float(), FloatType():
            return type.machine.written(type.machine.nearest(value))
    assert not isinstance(value, Text | AnyAddress)
    if isinstance(type, ArrayType):
        return SeqValue(_value(each, type.element, values) for each in elements_of(value, type))
    if isinstance(type, RecordType):
        members = {p.designator[1:]: _value(p.value, p.type, values) for p in parts(value, type)}
        return Record(type.name, tuple(members), members.values()) if members else MapValue(())
    return values.initialiser(value, type) if value else Mark.NIL
