"""What identifies the installation that was tested."""

import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from casewright.core.version import VERSION
from casewright.runtime.files import sha256
from casewright.selftest.cases import CASES_FILE


@dataclass(frozen=True, slots=True, kw_only=True)
class Installation:
    version: str
    package_sha256: str
    cases_sha256: str
    python: str
    platform: str
    dependencies: Mapping[str, str | None]
    """The version of each package that casewright requires, or None if it is absent."""
    time: str


def this_installation() -> Installation:
    return Installation(
        version=VERSION,
        package_sha256=folder_checksum(Path(__file__).parents[1]),
        cases_sha256=sha256(CASES_FILE.read_bytes()),
        python=f"{platform.python_implementation()} {platform.python_version()}",
        platform=platform.platform(),
        dependencies={name: _version(name) for name in _dependency_names()},
        time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    )


def folder_checksum(folder: Path) -> str:
    """The SHA-256 of what `sha256sum` prints for the files, in order of name, less bytecode."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = sorted(name.as_posix() for name in names if "__pycache__" not in name.parts)
    listing = "".join(f"{sha256((folder / name).read_bytes())}  {name}\n" for name in kept)
    return sha256(listing.encode(errors="surrogateescape"))


def _dependency_names() -> list[str]:
    try:
        lines = metadata.requires("casewright") or []
    except metadata.PackageNotFoundError:
        return []
    return sorted(re.split(r"[^\w.-]", line)[0] for line in lines if "extra ==" not in line)


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
