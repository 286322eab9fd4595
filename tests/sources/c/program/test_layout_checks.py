"""Where the user's compiler and clang disagree, the program says that it is in doubt."""

import pytest

from casewright.sources.c.building import unit
from casewright.sources.c.program import reading
from tests.support.c_lowering import lowered
from tests.support.c_programs import needs

pytestmark = needs("gcc")
PAIR = "struct pair { char c; int i; }"
BITS = "struct bits { unsigned a : 3, b : 7; }"


@pytest.fixture
def doubt(tmp_path, monkeypatch):
    """The doubt about a text, when clang is not told of some of the compiler's options."""

    def doubt(text, *hidden):
        def untold(function, at):
            def call(*arguments, **options):
                told = [each for each in arguments[at] if each not in hidden]
                return function(*arguments[:at], told, *arguments[at + 1 :], **options)

            return call

        monkeypatch.setattr(reading, "parsed_unit", untold(reading.parsed_unit, 1))
        monkeypatch.setattr(unit, "target_of", untold(unit.target_of, 0))
        found = lowered(tmp_path, text, *hidden).doubt
        return found.removeprefix("the compiler does not confirm that ")

    return doubt


@pytest.mark.parametrize(
    ("text", "option", "claim"),
    [
        (
            f"{PAIR}; int f(struct pair *p) {{ return p->i; }}",
            "-fpack-struct",
            "`struct pair` has 8",
        ),
        (
            f"void f(void *p) {{ {PAIR}; ((struct pair *)p)->i = 0; }}",
            "-fpack-struct",
            "`struct pair`",
        ),
        ("struct { char c; int i; } *p;", "-fpack-struct", "`*p` has 8 bytes"),
        ("void f(void) { char v[sizeof(enum { A })]; }", "-fshort-enums", "`v` has 4 bytes"),
        (
            "enum e { A }; int f(void) { return sizeof(enum e); }",
            "-fshort-enums",
            "`sizeof(enum e)`",
        ),
        (f"enum {{ N = sizeof({PAIR}) }}; int n = N;", "-fpack-struct", "`N` is 8"),
        ("int n;", "-funsigned-char", "`(char)-1 < 0` is"),
        ("int n;", "-fsingle-precision-constant", "`sizeof(1.0)` is 8"),
        (f"{BITS} s;", "-funsigned-bitfields", "`-funsigned-bitfields` is not modelled"),
    ],
)
def test_an_option_that_clang_does_not_follow_is_found_out(doubt, text, option, claim):
    assert doubt(text, option).startswith(claim)


def test_the_places_of_bit_fields_are_checked(doubt):
    text = f"#pragma scalar_storage_order big-endian\n{BITS} s;"
    assert doubt(text) == "`a` is at byte 0 of `s`, bit 0"


def test_options_that_clang_follows_leave_no_doubt(tmp_path):
    text = f"#include <stdio.h>\n{PAIR} p; {BITS} b; enum e {{ A }} e; FILE *file;"
    assert not lowered(tmp_path, text, "-fpack-struct", "-fshort-enums", "-Werror").doubt
