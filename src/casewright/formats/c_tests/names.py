"""Keeps the names of a test file apart from those of its source."""

import re
from collections.abc import Callable, Iterable

from casewright.model.c_scripts import Stub
from casewright.model.c_sources import CSource

TOKEN = re.compile(r"""(?s)/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|->|\w+|\S""")
_HELPERS = """
    ALLOW_CALL ALLOW_CALLS ANY_NUMBER CAN_FORK CHECKED_LINE CHECK_FALSE CHECK_FLOAT CHECK_HEX
    CHECK_INT CHECK_INT_ARRAY CHECK_NOT_NULL CHECK_NULL CHECK_POINTER CHECK_STRING CHECK_TRUE
    CHECK_UINT CHECK_UINT_ARRAY ELEMENTS END_TEST EXPECT_CALL EXPECT_CALLS NEXT_CALL ONLY_TEST
    RESTORE WRITE_ELEMENTS allow_other_calls call_queue call_queue_length check_all_calls_made
    check_float check_hex check_int check_pointer check_string check_truth check_uint copy_to_heap
    current_call elements end_of_test is_queued map_registers other_calls_allowed queue_call
    queued_call report_failure restore_variables run_in_child run_test take_call test_case
    test_cases test_failed END_TEST_AT_CALL calls_to_end ending_stub
"""
HELPERS = tuple(_HELPERS.split())
"""What the templates define at file scope."""
_NEEDED_FROM_THE_LIBRARY = {
    *("printf", "sprintf", "puts", "putchar", "fflush", "exit", "malloc", "fork", "waitpid"),
    *("memcpy", "memset", "memcmp", "strcmp", "setjmp", "longjmp", "mmap", "open", "close"),
}
"""With `puts` and `putchar`, which a compiler may call in place of `printf`."""


def identifiers(code: str) -> set[str]:
    """The identifiers of some C, outside its comments and literals."""
    return {token for token in TOKEN.findall(code) if token.isidentifier()}


def substituted(code: str, replacement: Callable[[str], str]) -> str:
    """The code with each of its `identifiers` replaced."""
    return TOKEN.sub(lambda m: replacement(m[0]) if m[0].isidentifier() else m[0], code)


class Scope:
    """Gives out identifiers that differ from each other, and from those that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*taken}

    def fresh(self, stem: str) -> str:
        name, number = stem, 1
        while name in self.taken:
            name = f"{stem}_{(number := number + 1)}"
        self.taken.add(name)
        return name


class FileNames:
    """The identifiers at the file scope of a test file."""

    def __init__(self, source: CSource) -> None:
        self.scope = Scope({*source.names, *source.functions, *source.variables})
        with_tags = Scope({*source.tags, *self.scope.taken})
        self._own = {name: with_tags.fresh(name) for name in HELPERS}
        """A helper is numbered if the source has its name too."""
        self.scope.taken |= {*self._own.values(), *source.macros}
        self.renamed: dict[str, str] = {}
        """The source's names that macros replace while it is included."""

    def make_room_for_the_runner(self, source: CSource, *, is_unity: bool) -> None:
        """Renames the source's `main`, and its own functions such as `exit` and `printf`."""
        needed = {"main", *_NEEDED_FROM_THE_LIBRARY, *["setUp", "tearDown"] * is_unity}
        for name in sorted(source.names & needed):
            self.renamed[name] = self.scope.fresh(f"source_{name}")
        self.scope.taken |= needed

    def for_stub(self, stub: Stub) -> str:
        """The name of a stub's function, by which the source then calls a library function."""
        if stub.kind == "missing":
            return self.of_source(stub.name)
        name = self.scope.fresh(stub.name + "_stub" * ("stub" not in stub.name))
        self.renamed |= {stub.name: name} if stub.kind == "library" else {}
        return name

    def own(self, code: str) -> str:
        """Code that has only the names of the helpers, as this file spells them."""
        return substituted(code, lambda name: self._own.get(name, name))

    def of_source(self, code: str) -> str:
        """Code that has only the source's names, as this file spells them."""
        return substituted(code, lambda name: self.renamed.get(name, name))
