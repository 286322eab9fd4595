"""A small project pays little for its report."""

import subprocess
import sys

from support import write

CONFTEST = """import sys
def pytest_unconfigure():
    for name, module in [*sys.modules.items()]:
        print(name, type(getattr(module, "__loader__", None)).__name__, file=sys.stderr)
"""


def test_a_report_loads_no_solver_or_other_language_and_is_not_rewritten(folder):
    write("conftest.py", CONFTEST)
    write("shop.py", "def free(a, b):\n    return 1 if a and b else 0\n")
    write("test_shop.py", "import shop\ndef test_free():\n    assert shop.free(1, 1)\n")
    command = [sys.executable, "-m", "pytest", "--mcdc=shop"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaders = dict(line.split() for line in done.stderr.splitlines())
    assert loaders["casewright.api"] == "SourceFileLoader"
    needless = ["solve.smt", "sources.c.parsed_file", "core.syntax", "model.statecharts"]
    assert not {f"casewright.{name}" for name in needless} & loaders.keys()
