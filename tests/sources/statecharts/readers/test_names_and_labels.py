import pytest

import casewright
from casewright.core.diagnostics import NOWHERE
from casewright.sources.statecharts.readers.labels import parse_label

from support import codes
from support.charts import explained, puml

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("I2C/SPI error / log()", ("I2C/SPI error", None, "log()")),
        ("I2C/SPI error", ("I2C/SPI error", None, None)),
        ("on/off", ("on/off", None, None)),
        ("on/off/toggle()", ("on/off", None, "toggle()")),
        ("red/green/blue [ok] / f()", ("red/green/blue", "ok", "f()")),
        ("get/put(n) / f()", ("get/put(n)", None, "f()")),
        ("coin/unlock", ("coin", None, "unlock")),
        ("on/off()", ("on", None, "off()")),
        ("go/x=1", ("go", None, "x=1")),
        ("go/x = y / 2", ("go", None, "x = y / 2")),
        ("go/ f()", ("go", None, "f()")),
        ("go/buf[i] = 0", ("go", None, "buf[i] = 0")),
        ("go [g]/beep / 2", ("go", "g", "beep / 2")),
        ("go [g] x = y / 2", ("go", "g", "x = y / 2")),
        ("go ^m", ("go", None, "^m")),
        ("go [x = 1] ^m", ("go", "x = 1", "^m")),
        ("go / led = led ^mask", ("go", None, "led = led ^mask")),
        ("go [g] led = led ^mask", ("go", "g", "led = led ^mask")),
        ("go [g] led ^= 1", ("go", "g", "led ^= 1")),
        ("2^n ticks / f()", ("2^n ticks", None, "f()")),
        ("buf[i] full / f()", ("buf[i] full", None, "f()")),
        ("key[row] [ok]", ("key[row]", "ok", None)),
        ("pin[n].rose", ("pin[n].rose", None, None)),
        ("cell[i][j] [ok]", ("cell[i][j]", "ok", None)),
        ("go[ready]/f()", ("go", "ready", "f()")),
    ],
)
def test_where_a_label_is_cut(text, parts):
    [trigger], guard, action = parse_label(text, NOWHERE)
    assert (trigger, guard, action) == parts


def test_a_number_before_an_event_is_its_rank_but_numbered_prose_is_an_event():
    body = "[*] --> a ;; a --> b : 2. UP [g] ;; a --> c : 1. user logs in ;; a --> d : 3.5 V"
    found = [(t.rank, *t.label.triggers) for t in explained(*puml(body)).machines[0].transitions]
    assert found[1:] == [(2, "UP"), (None, "1. user logs in"), (None, "3.5 V")]


def states(body):
    vertices = explained(*puml(body)).machines[0].vertices
    return {v.name: v.parent and v.parent.name for v in vertices if v.kind == "state"}


@pytest.mark.parametrize(
    "body",
    [
        "state Left.Idle ;; state Right.Idle",
        "[*] --> Left.Idle ;; Left.Idle --> Right.Idle",
        "state Left { ;; state Idle ;; } ;; Left.Idle --> Right.Idle",
        "Left.Idle --> Right.Idle ;; state Right { ;; [*] --> Idle ;; }",
    ],
)
def test_dotted_names_are_substates_which_keep_their_dots_where_they_clash(body):
    assert states(body) == {"Left": None, "Right": None, "Left.Idle": "Left", "Right.Idle": "Right"}


def test_other_uses_of_dotted_names():
    assert states("[*] --> A.B.C ;; C --> v1.2") == {"A": None, "B": "A", "C": "B", "v1.2": None}
    assert states("set separator none ;; [*] --> A.B") == {"A.B": None}
    assert codes(casewright.explain(*puml("state A.x ;; state B.x ;; [*] --> x"))) == ["syntax"]


@pytest.mark.parametrize(
    ("more", "kind"),
    [("", "shallow history"), ("h --> a", "shallow history"), ("h --> a : e", "state")],
)
def test_a_substate_titled_h_is_a_history_unless_it_is_used_as_a_state(more, kind):
    body = f'state P {{ ;; state "H" as h ;; [*] --> a ;; }} ;; {more}'
    assert explained(*puml(body)).machines[0].vertices[1].kind == kind
