"""No proof takes a name for a constant if some file of the project can assign it."""

from pathlib import Path

import pytest

from casewright.sources.python.proofs.codebase import Codebase

from support.measuring import project

pytestmark = pytest.mark.usefixtures("folder")
LIMITS = "STRICT = False\ndef accept(size):\n if STRICT and size > 10: return 0\n return 1\n"


def may_change(files):
    project({"pkg/__init__.py": "", "pkg/limits.py": LIMITS, "pkg/other.py": "", **files})
    file = Path("pkg/limits.py")
    return bool(Codebase(Path.cwd(), [file]).assigned_in(file) & {"STRICT", "*"})


@pytest.mark.parametrize(
    "code",
    [
        "limits.STRICT = True",
        "import pkg.limits\npkg.limits.STRICT |= True",
        "from pkg import limits as m\ndel m.STRICT",
        "import pkg.limits as m\nx, m.STRICT = 1, 2",
        "for limits.STRICT in (0, 1): pass",
        "setattr(limits, 'STRICT', True)",
        "setattr(limits, key.upper(), True)",
        "limits.__setattr__(key, True)",
        "monkeypatch.setattr(limits, 'STRICT', True)",
        "monkeypatch.setattr('pkg.limits.STRICT', True)",
        "mock.patch('pkg.limits.STRICT', True)",
        "mock.patch(f'{HOME}.STRICT', True)",
        "mock.patch(f'pkg.limits.{key}', True)",
        "mock.patch.object(limits, 'STRICT', True)",
        "mock.patch.object(target=limits, attribute='STRICT')",
        "mock.patch.multiple('pkg.limits', STRICT=True)",
        "mock.patch.multiple(target='pkg.limits', **settings)",
        "HOME = 'pkg.limits'\nmock.patch.multiple(HOME, STRICT=True)",
        "mock.patch.dict('pkg.limits.__dict__', STRICT=True)",
        "mock.patch.dict(limits.__dict__, STRICT=True)",
        "vars(limits)['STRICT'] = True",
        "limits.__dict__.update(settings)",
        "limits.accept.__globals__['STRICT'] = True",
        "monkeypatch.setitem(accept.__globals__, 'STRICT', True)",
        "m = limits\nsetattr(m, key, True)",
        "configure(limits)",
        "import pkg\nconfigure(getattr(pkg, 'limits'))",
        "def switch(module): module.STRICT = True",
        "sys.modules['pkg.limits'].STRICT = True",
        "setattr(importlib.import_module('pkg.limits'), key, 1)",
        "m = importlib.import_module(name)\nsetattr(m, key, 1)",
        "exec('limits.STRICT = True')",
        "limits.STRICT = True\nprint 'no longer Python'",
    ],
)
@pytest.mark.parametrize("name", ["cli.py", "tests/conftest.py"])
def test_what_can_assign_a_constant(name, code):
    assert may_change({name: f"from pkg import limits\n{code}"})


@pytest.mark.parametrize(
    "code",
    [
        "globals()['STRICT'] = True",
        "def load(settings): globals().update(settings)",
        "vars().update(settings)",
        "import sys\nsetattr(sys.modules[__name__], key, 1)",
        "exec(open('local.py').read())",
    ],
)
def test_a_module_can_assign_its_own_constant_indirectly(code):
    assert may_change({"pkg/limits.py": LIMITS + code})


@pytest.mark.parametrize(
    "code",
    [
        "setattr(getattr(pkg, 'limits'), key, 1)",
        "setattr(getattr(pkg, name), key, 1)",
        "m = getattr(pkg, name, None)\nsetattr(m, key, 1)",
        "vars(getattr(pkg, 'limits')).update(settings)",
        "setattr(vars(pkg)['limits'], key, 1)",
        "setattr(pkg.__dict__[name], key, 1)",
        "setattr(__import__(name).limits, key, 1)",
    ],
)
def test_a_module_is_followed_out_of_its_package(code):
    assert may_change({"cli.py": f"import pkg\n{code}"})


@pytest.mark.parametrize("use", ["from pkg import rules", "from pkg import *"])
def test_a_module_is_followed_under_other_names(use):
    files = {"pkg/__init__.py": "from . import limits as rules"}
    assert may_change({**files, "cli.py": f"{use}\nsetattr(rules, key, 1)"})


@pytest.mark.parametrize(
    "code",
    [
        "print(limits.STRICT, limits.accept(1), getattr(limits, key))",
        "from pkg.limits import STRICT\nSTRICT = True",
        "from pkg import other\nother.STRICT = True",
        "mock.patch('pkg.other.STRICT', True)",
        "limits.LOOSE = True\nmonkeypatch.setattr(limits, 'LOOSE', 1)",
        "class A:\n def f(self, key): self.STRICT = 1; setattr(self, key, 1)",
        "hints = eval(text, vars(sys.modules[name]))\nsetattr(thing, key, f.__globals__)",
        "def fill(thing, key): setattr(thing, key, 1)",
        "globals()['STRICT'] = vars(limits)['STRICT']",
    ],
)
def test_what_leaves_a_constant_alone(code):
    installed = {"env/pyvenv.cfg": "", "env/lib/x.py": "import limits\nlimits.STRICT = 1"}
    assert not may_change({"cli.py": f"from pkg import limits\n{code}", **installed})
