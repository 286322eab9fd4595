"""The functions, attributes and options that programs rely on. A line may be added, never lost."""

import dataclasses
import importlib.metadata
import inspect
import itertools
import re
import tomllib
from pathlib import Path
from typing import get_args

import casewright
from casewright.cli import main

from support import ROOT

PINNED = ROOT / "tests" / "stored" / "surface.txt"


def signature(name, function):
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = f" at {at}" if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        keys = [parameter.name]
        if parameter.kind == parameter.VAR_KEYWORD:
            keys = get_args(parameter.annotation)[0].__annotations__
        yield from (f"{name}({key}{position}{default})" for key in keys)


def surface():
    documented = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in casewright.__all__:
        yield name
        if inspect.isfunction(own := getattr(casewright, name)) or name == "Oracle":
            yield from signature(name, own)
        elif dataclasses.is_dataclass(own):
            members = (e for e in dir(own) if f"`{e}`" in documented or f"`{e}(" in documented)
            yield from (f"{name}.{member}" for member in members)
    yield from signature("Oracle.check", casewright.Oracle.check)
    yield from (f"Status.{status.name} = {status.value}" for status in casewright.Status)
    for name, command in main.commands.items():
        for parameter in command.params:
            kind = "a flag" if getattr(parameter, "is_flag", False) else "a value"
            yield from (
                f"casewright {name} {e}: {kind}" for e in parameter.opts + parameter.secondary_opts
            )


def test_nothing_is_lost_and_all_is_pinned(request):
    pinned, now = {*PINNED.read_text().splitlines()}, {*surface()}
    assert sorted(pinned - now) == []
    if request.config.getoption("--refresh-gold"):
        PINNED.write_text("".join(f"{line}\n" for line in sorted(now)))
        pinned = now
    assert sorted(now - pinned) == []


def test_every_imported_package_is_a_declared_dependency():
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [project["optional-dependencies"][extra] for extra in ("draw", "ui")]
    required = itertools.chain(project["dependencies"], *extras)
    declared = {re.match(r"[\w-]+", line)[0].lower() for line in required} | {"pytest", "pluggy"}
    sources = (path.read_text(encoding="utf-8") for path in (root / "src").rglob("*.py"))
    imported = {
        name for text in sources for name in re.findall(r"(?m)^(?:from|import) (\w+)", text)
    }
    owners = importlib.metadata.packages_distributions()
    needed = {name: {owner.lower() for owner in owners.get(name, ())} for name in imported}
    assert [name for name, any_of in needed.items() if any_of and not any_of & declared] == []
