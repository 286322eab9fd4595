import os
from pathlib import Path

import pytest

import casewright
from casewright.core import limits
from casewright.workbench.tasks import JobRunner

from support import codes, write
from support.charts import explained, puml

pytestmark = pytest.mark.usefixtures("folder")


def arrows(body):
    return [str(t) for t in explained(*puml(f"state a ;; {body}")).machines[0].transitions]


def write_lines(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    return write(name, text.replace(" ;; ", "\n"))


@pytest.mark.parametrize(
    ("directives", "written", "label"),
    [
        ("!define N 2", "N xN N_1 a.N $N", "2 xN N_1 a.2 $2"),
        ("!define N 2 ;; !define M N + K ;; !undef N ;; !define K 7", "M N", "2 + K N"),
        ("!define N N + 1", "N", "N + 1"),
        ("!define E(x) x##_done x_y", 'E("go")', "go_done x_y"),
        ('!define E(x, y="b") x y ;; !define E() c', "E(f(1,2)) E()", "f(1,2) b c"),
        ("!define E(x) x K ;; !define K 9", "E(E(1))", "1 9 9"),
        ('!$v = 3 ;; !$v ?= 4 ;; !$w ?= "w"', "$v x$v $vx $w$v", "3 x3 $vx w3"),
        ('!$v = 1 + 2 * (3 - -7 / 2) ;; !$t = "5" + 1', "$v $t", "13 51"),
        ("!function $f($a) !return $a + 1", "e$f($f(1))", "e3"),
        ("!$i = 0 ;; !while $i < 3 ;; !$i = $i + 1 ;; !endwhile", "e$i", "e3"),
        ("!theme plain ;; !include <C4/C4_Context>", '%upper("e") [n%m(2)]', "E [n%m(2)]"),
        ('!$c = %darken("red", 9) ;; skinparam Color $c ;; footer %date()', "e", "e"),
        ('!$data = { ;; "a": ["}"] ;; } ;; skinparam Color $data.a', "e", "e"),
    ],
)
def test_macros_expand_as_in_plantuml(directives, written, label):
    assert arrows(f"{directives} ;; a --> b : {written}") == [f"a --> b : {label}"]


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("ifdef N", True),
        ("ifdef v", False),
        ("ifdef X || $v", True),
        ("ifndef N", False),
        ('if $v == "3" && %not(%variable_exists("$w"))', True),
        ("if $v - 3", False),
        ("if N > 10", True),  # A !define is text.
    ],
)
def test_conditions(test, holds):
    inner = "!if 0 ;; a --> x ;; !elseif 1 ;; a --> yes ;; !else ;; a --> y ;; !endif"
    body = f"!define N 7 ;; !$v = 3 ;; !{test} ;; {inner} ;; !else ;; a --> no ;; !endif"
    assert arrows(body) == ["a --> yes" if holds else "a --> no"]


@pytest.mark.parametrize(
    "definition",
    [
        "!definelong PAIR(s, t) ;; s --> t ;; t --> s ;; !enddefinelong",
        "!procedure PAIR($s, $t) ;; $s --> $t ;; $t --> $s ;; !endprocedure",
        "!unquoted procedure PAIR($s, $t) ;; !$u = $t ;; $s --> $u ;; $u --> $s ;; !end procedure",
    ],
)
def test_the_lines_of_a_macro_have_the_place_of_its_call(definition):
    [machine] = explained(*puml(f'state a ;; {definition} ;; PAIR(a, "b")')).machines
    line = definition.count(";;") + 4
    found = [(str(transition), transition.place.line) for transition in machine.transitions]
    assert found == [("a --> b", line), ("b --> a", line)]


def test_included_files_have_their_own_places_and_checksums():
    write_lines("parts/outer.iuml", "' one ;; a --> b ;; !include inner.iuml")
    write_lines("parts/inner.iuml", "@startuml ;; b --> c ;; @enduml ;; c --> d")
    result = casewright.explain(*puml("state a ;; !include parts/outer.iuml"))
    places = [(t.place.file, t.place.line) for t in result.design.machines[0].transitions]
    assert places == [("parts/outer.iuml", 2), ("parts/inner.iuml", 2)]
    assert [*result.checksums] == ["model.puml", "parts/outer.iuml", "parts/inner.iuml"]


@pytest.mark.parametrize(
    ("directives", "targets"),
    [
        ("!include p.puml ;; !include p.puml", "b"),
        ("!include_many p.puml ;; !include_many p.puml", "bb"),
        ("!include p.puml!1 ;; !include p.puml!0", "cdeb"),
        ("!include p.puml!two", "cde"),
        ("!includesub p.puml!S", "ce"),
        ('!$name = "p" ;; !include %dirpath()/$name.puml', "b"),
    ],
)
def test_parts_of_a_file(directives, targets):
    marked = "!startsub S ;; a --> {} ;; !endsub"
    second = f"{marked.format('c')} ;; a --> d ;; {marked.format('e')}"
    write_lines("p.puml", f"@startuml ;; a --> b ;; @enduml ;; @startuml(id=two) ;; {second}")
    assert arrows(directives) == [f"a --> {target}" for target in targets]


DOUBLING = " ;; ".join(f"!define M{n + 1}(x) M{n}(x) M{n}(x)" for n in range(18))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("!include model.puml", "syntax"),
        ("!include_many model.puml!7", "unknown-name"),
        ("!includesub model.puml!S", "unknown-name"),
        ("!define F(x) F(x) ;; F(1)", "too-large"),
        (f"!define M0(x) x ;; {DOUBLING} ;; M18(a)", "too-large"),
        ('!$t = "ab" ;; !while 1 ;; !$t = $t + $t ;; !endwhile', "too-large"),
        ("!while 1 ;; !endwhile", "too-large"),
        ("!$v = " + "(" * 99, "syntax"),
        ("!$v = 1 / 0", "syntax"),
        ("!ifdef X", "syntax"),
        ("!else", "syntax"),
        ("!define F(x) x ;; F(1, 2)", "unknown-name"),
        ("a --> b : %date()", "unsupported"),
        ('!$v = %getenv("X") ;; !if %strlen($v) > 1 ;; !endif', "unsupported"),
        ('!$v = %set_variable_value("$w", 1)', "unsupported"),
        ('!$data = {"s": "b"} ;; a --> $data.s', "unsupported"),
        ("!foreach $s in [1] ;; !endfor", "unsupported"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_applied_is_refused(body, code, monkeypatch):
    monkeypatch.setattr(limits, "PREPROCESSOR_STEPS", 2000)
    assert codes(casewright.explain(*puml(f"[*] --> a ;; {body}"))) == [code]


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        ("more.iuml", "unknown"),
        ("https://example.invalid/more.iuml", "unknown"),
        ("pipe", "unknown"),
        ("../styles/dark.iuml", "holds"),
    ],
)
def test_nothing_is_proved_without_an_include_that_may_hold_more_than_styles(target, verdict):
    if hasattr(os, "mkfifo"):
        os.mkfifo("pipe")
    body = f"[*] --> a ;; a --> a : e ;; b --> a : e ;; !include {target}"
    result = casewright.check(*puml(body, ctl="SAFE(b)"))
    assert "is not included" in result.diagnostics[0].message
    assert [outcome.verdict for outcome in result.properties] == [verdict]


def test_the_workbench_includes_unsaved_text_and_nothing_outside_its_folder():
    for name in ("secret.iuml", "served/.hidden.iuml", "served/saved.iuml"):
        write_lines(name, f"a --> b : {Path(name).stem}")
    Path("served/link.iuml").symlink_to(secret := Path("secret.iuml").resolve())
    targets = ("saved.iuml", "../secret.iuml", secret, "link.iuml", ".hidden.iuml", "open.iuml")
    text = "\n".join(["[*] --> a", *(f"!include {target}" for target in targets)])
    files = [{"name": "m.puml", "text": text}, {"name": "open.iuml", "text": "a --> b : unsaved"}]
    with JobRunner(print)._copies({"folder": "served", "files": files}):
        result = casewright.explain("m.puml")
    events = [transition.label.triggers for transition in result.design.machines[0].transitions]
    assert (events, codes(result)) == ([(), ("saved",), ("unsaved",)], ["skipped"] * 4)
