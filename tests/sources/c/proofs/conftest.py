import re
from dataclasses import replace

import pytest

from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.program.instructions import DataModel
from casewright.sources.c.program.reading import read_program
from casewright.sources.c.proofs import Prover

PRELUDE = (
    "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;"
    " typedef unsigned long size; int outside(void); void take(void *); void look(const void *);"
)
LIBRARY = """# 1 "library.h"
void *memset(void *, int, unsigned long); void *memcpy(void *, const void *, unsigned long);
unsigned long strlen(const char *); long strtol(const char *, char **, int); double sin(double);
void qsort(void *, unsigned long, unsigned long, int (*)(const void *, const void *));
void *malloc(unsigned long); _Noreturn void longjmp(void *, int), abort(void);
"""


@pytest.fixture(scope="session")
def unit_of(tmp_path_factory):
    """Reads C that needs no preprocessor as a unit for x86-64, without starting a compiler."""
    (path := tmp_path_factory.mktemp("proofs") / "subject.c").write_text("int x;\n")
    template = read_unit(path)
    profile = template.profile._replace(triple="x86_64-linux-gnu")

    def read(code, **changes):
        text = f'{LIBRARY}# 1 "{path}"\n{PRELUDE} {code}\n'
        arguments = ["--target=x86_64-linux-gnu"]
        program, functions = read_program(
            text, arguments, "library.h".__ne__, DataModel(4, 8, False)
        )
        program.doubt = ""
        changes = {"profile": profile, "program": program, "functions": functions, **changes}
        return replace(template, **changes)

    return read


@pytest.fixture(scope="session")
def never_true(unit_of):
    """The reason why the condition that stands in `(( ))` is never true, if there is one."""

    def reason(code, **changes):
        unit = unit_of(code, **changes)
        [(name, number, position)] = [
            (function.name, number, position)
            for function in unit.functions.values()
            for number, decision in enumerate(function.decisions)
            for position, span in enumerate(decision.conditions)
            if re.search(r"\(\( $", function.text[: span.start])
        ]
        return Prover(unit, 30).against_condition(name, number, position, True)

    return reason
