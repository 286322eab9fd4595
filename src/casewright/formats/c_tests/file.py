"""Writes a whole test file: the source, the helpers that its tests use, its stubs and its tests."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from casewright.core.version import VERSION
from casewright.formats import c_text
from casewright.formats.c_tests import layout
from casewright.formats.c_tests.assertions import Assertions
from casewright.formats.c_tests.bodies import BodyWriter
from casewright.formats.c_tests.declarations import TypePrinter
from casewright.formats.c_tests.names import FileNames, identifiers
from casewright.formats.c_tests.stubs import StubWriter, queued_calls, stubs_of
from casewright.formats.c_tests.values import ValuePrinter
from casewright.model.c_scripts import CScript, Stub
from casewright.model.c_sources import CFunction, CSource
from casewright.model.c_types import ArrayType
from casewright.model.report_options import Framework

_TEMPLATES = Path(__file__).with_name("templates")
_STANDARD_HEADERS = {
    "float.h": "(FLT|DBL)_MAX",
    "limits.h": "U?(SHRT|INT|LONG)_(MIN|MAX)",
    "math.h": "NAN|INFINITY",
    "setjmp.h": "setjmp",
    "stdint.h": r"U?INT\d+_(MIN|MAX)|SIZE_MAX",
    "stdio.h": "printf",
    "stdlib.h": "exit|(m|c|re)alloc|free",
    "string.h": "mem(cpy|set|cmp)|strcmp",
}
"""The names for which a test file includes each."""
SYSTEM_HEADERS = (*_STANDARD_HEADERS, "fcntl.h", "unistd.h", "sys/wait.h", "sys/mman.h")
"""Those that a test file or Unity may include."""
_LIBRARY_MACROS = re.compile(r"NULL|NAN|INFINITY|true|false|bool|\w+_(MIN|MAX)|stdout")
"""A source that defines one of these is taken to mean by it what the library does."""
_HELPERS = """
    ALLOW_CALL ALLOW_CALLS ANY_NUMBER CAN_FORK CHECK_FALSE CHECK_FLOAT CHECK_HEX CHECK_INT
    CHECK_INT_ARRAY CHECK_NOT_NULL CHECK_NULL CHECK_POINTER CHECK_STRING CHECK_TRUE CHECK_UINT
    CHECK_UINT_ARRAY ELEMENTS EXPECT_CALL EXPECT_CALLS NEXT_CALL ONLY_TEST RESTORE TEST_FAILED
    TEST_PASSED WRITE_ELEMENTS allow_other_calls call_queue call_queue_length check_all_calls_made
    check_float check_hex check_int check_pointer check_string check_truth check_uint copy_to_heap
    current_call elements map_registers other_calls_allowed queue_call queued_call report_failure
    restore_variables run_in_child run_test end_of_test END_TEST CHECKED_LINE take_call test_case
    test_cases test_failed
"""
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
        return f"{c_text.comment(f'casewright {VERSION} found no test to add.')}\n\n{_NO_TESTS}"
    return _FileWriter(source, tests, path.absolute(), framework).text()


class _FileWriter:
    def __init__(
        self, source: CSource, tests: Sequence[NamedTest], path: Path, framework: Framework
    ) -> None:
        self._source, self._tests, self._path = source, tests, path
        self._names = names = FileNames(source, _HELPERS.split())
        names.make_room_for_the_runner(source, is_unity=framework == "unity")
        self._types, self._assertions = TypePrinter(source, names), Assertions(framework, names)
        self._stubs: dict[tuple[str, str], StubWriter] = {}
        self._missing = {name: source.functions[name] for name in source.missing_functions}
        for stub in stubs_of(CScript(()), self._missing).values():
            self._stub_writer(stub)
        self._queued = [queued_calls(t.script, stubs_of(t.script, self._missing)) for t in tests]
        for test, calls in zip(tests, self._queued, strict=True):
            for stub in test.script.stubs:
                self._stub_writer(stub)
            for call in calls:
                self._stub_writer(call.stub).calls.append(call)
        self._functions = [names.scope.fresh(f"test_{_identifier(test.id)}") for test in tests]
        for writer in self._stubs.values():
            writer.choose_members()

    def _printer(self) -> ValuePrinter:
        return ValuePrinter(self._source, self._names, self._types)

    def _stub_writer(self, stub: Stub) -> StubWriter:
        """The one writer of a stub. Callbacks of one name are different if their types are."""
        names, is_callback = self._names, stub.kind == "callback"
        key = stub.name, f"{self._types.prototype(stub.type, '')} {stub.forwards_to}" * is_callback
        if key not in self._stubs:
            declared = CFunction(stub.type)
            if is_callback:
                name = names.scope.fresh(stub.name + "_stub" * ("stub" not in stub.name))
            else:
                if stub.kind == "library":
                    names.renamed[stub.name] = names.scope.fresh(f"{stub.name}_stub")
                name = names.of_source(stub.name)
                declared = self._source.functions.get(stub.name, declared)
            self._stubs[key] = StubWriter(stub, name, declared, self._printer())
        return self._stubs[key]

    def text(self) -> str:
        source, names = self._source, self._names
        tests = [*self._test_functions()]
        in_tests = identifiers("\n".join(tests))
        needed = [
            s for s in self._stubs.values() if s.stub.kind != "callback" or s.name in in_tests
        ]
        stubs = [stub.definition(replace(self._assertions, is_in_stub=True)) for stub in needed]
        definitions = [*self._definitions()]
        used = in_tests | identifiers("\n".join(stubs + definitions))
        objects = [each for test in self._tests for each in test.script.objects]
        has_registers = any(isinstance(each.storage, int) for each in objects)
        facts = {
            "unity": self._assertions.framework == "unity",
            "uses": {name for name in _HELPERS.split() if names.own(name) in used},
            "has_stubs": bool(stubs),
            "library_stubs": [each.name for each in needed if each.stub.kind == "library"],
            "stubs_check": any(name.startswith("CHECK_") for name in identifiers("\n".join(stubs))),
            "is_c89": source.notation.is_c89,
            "queue_length": max([1, *map(len, self._queued)]),
            "forks": source.has_hidden_state or has_registers,
            "allocates": source.allocates or any(each.storage == "heap" for each in objects),
            "state": [names.of_source(name) for name in source.state],
            "tests": [*zip((test.id for test in self._tests), self._functions, strict=True)],
        }
        helpers, runner = (self._filled(name, facts) for name in ("helpers", "runner"))
        sections = [helpers, *_section("What the source needs from other files", definitions)]
        if facts["stubs_check"] and not facts["unity"]:
            stubs = [names.own(_AT_QUEUED_CALL), *stubs, names.own(_AT_CHECK)]
        sections += [*_section("Stubs", stubs), *_section("Tests", tests), runner]
        code = "\n\n".join(filter(None, sections))
        return (
            "\n\n".join([self._heading(), *self._includes(identifiers(code), facts), code]) + "\n"
        )

    def _filled(self, template: str, facts: dict[str, object]) -> str:
        """A template's text. It is given the source's names between backticks, to keep them."""
        environment = c_text.template_environment(_TEMPLATES)
        text = environment.get_template(f"{template}.c.jinja").render(facts)
        pieces = re.split(r"(?<=RESTORE\()`(\w+)`", re.sub(r"\n{3,}", "\n\n", text).strip())
        return "".join(each if at % 2 else self._names.own(each) for at, each in enumerate(pieces))

    def _test_functions(self) -> Iterator[str]:
        linkage = "" if self._assertions.framework == "unity" else "static "
        for test, name, queued in zip(self._tests, self._functions, self._queued, strict=True):
            stubs = stubs_of(test.script, self._missing)
            writers = {name: self._stub_writer(stub) for name, stub in stubs.items()}
            values = self._printer()
            values.functions = {name: writer.name for name, writer in writers.items()}
            statements = BodyWriter(test.script, values, self._assertions).statements(
                queued, writers
            )
            comment = layout.block_comment([test.id, *(f"  {line}" for line in test.about)])
            yield f"{comment}\n{layout.function(f'{linkage}void {name}(void)', statements)}"

    def _definitions(self) -> Iterator[str]:
        source, spelled, lines = self._source, self._names.of_source, []
        for name in source.missing_variables:
            type = source.variables[name]
            if isinstance(type, ArrayType) and not type.length:
                type = replace(type, name="", length=_LENGTH_OF_MISSING_ARRAY)
            elif not type.size:  # Its type is incomplete, so only its address is used.
                lines.append(f'long long {spelled(name)}_memory[8] __asm__("{spelled(name)}");')
                continue
            lines.append(f"{self._types.declaration(type, spelled(name))};")
        for name in source.inline_functions:
            lines.append(
                f"extern {self._types.prototype(source.functions[name].type, spelled(name))};"
            )
        for name, _ in self._stubs:
            if name in self._names.renamed and name not in source.names:
                prototype = self._types.prototype(source.functions[name].type, name)
                lines.append(f"extern {prototype};")
        yield from ["\n".join(lines)] * bool(lines)

    def _relative(self, path: Path) -> str:
        """A path from the test file's folder. Links are followed, since `..` follows them."""
        try:
            return PurePath(
                os.path.relpath(path.parent.resolve() / path.name, self._path.parent.resolve())
            ).as_posix()
        except ValueError:  # It is on another drive.
            return path.as_posix()

    def _heading(self) -> str:
        options, is_unity = self._source.options, self._assertions.framework == "unity"
        folders = [f"-I{self._relative(folder)}" for folder in options.include_folders]
        unity = ["-IUNITY/src", "UNITY/src/unity.c"] * is_unity
        build = shlex.join(["cc", *options.others, *folders, *unity, self._path.name, "-lm"])
        return layout.block_comment(
            [
                f"Tests of {self._source.path.name}, written by casewright {VERSION}.",
                "",
                "They expect what the code does today. Review each against the requirements.",
                "",
                f"To run all: {build} && ./a.out",
                f"To run one: ./a.out {shlex.quote(self._tests[0].id)}",
            ]
        )

    def _includes(self, used: set[str], facts: dict[str, object]) -> Iterator[str]:
        source, renamed = self._source, self._names.renamed
        options = [_definition(name, body) for name, body in source.options.macros]
        options += [self._include(path) for path in source.options.forced_includes]
        if options:
            yield "\n".join(["/* The options with which the source is built. */", *options])
        yield "\n".join(
            [
                *["/* The tests supply their own of these. */"] * bool(renamed),
                *(f"#define {name} {new}" for name, new in renamed.items()),
                self._include(source.path),
                *(f"#undef {name}" for name in renamed),
            ]
        )
        in_the_way = sorted(source.macros & (used | source.clashes))
        if undone := [
            f"#undef {name}" for name in in_the_way if not _LIBRARY_MACROS.fullmatch(name)
        ]:
            yield "\n".join(
                ["/* The rest of this file has other uses for these names. */", *undone]
            )
        headers = [
            h for h, names in _STANDARD_HEADERS.items() if any(re.fullmatch(names, n) for n in used)
        ]
        hidden = sorted(source.clashes & source.names - {*renamed})
        yield self._filled("includes", facts | {"headers": headers, "hidden": hidden, "used": used})

    def _include(self, path: Path) -> str:
        name = self._relative(path) if path.exists() else path.as_posix()
        return f'#include "{name}"'


def _definition(macro: str, body: str | None) -> str:
    """What `-D` or `-U` does, unless the command line defines the macro too."""
    if body is None:
        return f"#undef {macro}"
    return f"#ifndef {macro.partition('(')[0]}\n#define {macro} {body}\n#endif"


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII)


def _section(title: str, parts: Sequence[str]) -> list[str]:
    return [f"/* {f'---- {title} '.ljust(layout.WIDTH - 6, '-')} */", *parts] if parts else []
