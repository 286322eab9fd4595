"""However the command ends, it leaves no process, no temporary file and no traceback."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import ROOT, write

pytestmark = [
    pytest.mark.usefixtures("folder"),
    pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc and writes to /dev/full"),
]

COMMAND = [sys.executable, "-m", "casewright"]
SPECIFICATION = """module M;
process P(x: nat) y: nat post y = x end_process;
process Q(x: nat) y: nat post y = x end_process;
end_module;"""
HANGING = """import subprocess
def P(x):
    subprocess.run(["sleep", "600"])
Q = P
"""
TURNSTILE = [ROOT / "examples" / f"turnstile{end}" for end in (".puml", ".ctl", "-rules.ctl")]


def descendants(scratch):
    """The command lines of the living processes that have inherited this TMPDIR, by their ids."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={scratch}\0".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
    return found


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("arguments", "number"),
    [
        (["assess", "m.sofl", "--against", "hanging", "--jobs", "2"], signal.SIGTERM),
        (["check", *TURNSTILE, "--nusmv", "./nusmv"], signal.SIGKILL),
    ],
)
def test_a_signal_to_the_command_alone_ends_all_that_it_started(folder, arguments, number):
    write("m.sofl", SPECIFICATION)
    write("hanging.py", HANGING)
    Path(write("nusmv", "#!/bin/sh\nsleep 600\n")).chmod(0o755)
    (scratch := folder / "scratch").mkdir()
    command = [*COMMAND, *arguments, "--time-limit", "600"]
    process = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)})
    try:
        assert eventually(lambda: b"sleep\x00600\x00" in descendants(scratch).values())
        process.send_signal(number)
        assert process.wait() == -number
        assert eventually(lambda: not descendants(scratch))
        assert [*scratch.iterdir()] == []
    finally:
        for pid in descendants(scratch):
            os.kill(pid, signal.SIGKILL)


def test_a_signal_while_a_file_is_written_leaves_it_whole_and_alone(folder):
    program = (
        "import pathlib, signal; from casewright.runtime.atomic_write import replace_file\n"
        "replace_file(pathlib.Path('a'), b'new', lambda part: signal.raise_signal(signal.SIGTERM))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGTERM
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a": "new"}


@pytest.mark.parametrize(
    ("arguments", "redirection"),
    [
        ("--help", ">/dev/full"),
        ("--version", ">&-"),
        ("generate -e a -o a.csv", ""),
        ("generate -e a -o a.csv --format json", ">/dev/full"),
        ("serve --port 0 --no-browser", ">&-"),
    ],
)
def test_an_output_that_takes_nothing_gives_one_line(arguments, redirection):
    reading, writing = os.pipe()
    os.close(reading)
    command = ["sh", "-c", f'exec "$@" {arguments} {redirection}', "sh", *COMMAND]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(writing)
    [line] = [line for line in done.stderr.splitlines() if line != "wrote a.csv"]
    assert line.startswith("error[file]: cannot write to standard output: ")
    assert done.returncode == 2
    assert Path("a.csv").exists() == ("a.csv" in arguments)
