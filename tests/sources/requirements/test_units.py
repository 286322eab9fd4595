"""Units in predicates, lists and tests are converted exactly, or refused."""

import json
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import casewright
from casewright import Status
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.evaluate import evaluate
from casewright.core.syntax import parse
from casewright.core.units import conversion_between
from casewright.core.units.durations import seconds

from support import codes, run, values_of, write
from support.testers import edit, fill, grid, records

pytestmark = pytest.mark.usefixtures("folder")

MILE = Fraction("1.609344")
UNITS = {
    "speed": "km/h",
    "limit": "mph",
    "cap": "kph",
    "velocity": "m/s",
    "accel": "m/s²",
    "distance": "m",
    "delay": "s",
    "wait": "ms",
    "engine": "rpm",
    "omega": "rad/s",
    "water": "°C",
    "air": "degC",
    "ambient": "K",
    "outside": "°F",
    "rise": "delta_degC",
    "share": "%",
    "raw": "ticks",
    "torque": "Nm",
    "mass": "kg",
    "tank": "mL",
    "cell": "0.1V",
    "ratio": "-",
}


def variables(kind="real"):
    rows = "".join(f"{name},{kind},{unit}\n" for name, unit in UNITS.items())
    return write("v.csv", f"name,type,unit\n{rows}")


def generated(predicate, kind="real", **options):
    return casewright.generate(variables(kind), predicates=predicate, **options)


@pytest.mark.parametrize(
    ("predicate", "plain"),
    [
        ("velocity > 36 km/h", lambda velocity: velocity > 10),
        ("velocity in 10..20 km/h", lambda velocity: 10 <= velocity * Fraction(18, 5) <= 20),
        ("36 < velocity <= 72kph", lambda velocity: 10 < velocity <= 20),
        ("wait in {1, 2 s}", lambda wait: wait in (1000, 2000)),
        ("wait > 1 min - 59.5 sec and 7 % 4 = 3", lambda wait: wait > 500),
        ("wait % 1 s < 5", lambda wait: wait % 1000 < 5),
        ("distance > 100 in or share < 15%", lambda distance, share: distance > 2.54 or share < 15),
        ("speed > limit", lambda speed, limit: speed > limit * MILE),
        ("speed > limit * 1.1", lambda speed, limit: speed > limit * MILE * Fraction("1.1")),
        ("speed - limit > 5 mph", lambda speed, limit: speed > (limit + 5) * MILE),
        ("speed > cap * 110 %", lambda speed, cap: speed * 10 > cap * 11),
        ("speed / cap > 110 %", lambda speed, cap: speed / cap > Fraction(11, 10)),
        (
            "speed * delay > distance",
            lambda speed, delay, distance: speed * delay * 5 > distance * 18,
        ),
        ("water > -40 °F", lambda water: water > -40),
        ("water > 98.6F", lambda water: water > 37),
        ("water - air > 9 °F", lambda water, air: water - air > 5),
        ("water > air + 9 deg F", lambda water, air: water > air + 5),
        ("(water + air) / 2 > 212 ℉", lambda water, air: water + air > 200),
        ("abs(water - 68 °F) < 5 K", lambda water: abs(water - 20) < 5),
        ("water - 20 °C > 5 K", lambda water: water > 25),
        ("water - 68 °F > 9 °F", lambda water: water > 25),
        ("water - 9 °F > air", lambda water, air: water - 5 > air),
        ("water > 5 K + 68 °F", lambda water: water > 25),
        ("water + ambient > air", lambda water, ambient, air: water + ambient > air),
        ("rise > 9 °F", lambda rise: rise > 5),
        ("water > ambient", lambda water, ambient: water + Fraction("273.15") > ambient),
        ("water - air > ambient", lambda water, air, ambient: water - air > ambient),
        (
            "abs(water - outside) > 5 K",
            lambda water, outside: abs(water * 9 + 160 - outside * 5) > 45,
        ),
        ("engine > 50 Hz", lambda engine: engine > 3000),
        ("omega > 300 rpm", lambda omega: omega > 31.41592653589793),
        ("accel > 2 g and mass < 500 g", lambda accel, mass: accel > 19.6133 and mass < 0.5),
        ("torque > 0.02 kNm", lambda torque: torque > 20),
        ("tank > 5L", lambda tank: tank > 5000),
        ("cell > 1200 mV", lambda cell: cell > 12),
        ("raw > 5 ticks", lambda raw: raw > 5),
        ("x > 5 km and x < 6000 m", lambda x: 5 < x < 6),
        ("x / y > 15 %", lambda x, y: x / y > Fraction(15, 100)),
        # The constants of these convert already.
        ("speed > limit * 1.6", lambda speed, limit: speed * 10 > limit * 16),
        ("speed > limit * 1.6 * 2", lambda speed, limit: speed * 10 > limit * 32),
        ("wait / 1000 > 5 s", lambda wait: wait > 5000),
        ("outside > water * 1.8 + 32", lambda outside, water: outside * 5 > water * 9 + 160),
        ("(outside - 32) * 5 / 9 > water", lambda outside, water: outside * 5 > water * 9 + 160),
        ("ambient > water + 273", lambda ambient, water: ambient > water + 273),
        ("speed * share / 100 > cap", lambda speed, share, cap: speed * share > cap * 100),
        ("distance < 0.5 * speed", lambda distance, speed: distance * 2 < speed),
        ("raw * 0.1 > 5 V", lambda raw: raw > 50),
        ("speed > ratio", lambda speed, ratio: speed > ratio),
    ],
)
def test_a_predicate_means_what_plain_arithmetic_says(predicate, plain):
    result = casewright.explain(variables(), predicates=predicate)
    assert codes(result) == []
    [decision], draw = result.decisions, random.Random(1)
    sizes = [1, 3, 10, 40, 300, 7000]
    outcomes = set()
    for _ in range(400):
        size = draw.choice(sizes)
        inputs = {name: Fraction(draw.randint(-size, size * 3) or 1, 3) for name in decision.types}
        inputs = {name: draw.choice([n, n, n, Fraction(1000)]) for name, n in inputs.items()}
        outcomes.add(outcome := plain(**inputs))
        assert evaluate(decision.predicate, inputs) == outcome, inputs
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("predicate", "code"),
    [
        ("speed > 5 s", "unit"),
        ("2 * speed > 5 s", "unit"),
        ("speed > cap + 10 %", "unit"),
        ("raw > wait", "unit"),
        ("raw > 5 counts", "unit"),
        ("omega > 5 Hz", "unit"),
        ("x > 2y", "unit"),
        ("x > 30 armed", "unit"),
        ("distance / x > 36 km/h", "unit"),
        ("speed > limit && (f & 4) == 4", "unit"),
        ("x > 2 m and m > 1", "ambiguous"),
        ("x > y + 15 %", "ambiguous"),
        ("x / y > 1 km/h and x / y < 1 m/s", "ambiguous"),
        ("share / 100 > 15 %", "ambiguous"),
        ("speed - limit > 5", "ambiguous"),
        ("speed > limit / 1.609", "ambiguous"),
        ("speed > limit * gain", "ambiguous"),
        ("outside > water * 1.8", "ambiguous"),
        ("outside > water - air", "ambiguous"),
        ("water - ambient > 5 K", "ambiguous"),
    ],
)
def test_what_cannot_be_converted_surely_is_refused(predicate, code):
    assert codes(generated(predicate)) == [code]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("real", ["27.7", "27.8"]),
        ("uint8", ["27", "28"]),
        ("float", ["27.777777", "27.777779"]),
    ],
)
def test_cases_are_decimals_on_each_side_of_a_fraction(kind, values):
    result = generated("velocity > 100 km/h", kind)
    assert codes(result) == []
    assert result.suites[0].conditions == ("velocity > 100 km/h",)
    assert values_of(result.suites[0], "velocity") == [(Fraction(value),) for value in values]


def test_a_value_with_no_decimal_form_is_not_called_infeasible():
    [suite] = generated("velocity = 100 km/h").suites
    assert {obligation.status for obligation in suite.obligations} == {Status.UNDECIDED}
    [suite] = generated("velocity > 1 mm/h and velocity < 2 mm/h").suites
    assert {obligation.status for obligation in suite.obligations} == {Status.COVERED}


def test_a_conversion_does_not_overflow():
    result = generated("delay > wait and delay > 5000000", "uint32")
    [suite] = result.suites
    assert (result.exit_code, suite.conditions[0]) == (0, "delay > wait")


def test_a_suffix_beside_a_float_in_another_scale_is_refused():
    assert codes(generated("water > 85.0F", "float")) == ["ambiguous"]
    assert codes(generated("speed > 85.0F", "float")) == []


def test_a_time_of_a_plc_counts_in_milliseconds():
    [suite] = casewright.generate(predicates="t > 5 s", variables="t: TIME").suites
    assert values_of(suite, "t") == [(5000,), (5001,)]


def test_a_guard_has_no_units():
    with pytest.raises(InputError):
        parse(SourceText("x > 100km"))


def test_one_spelling_loads_no_library():
    call = "casewright.generate(predicates='v > 30 km/h and v < 50 km/h and soc > 15 %')"
    program = f"import sys, casewright; assert {call}.suites; assert 'pint' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_durations_and_factors_are_exact():
    texts = ["200ms", "2 s", "24 h", "1.5 min", "3 km", "5", "soon"]
    assert [*map(seconds, texts)] == [Fraction(1, 5), 2, 86400, 90, None, None, None]
    assert conversion_between("mph", "KM/H").factor == MILE


@pytest.mark.parametrize(
    ("table", "declared"),
    [
        ("name,type,unit,Min,Max [mph]\nx,real,km/h,0,100", "real 0.0..160.9344 km/h"),
        ("name,type,unit,Min,Max\nx,int,km/h,1 mph,100 mph", "int 2..160 km/h"),
        ("name,type,unit,range\nx,int,ms,0..2 s", "int 0..2000 ms"),
        ("name,type,range\nx,int,0 km/h..250 km/h", "int 0..250 km/h"),
        ("name,unit,min,max,step\nx,°C,32 °F,212 °F,9 °F", "int 0..100 step 5 °C"),
        ("name,type,unit,factor\nx,uint8,V,20 mV", "real 0.0..5.1 step 0.02 V"),
    ],
)
def test_a_bound_may_have_a_unit_of_its_own(table, declared):
    [decision] = casewright.explain(write("v.csv", table), predicates="x > 3").decisions
    assert str(decision.variables[0]) == f"x: {declared}"


@pytest.mark.parametrize(
    ("declarations", "predicate", "values"),
    [
        (["x: 0..70 m/s", "MOST = 36 km/h"], "x > MOST", [10, 11]),
        (["x: int km/h", "MOST = 10 mph"], "x > MOST * 1.6", [16, 17]),
        (["x: int °F", "MOST = 100 °C", "MARGIN = 5 °C"], "x > MOST - MARGIN", [203, 204]),
        (["x: int °F", "MARGIN = 5 °C"], "x + MARGIN > 100", [91, 92]),
    ],
)
def test_a_named_constant_is_converted(declarations, predicate, values):
    [suite] = casewright.generate(predicates=predicate, variables=declarations).suites
    assert [x for (x,) in values_of(suite, "x")] == values


def test_a_constant_in_a_list_is_converted_to_the_unit_of_its_row():
    table = write("v.csv", "name,type,unit,value\nx,int,ms,\nWAIT,uint16,ms,0.5 s\n")
    [suite] = casewright.generate(table, predicates="x > WAIT").suites
    assert values_of(suite, "x") == [(500,), (501,)]


def test_a_constant_that_may_be_converted_by_hand_takes_no_unit_in_silence():
    assert codes(casewright.check(predicates="x > B", variables=["A = 5 ms", "B = A / 1000"])) == [
        "unit"
    ]


def assessed(table, kind="real"):
    tests = write("t.csv", table)
    return casewright.assess(variables(kind), predicates="speed > 30", tests=tests)


@pytest.mark.parametrize(
    "table",
    ["speed (mph)\n25\n10\n", "speed\n25 mph\n10mph\n", "speed [m/s]\n25 mph\n16.09344 km/h\n"],
)
def test_tests_are_converted_to_the_unit_of_their_variable(table):
    result = assessed(table)
    assert codes(result) == []
    assert values_of(result.suites[0], "speed") == [(10 * MILE,), (25 * MILE,)]


@pytest.mark.parametrize("table", ["speed (kg)\n25\n", "speed (knts)\n25\n", "speed\n25 kg\n"])
def test_a_test_in_an_unlike_unit_is_refused(table):
    assert codes(assessed(table)) == ["unit"]


def test_a_converted_value_is_not_rounded():
    [warning] = assessed("speed (mph)\n25\n", "int").diagnostics
    assert "'25 mph' is 40.2336 km/h, between the values 40 and 41" in warning.message


def test_headings_give_units_to_variables_that_have_none():
    tests = write("t.csv", "v (km/h),most (mph),expected\n40,30,false\n50,30,true\n")
    result = casewright.assess(predicates="v > most", tests=tests)
    assert (codes(result), result.score.percent) == ([], 100)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_kept_quantity_stays_as_it_was_typed(name):
    kept = write("t.csv", "velocity (km/h),Result\n100,ok\n")
    command = ["generate", variables(), "-e", "velocity > 10", "-o", name, "--keep"]
    for source in (kept, name):
        done = run(*command, source)
        assert (done.exit_code, "retired" in done.stderr) == (0, False)
        assert records(name)[0].items() >= {"velocity (m/s)": "100 km/h", "Result": "ok"}.items()


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize("options", [[], ["--keep"]])
def test_results_stay_when_a_heading_gains_its_unit(name, options):
    rules = write("r.csv", "id,predicate\nR1,speed > 30\n")
    run("generate", rules, "--var", "speed: real", "-o", name)
    fill(name)
    done = run("generate", rules, variables(), "-o", name, *options, *[name] * len(options))
    assert (done.exit_code, "retired" in done.stderr) == (0, False)
    assert all({"speed (km/h)", "Result"} <= row.keys() for row in records(name))


@pytest.mark.parametrize("heading", ["speed", "speed (km/h)"])
def test_results_stay_in_a_sheet_without_checksums(heading):
    command = ["generate", write("r.csv", "id,predicate\nR1,speed > 30\n"), variables()]
    run(*command, "-o", "out.csv")

    def as_in_the_first_release(rows):
        rows[:] = [row[:-1] for row in rows]
        rows[0][3] = heading

    edit("out.csv", as_in_the_first_release)
    fill("out.csv")
    assert "retired" not in run(*command, "-o", "out.csv").stderr
    assert grid("out.csv")[0].count("speed (km/h)") == 1
    assert all("Result" in row and "speed" not in row for row in records("out.csv"))


def test_every_output_shows_the_units():
    rules = write("r.csv", "id,predicate,group\nR1,velocity > 36 km/h,G\nR2,velocity < 5,G\n")
    sources = [rules, variables()]
    outputs = ["-o", "o.html", "-o", "o.py", "-o", "o.json", "-o", "o.xlsx", "--against", "car"]
    run("generate", *sources, *outputs)
    assert "velocity (m/s)" in run("generate", *sources).stdout
    assert "velocity (m/s)" in Path("o.html").read_text(encoding="utf-8")
    assert "velocity in m/s" in Path("o.py").read_text(encoding="utf-8")
    assert json.loads(Path("o.json").read_bytes())["suites"][0]["variables"][0]["unit"] == "m/s"
    assert records("o.xlsx", "Variables")[0]["unit"] == "m/s"
    assert "velocity = 10.0 m/s" in run("check", *sources).stdout
    assert "velocity: real m/s" in run("explain", *sources).stdout
