"""Runs a case through the public API and the command, in a temporary folder."""

import json
import subprocess
import sys
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casewright
from casewright.runtime.workspace import Workspace
from casewright.selftest.answers import ANSWERS, agrees
from casewright.selftest.cases import KnownCase

_SECONDS = 120
"""Far more than any case needs, so that a slow machine gives the same answers."""


@dataclass(frozen=True, slots=True)
class Outcome:
    case: KnownCase
    actual: Mapping[str, object]
    exception: str | None = None

    def agrees(self, name: str) -> bool:
        return name in self.actual and agrees(self.case.expected[name], self.actual[name])

    @property
    def passed(self) -> bool:
        return self.exception is None and all(map(self.agrees, self.case.expected))

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else "failed"


def run_case(case: KnownCase) -> Outcome:
    """Whatever the case raises is its failure. Only an interrupt gets out."""
    actual: dict[str, object] = {}
    try:
        with Workspace() as workspace, chdir(workspace.folder):
            document = _perform(case)
        for name in case.expected:
            actual[name] = ANSWERS[name](document)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in a solver's native code is no `Exception`.
        return Outcome(case, actual, f"{type(error).__name__}: {error}")
    return Outcome(case, actual)


def _perform(case: KnownCase) -> dict[str, Any]:
    # The empty project hides the defaults of any that lies above the temporary folder.
    for name, text in {"pyproject.toml": "", **case.files}.items():
        Path(name).write_text(text, encoding="utf-8")
    for arguments in case.before:
        _command(arguments)
    function = getattr(casewright, case.command)
    result = function(*case.sources, time_limit=_SECONDS, **case.options)
    output = Path("answer.puml" if case.command == "export" else "answer.json")
    casewright.write(result, output)
    text = output.read_text(encoding="utf-8")
    if case.command == "export":
        diagnostics = [
            {"code": diagnostic.code, "severity": diagnostic.severity}
            for diagnostic in result.diagnostics
        ]
        return {"exit": result.exit_code, "diagnostics": diagnostics, "text": text}
    return {"exit": result.exit_code, **json.loads(text)}


def _command(arguments: tuple[str, ...]) -> None:
    command = [sys.executable, "-P", "-m", "casewright", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise RuntimeError(f"casewright {arguments[0]} exited with {done.returncode}: {said}")
