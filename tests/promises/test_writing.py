"""An output is written whole or not at all, to the file that its name leads to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import run

pytestmark = pytest.mark.usefixtures("folder")


def left():
    return {entry.name: entry.read_text() for entry in Path().iterdir()}


def test_when_the_disk_is_full():
    resource = pytest.importorskip("resource")
    names = [f"old.{suffix}" for suffix in ("xlsx", "html", "json", "csv", "txt")]
    for name in names:
        Path(name).write_text("earlier")
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "casewright",
            "generate",
            "-e",
            "a or b",
            "--force",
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
    assert run("generate", "-e", "a or b", "-o", "old.csv", "--force").exit_code == 130
    assert left() == {"old.csv": "earlier"}


@pytest.mark.skipif(os.name != "posix", reason="links and permissions differ elsewhere")
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.json"])
def test_links_and_permissions_stay(name):
    (link := Path(name)).symlink_to(target := Path("shared", name))
    assert run("generate", "-e", "a", "-o", link).exit_code == 0
    target.chmod(0o640)
    first = target.read_bytes()
    assert run("generate", "-e", "b", "-o", link).exit_code == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert target.read_bytes() != first


@pytest.mark.skipif(os.name != "posix", reason="links and pipes differ elsewhere")
def test_a_pipe_stays_a_pipe_and_a_loop_of_links_is_reported():
    os.mkfifo("pipe.txt")
    with os.fdopen(os.open("pipe.txt", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert run("generate", "-e", "a", "-o", "pipe.txt").exit_code == 0
        assert "P1-1" in pipe.read()
    Path("loop.csv").symlink_to("loop.csv")
    assert "cannot write the file" in run("generate", "-e", "a", "-o", "loop.csv").stderr
