"""Builds and runs generated C."""

import shutil
import subprocess

import pytest

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror"]


def build(*arguments):
    """Builds `program` as C99, with no warning."""
    subprocess.run(["cc", "-std=c99", *STRICT, *arguments, "-o", "program"], check=True)


def run_program(**environment):
    """The status of `program`, and the lines that it prints."""
    environment = {name: str(value) for name, value in environment.items()}
    done = subprocess.run(["./program"], capture_output=True, encoding="utf-8", env=environment)
    return done.returncode, done.stdout.splitlines()
