"""Reads the known-answer cases that are bundled with casewright."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CASES_FILE = Path(__file__).with_name("cases.toml")


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownCase:
    id: str
    purpose: str
    source: str
    command: str
    """The function of the public API that is called."""
    files: Mapping[str, str]
    """The text of each file that the case needs."""
    before: tuple[tuple[str, ...], ...]
    """The arguments of each `casewright` command that runs first, in a process of its own."""
    sources: tuple[str, ...]
    options: Mapping[str, Any]
    expected: Mapping[str, Any]
    """The right answers, by their names in `ANSWERS`."""


def load_cases() -> list[KnownCase]:
    document = tomllib.loads(CASES_FILE.read_text(encoding="utf-8"))
    return [_case(entry, document["files"]) for entry in document["case"]]


def _case(entry: Mapping[str, Any], texts: Mapping[str, str]) -> KnownCase:
    sources = tuple(entry.get("sources", ()))
    return KnownCase(
        id=entry["id"],
        purpose=" ".join(entry["purpose"].split()),
        source=entry["id"].partition(".")[0],
        command=entry["command"],
        files={name: texts[name] for name in (*sources, *entry.get("files", ()))},
        before=tuple(map(tuple, entry.get("before", ()))),
        sources=sources,
        options=entry.get("options", {}),
        expected={"exit": 0, "errors": []} | entry["expect"],
    )
