"""Code that a probe could disturb, or that could earn credit it does not deserve."""

import asyncio
import enum
import gc
import sys
import weakref

import pytest

from support.measuring import Measured, conditions, lines, paths, seen
from support.programs import Loud, World


def both_ways(source):
    """The log of a plain run, and that of a measured one."""
    logs = []
    for run in (lambda names: exec(source, names), lambda names: Measured(source, names)):
        world = World(0, loud=True)
        run(
            {
                "say": world.log.append,
                "no": Loud(world, "no", False),
                "yes": Loud(world, "yes", True),
            }
        )
        logs.append(repr(world.log))
    return logs


@pytest.mark.parametrize(
    "frame", ["{}", "def f():\n {}\nf()", "def f():\n locals()\n {}\nf()", "class C:\n {}"]
)
@pytest.mark.parametrize(
    "statement",
    [
        "say(0 or [])",
        "say(no or yes)",
        "say((no and yes) or no)",
        "say((yes or no) and (no or yes) and yes)",
        "say(not (yes and no))",
        "if (t := no or yes): say(t)",
        "if (t := yes or no) and no: say(t)",
        "if (no or yes) if yes else no: say(1)",
        "say(((no or yes) if yes else no) or no)",
        "say([x for x in (no, yes) if x and yes or no])",
        "say(f'{no or yes} {1 if yes and no else 2}')",
        "assert no or yes, say(1)",
        "say(1 < (say('middle') or 5) < 9 and yes)",
    ],
)
def test_operands_keep_their_values_and_are_tested_as_often(frame, statement):
    plain, measured = both_ways(frame.format(statement))
    assert measured == plain != "[]"


def test_last_operand_is_read_only_where_that_runs_no_code():
    world = World(0, loud=True)
    measured = Measured("def f(a, b): return a and b").call((1, Loud(world, "b", True)), (0, 0))
    [decision] = measured.report().decisions
    assert (list(decision.seen), world.log) == (["F-", "T?"], [])
    assert "not observable" in decision.conditions[1].reason
    assert conditions(measured.report()) == {"a": "missing", "b": "missing"}
    assert conditions(measured.report("cc")) == {"a": "covered", "b": "missing"}
    assert seen(measured.call((1, []), (1, object())).report()) == [["F-", "T?", "TF", "TT"]]


def test_chain_is_a_condition_for_each_comparison():
    calls = []
    measured = Measured("def f(m):\n if 1 < m() < 9: pass")
    file = measured.call(*(lambda n=n: calls.append(n) or n for n in (0, 5, 10))).report()
    assert calls == [0, 5, 10]
    assert conditions(file) == {"1 < m()": "covered", "m() < 9": "covered"}


def test_places_where_walrus_is_banned():
    measured = Measured("""
        a, b = 0, [1]
        listed = [x for x in a or b]
        class C:
            own = [x for x in b if x and b]
        def f(x: a or b = a or b) -> a and b: pass
        g = [(lambda: a or b)() for _ in (lambda: a or b)()]
    """)
    assert seen(measured.report()) == [["FT"], ["TT"], ["FT"], ["FT"], ["FT"]]
    assert measured.names["f"].__annotations__ == {"x": [1], "return": 0}


def test_annotations_keep_their_text():
    source = "from __future__ import annotations\ndef f(x: a or b): pass\ny: a and b = 1"
    names = Measured(source).names
    assert (names["f"].__annotations__, names["__annotations__"]) == (
        {"x": "a or b"},
        {"y": "a and b"},
    )


def test_live_generators_share_no_counter():
    measured = Measured("""
        def f():
            inner = (1 for a, b, c in [(0, 0, 1)] if a or b or c)
            return list(1 for a, b in [(1, 0)] if a and next(inner) and b)
    """)
    assert seen(measured.call(()).report()) == [["FFT"], ["TTF"]]


def test_temporaries_do_not_show():
    names = Measured("""
        import enum, typing
        yes = 1
        class Size(enum.Enum):
            SMALL = 0 or yes
            if yes and yes: LARGE = 2
        class Point(typing.NamedTuple):
            x: int = yes and 4
        class Private:
            def get(self, __a): return self and __a
        def keywords(a, b):
            for _ in [1]:
                if a and b: del _
            assert "a" in locals()
            return locals(), vars(), dir(), eval("dir()")
    """).names
    assert list(names["Size"].__members__) == ["SMALL", "LARGE"]
    assert (names["Point"](), names["Private"]().get(3)) == ((4,), 3)
    assert [sorted(result) for result in names["keywords"](1, 1)] == [["a", "b"]] * 4
    assert not [name for name in [*names, *vars(names["Private"])] if "casewright" in name]


@pytest.mark.parametrize(
    "finish", ["return ref() is None", "try: return ref() is None\n finally: pass"]
)
def test_temporaries_keep_nothing_alive(finish):
    source = f"def f():\n x = None or Thing()\n ref = weak(x)\n del x\n {finish}"
    assert Measured(source, {"Thing": type("Thing", (), {}), "weak": weakref.ref}).names["f"]()


def test_suspended_generator_and_coroutine_keep_their_vectors():
    measured = Measured(
        """
        def f(a, b):
            if a and b: yield 1
        async def g(a, b):
            if a or b: await sleep(0)
        """,
        {"sleep": asyncio.sleep},
    )
    kept = measured.names["f"](1, 1), measured.names["g"](0, 0 + 1)
    for generator in kept:
        generator.send(None)
    file = measured.report()
    assert (seen(file), paths(file)) == ([["TT"], ["FT"]], [])


def test_swallowed_exception_credits_no_branch():
    measured = Measured("""
        from contextlib import suppress
        def f(d):
            with suppress(KeyError):
                if d["k"]:
                    return 1
            return 2
    """)
    file = measured.call({}).report()
    assert (seen(file), paths(file), lines(file)) == ([[]], [], [5])


@pytest.mark.parametrize("value", [True, False])
def test_exception_in_mid_path_keeps_vectors_and_credits_no_path(value):
    measured = Measured("def f(a):\n if a: a = 2\n 1 / 0\n return a")
    with pytest.raises(ZeroDivisionError):
        measured.call(value)
    file = measured.report()
    assert (seen(file), paths(file), lines(file)) == ([["FT"[value]]], [], [4] if value else [2, 4])


def test_finally_that_returns():
    measured = Measured("def f(a, b):\n try: return a\n finally: return b")
    assert measured.names["f"](1, 2) == 2
    assert (paths(measured.report()), paths(measured.report(), "missing")) == ([""], [])


def test_nesting_limit_falls_back_to_plainer_probes():
    loops = "".join(f"{' ' * n}for _ in [1]:\n" for n in range(1, 21))
    file = Measured(f"def f(a, b):\n{loops}{' ' * 21}if a and b: return").call((1, 0)).report()
    assert seen(file) == [["TF"]]
    assert "0" in paths(file)


def test_match_tells_a_failed_guard_from_a_failed_pattern():
    source = """
        def f(x, ok):
            match x:
                case 1 if ok: return "one"
                case %s: return "other"
    """
    file = Measured(source % "_").call((2, True)).report()
    assert (seen(file), paths(file), paths(file, "missing")) == ([[]], ["2"], ["1"])
    file = Measured(source % "2").call((1, False)).report()
    assert (seen(file), paths(file), paths(file, "missing")) == ([["F"]], ["0"], ["1", "2"])


def test_function_for_numba_is_left_alone_and_named():
    measured = Measured(
        "if 0: import numba\n@numba.njit\ndef f(a):\n if a: return 1",
        {"numba": type("Numba", (), {"njit": lambda function: function})},
    )
    assert measured.names["f"].__code__.co_varnames == ("a",)
    assert conditions(measured.call(1, 0).report()) == {"a": "missing"}
    assert "numba" in next(iter(measured.log)).message


def test_name_error_credits_nothing():
    measured = Measured("def f(vip, n):\n if vip or n > LIMT: return 1").call((True, 0))
    with pytest.raises(NameError):
        measured.call((False, 0))
    [decision] = measured.report().decisions
    assert (list(decision.seen), {gap.vector for gap in decision.wanted}) == (
        ["T-"],
        {"FT", "FF"},
    )


def test_conditional_expression_has_two_outcomes_and_a_column():
    [decision] = Measured("def f(n):\n    return 0 if n > 50 else 5").call(60).report().decisions
    assert (decision.extent[:2], decision.outcomes) == (
        (2, 17),
        {True: "covered", False: "missing"},
    )


def test_only_the_condition_that_decided_is_covered():
    file = Measured("def f(a, b, c):\n if a or b or c: pass").call((0, 1, 0), (0, 0, 0)).report()
    assert conditions(file) == {"a": "missing", "b": "covered", "c": "missing"}


def test_generator_expression_need_not_be_exhausted():
    file = Measured("def f(): return any(n > 0 for n in [3, 4])").call(()).report()
    assert (file.decisions, paths(file, "missing"), lines(file)) == ((), [], [])


def test_loop_that_is_always_entered_can_be_justified():
    measured = Measured(
        "def f():\n for s in Suit:  # casewright: justify: Suit has members\n  s",
        {"Suit": enum.Enum("Suit", "HEARTS")},
    )
    file = measured.call(()).report()
    assert (file.score("paths").percent, paths(file, "justified")) == (100, ["0"])


def test_return_in_try_is_credited_only_once_it_has_a_value():
    measured = Measured("def f(table):\n try: return table['k']\n finally: pass")
    with pytest.raises(KeyError):
        measured.call({})
    assert paths(measured.report(), "missing") == [""]
    assert paths(measured.call({"k": 1}).report()) == [""]


def test_float_condition_is_never_called_infeasible():
    measured = Measured("def f(x):\n if x > 0 and x + 1.0 == x: pass").call(1.0, -1.0)
    assert set(conditions(measured.report()).values()) == {"missing"}
    assert set(conditions(measured.call(1e17).report()).values()) == {"covered"}


def test_exception_groups():
    measured = Measured("""
        def f(*errors):
            try:
                raise ExceptionGroup("", errors)
            except* KeyError:
                a = 1
            except* OSError:
                a = 2
            return a
    """)
    assert lines(Measured(measured.source.decode()).call(KeyError()).report()) == [7]
    assert lines(measured.call((KeyError(), OSError())).report()) == []


def test_recursion_goes_as_deep_and_raises_the_same():
    source = "def f(n):\n global depth\n depth = n\n if n or not n: f(n + 1)"
    plain, measured = {}, Measured(source).names
    exec(source, plain)
    for names in (plain, measured):
        with pytest.raises(RecursionError) as caught:
            names["f"](0)
        assert caught.value.__context__ is None
    assert plain["depth"] == measured["depth"]


def test_large_decisions_and_long_chains_of_elif():
    pairs = " and ".join(f"(v[{n}] or v[{n + 1}])" for n in range(0, 60, 2))
    file = Measured(f"def f(v):\n if {pairs}: pass").call([0, 1] * 30).report()
    assert seen(file) == [["FT" * 30]]
    chain = "".join(f" elif n == {n}: return {n}\n" for n in range(1, 300))
    measured = Measured(f"def f(n):\n if n == 0: return 0\n{chain}").call(*range(301))
    assert measured.report().score("paths").percent == 100


def test_memory_does_not_grow_with_the_run():
    measured = Measured("""
        def f(n):
            locals()
            for i in range(n):
                try:
                    [x for x in (i, 0) if x % 2 and 1 / (x % 3) and x]
                except ZeroDivisionError:
                    pass
    """)
    sizes = []
    for rounds in (20, 500):
        measured.call(*[12] * rounds)
        gc.collect()
        sizes.append(sys.getallocatedblocks())
    assert sizes[1] - sizes[0] < 100
