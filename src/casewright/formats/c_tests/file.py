"""Writes a whole test file: the source, the helpers that its tests use, its stubs and its tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2

from casewright.core.version import VERSION
from casewright.formats import c_text
from casewright.formats.c_tests import layout, preamble
from casewright.formats.c_tests.assertions import Assertions
from casewright.formats.c_tests.bodies import BodyWriter
from casewright.formats.c_tests.call_queue import QueuedCall, queued_calls, stubs_of
from casewright.formats.c_tests.declarations import TypePrinter
from casewright.formats.c_tests.names import HELPERS, FileNames, identifiers
from casewright.formats.c_tests.stubs import StubWriter
from casewright.formats.c_tests.values import ValuePrinter
from casewright.model.c_scripts import CScript, Stub
from casewright.model.c_sources import CSource
from casewright.model.c_types import ArrayType, FunctionType
from casewright.model.report_options import Framework

_AT_QUEUED_CALL = """\
/* A wrong argument is reported at the line of the test that expects the call. */
#undef CHECKED_LINE
#define CHECKED_LINE current_call->line"""
_AT_CHECK = "#undef CHECKED_LINE\n#define CHECKED_LINE __LINE__"
_NO_TESTS = "int main(void)\n{\n    return 0;\n}\n"
_LENGTH_OF_MISSING_ARRAY = 256


class NamedTest(NamedTuple):
    id: str
    """What the program prints for the test, and takes as an argument to run it alone."""
    script: CScript
    about: Sequence[str] = ()
    """The lines of its comment, such as its obligations."""


def file_text(
    source: CSource | None, tests: Sequence[NamedTest], path: Path, framework: Framework = "none"
) -> str:
    """The test file that is to be saved as `path`. Without tests it needs no source."""
    if not (source and tests):
        return f"/* casewright {VERSION} found no test to add. */\n\n{_NO_TESTS}"
    return _FileWriter(source, tests, framework).text(path.absolute())


@cache
def _templates() -> jinja2.Environment:
    return c_text.template_environment(Path(__file__).with_name("templates"))


class _FileWriter:
    def __init__(self, source: CSource, tests: Sequence[NamedTest], framework: Framework) -> None:
        self._source, self._tests, self._framework = source, tests, framework
        self._names = names = FileNames(source)
        names.make_room_for_the_runner(source, is_unity=framework == "unity")
        self._types, self._assertions = TypePrinter(source, names), Assertions(framework, names)
        self._stubs = [stubs_of(test.script, source) for test in tests]
        self._queued = [*map(queued_calls, (test.script for test in tests), self._stubs)]
        self._functions = [
            names.scope.fresh(re.sub(r"(?a)\W+", "_", "test_" + test.id.rpartition("::")[2]))
            for test in tests
        ]
        self._writers = self._stub_writers()

    def _printer(self) -> ValuePrinter:
        return ValuePrinter(self._source, self._names, self._types)

    def _key(self, stub: Stub) -> tuple[object, ...]:
        """What makes the stubs of two tests one. Callbacks may share a name and not a type."""
        return (stub.name, stub.type, stub.forwards_to) if stub.kind == "callback" else (stub.name,)

    def _stub_writers(self) -> dict[tuple[object, ...], StubWriter]:
        distinct = {self._key(stub): stub for stubs in self._stubs for stub in stubs.values()}
        names = {key: self._names.for_stub(stub) for key, stub in distinct.items()}
        calls = defaultdict[tuple[object, ...], list[QueuedCall]](list)
        for call in (call for queued in self._queued for call in queued):
            calls[self._key(call.stub)].append(call)
        return {
            key: StubWriter(stub, names[key], calls[key], self._printer())
            for key, stub in distinct.items()
        }

    def text(self, path: Path) -> str:
        tests = [*self._test_functions()]
        stubs, definitions = self._stub_definitions(identifiers("\n".join(tests))), self._supplied()
        facts = self._facts(identifiers("\n".join(tests + stubs)), has_stubs=bool(stubs))
        sections = [
            self._replaced_functions(),
            self._filled("helpers", facts),
            *_section("What the source needs from other files", definitions),
            *_section("Stubs", stubs),
            *_section("Tests", tests),
            self._filled("runner", facts),
        ]
        used, source = identifiers("\n".join(sections)), self._source
        facts["headers"], facts["used"] = preamble.standard_headers(used), used
        facts["hidden"] = sorted(source.clashes - source.macros - {*self._names.renamed})
        start = [
            preamble.heading(source, path, self._framework, self._tests[0].id),
            *preamble.inclusion(source, path, self._names, used),
            self._filled("headers", facts),
        ]
        return "\n\n".join(filter(None, start + sections)) + "\n"

    def _test_functions(self) -> Iterator[str]:
        linkage = "" if self._framework == "unity" else "static "
        for (id, script, about), name, stubs, queued in zip(
            self._tests, self._functions, self._stubs, self._queued, strict=True
        ):
            writers = {each.name: self._writers[self._key(each)] for each in stubs.values()}
            values = self._printer()
            values.functions = {stub: writer.name for stub, writer in writers.items()}
            body = BodyWriter(script, queued, values, self._assertions).statements(writers)
            comment = layout.block_comment(
                [id, *(line for each in about for line in layout.list_item(each))]
            )
            yield f"{comment}\n{layout.function(f'{linkage}void {name}(void)', body)}"

    def _stub_definitions(self, in_tests: Set[str]) -> list[str]:
        assertions, own = replace(self._assertions, is_in_stub=True), self._names.own
        stubs = [
            each.definition(assertions, may_be_unqueued=own("allow_other_calls") in in_tests)
            for each in self._writers.values()
            if each.stub.kind != "callback" or each.name in in_tests
        ]
        has_checks = any(name.startswith("CHECK_") for name in identifiers("\n".join(stubs)))
        if has_checks and self._framework != "unity":
            return [own(_AT_QUEUED_CALL), *stubs, own(_AT_CHECK)]
        return stubs

    def _supplied(self) -> list[str]:
        """The variables that no file defines, and what makes a compiler emit inline functions."""
        source, lines = (
            self._source,
            [*map(self._variable_definition, self._source.missing_variables)],
        )
        for name in source.inline_functions:
            lines.append(self._extern(source.functions[name].type, self._names.of_source(name)))
        return ["\n".join(lines)] * bool(lines)

    def _replaced_functions(self) -> str:
        """The declarations of library functions, since their headers declared the stubs instead."""
        stubs = (each.stub for each in self._writers.values() if each.stub.kind == "library")
        return "\n".join(self._extern(stub.type, stub.name) for stub in stubs)

    def _extern(self, type: FunctionType, name: str) -> str:
        return f"extern {self._types.prototype(type, name)};"

    def _variable_definition(self, name: str) -> str:
        type, name = self._source.variables[name], self._names.of_source(name)
        if isinstance(type, ArrayType) and not type.length:
            type = replace(type, name="", length=_LENGTH_OF_MISSING_ARRAY)
        elif not type.size:  # Its type is incomplete, so only its address is used.
            return f'long long {self._names.scope.fresh(f"{name}_memory")}[8] __asm__("{name}");'
        return f"{self._types.declaration(type, name)};"

    def _facts(self, used: Set[str], *, has_stubs: bool) -> dict[str, object]:
        """What the templates need to know."""
        source = self._source
        storages = {each.storage for test in self._tests for each in test.script.objects}
        return {
            "unity": self._framework == "unity",
            "uses": {name for name in HELPERS if self._names.own(name) in used},
            "has_stubs": has_stubs,
            "is_c89": source.notation.is_c89,
            "queue_length": max([1, *map(len, self._queued)]),
            "forks": source.has_hidden_state or bool(storages - {"automatic", "heap"}),
            "allocates": source.allocates or "heap" in storages,
            "state": [self._names.of_source(name) for name in source.state],
            "tests": [*zip((test.id for test in self._tests), self._functions, strict=True)],
        }

    def _filled(self, template: str, facts: Mapping[str, object]) -> str:
        """A template's text. It has the source's names only where it restores them."""
        text = _templates().get_template(f"{template}.c.jinja").render(facts)
        pieces = re.split(r"(?<=    RESTORE\()(\w+)", re.sub(r"\n{3,}", "\n\n", text).strip())
        return "".join(each if at % 2 else self._names.own(each) for at, each in enumerate(pieces))


def _section(title: str, parts: Sequence[str]) -> list[str]:
    return [f"/* {f'---- {title} '.ljust(layout.WIDTH - 6, '-')} */", *parts] if parts else []
