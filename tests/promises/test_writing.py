"""An output that cannot be written whole leaves the earlier file as it was."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import run

pytestmark = pytest.mark.usefixtures("folder")


def left():
    return {each.name: each.read_text() for each in Path().iterdir()}


def test_when_the_disk_is_full():
    resource = pytest.importorskip("resource")
    names = [f"old.{each}" for each in ("xlsx", "html", "json", "csv", "txt")]
    for each in names:
        Path(each).write_text("earlier")
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "casewright",
            "generate",
            "-e",
            "a or b",
            *(f"-o{e}" for e in names),
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("cannot write the file")) == (2, len(names))
    assert left() == dict.fromkeys(names, "earlier")


def test_on_ctrl_c(monkeypatch):
    def interrupted(path, data):
        path.write_text("half")
        raise KeyboardInterrupt

    Path("old.csv").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert run("generate", "-e", "a or b", "-o", "old.csv").exit_code == 130
    assert left() == {"old.csv": "earlier"}
