"""Under a cap on memory, the answer is the same, or else undecided."""

import subprocess
import sys

import pytest

from support import ROOT, run

FILES = [ROOT / "examples" / f"turnstile{ending}" for ending in (".puml", ".ctl", "-visit.puml")]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces such a cap")
@pytest.mark.parametrize("megabytes", [600, 4000])
def test_diagrams_under_a_cap(megabytes):
    import resource

    done = subprocess.run(
        [sys.executable, "-m", "casewright", "check", *FILES],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [megabytes << 20] * 2),
        capture_output=True,
        text=True,
    )
    if megabytes < 1000:
        assert (done.returncode, "memory ran out" in done.stdout) == (3, True)
    else:
        assert done.stdout.splitlines()[-1] == run("check", *FILES).stdout.splitlines()[-1]
