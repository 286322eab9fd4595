"""The settings of coverage.py that choose the code to count, read by coverage.py's own rules."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from casewright.core.diagnostics import InputError, Place, refusal

NO_FILE = "none"
"""Given in place of a file's name, it turns these settings off."""
_OWN_FILES = (".coveragerc", ".coveragerc.toml")
_SHARED_FILES = ("setup.cfg", "tox.ini", "pyproject.toml")
_SOURCES = ("source", "source_pkgs", "source_dirs")
_UNSUPPORTED = {
    "run": ("include", "plugins"),
    "report": ("include", "partial_branches", "partial_also", "fail_under"),
}
"""Settings that change coverage.py's figures or its verdict, and not ours."""
_VARIABLE = r"\$(?:(\$)|(\w+)|\{(\w+)(?:(\?)|-([^}]*))?\})"
_GLOB_PART = r"^\*\*?/|/\*\*?$|\*\*/|\[.+?\]|(?s:.)"

Sections = Mapping[str, Any]


class CoveragePySettings(NamedTuple):
    """One file of settings. A value is checked when it is asked for, and raises `InputError`."""

    name: str = ""
    text: str = ""
    sections: Sections = MappingProxyType({})

    def has(self, section: str, key: str) -> bool:
        return key in self._section(section)

    @property
    def sources(self) -> list[str]:
        return [source for key in _SOURCES for source in self.values("run", key)]

    @property
    def unsupported(self) -> list[str]:
        keys = (key for name, keys in _UNSUPPORTED.items() for key in keys if self.has(name, key))
        return [*dict.fromkeys(keys)]

    def values(self, section: str, key: str, separators: str = "[,\n]") -> list[str]:
        """The items of a list, with environment variables filled in."""
        written = self._section(section).get(key, [])
        if not self.name.endswith(".toml") and isinstance(written, str):
            items = re.split(separators, self._expanded(written, key))
        elif isinstance(written, list) and all(isinstance(item, str) for item in written):
            items = [self._expanded(item, key) for item in written]
        else:
            raise self.error(f"'{key}' must be a list of strings", key, f'write {key} = ["..."]')
        return [item.strip() for item in items if item.strip()]

    def regexes(self, key: str) -> list[re.Pattern[str]]:
        """The patterns of `exclude_lines` or `exclude_also`."""
        patterns = self.values("report", key, "\n")
        return [line_pattern(pattern, self.place(key, pattern)) for pattern in patterns]

    def omitted(self, section: str, root: Path) -> list[re.Pattern[str]]:
        """The patterns of `omit`, each of which matches a whole absolute path with `/` in it."""
        patterns: list[re.Pattern[str]] = []
        for glob in self.values(section, "omit"):
            try:
                patterns += map(re.compile, _glob_regexes(glob.replace("\\", "/"), root))
            except (ValueError, re.error) as error:
                message, hint = f"'{glob}' is not a file pattern: {error}", "write it as */gen/*.py"
                raise refusal("settings", message, self.place("omit", glob), hint) from None
        return patterns

    def place(self, key: str, value: str = "") -> Place:
        """The line that has this value of a key, or else the key's own."""
        start = max(0, self.text.find("coverage") if self.name in _SHARED_FILES else 0)
        if found := re.compile(rf"(?m)^[ \t]*{key}\s*[=:]").search(self.text, start):
            offsets = (self.text.find(v, found.start()) for v in (value, repr(value)[1:-1], ""))
            offset = next(offset for offset in offsets if offset >= 0)
            return Place(self.name, self.text.count("\n", 0, offset) + 1)
        return Place(self.name)

    def error(self, message: str, key: str, hint: str) -> InputError:
        return refusal("settings", message, self.place(key), hint)

    def _section(self, name: str) -> Mapping[str, Any]:
        if not isinstance(section := self.sections.get(name, {}), Mapping):
            raise self.error(f"'{name}' must be a table", name, f"write [tool.coverage.{name}]")
        return section

    def _expanded(self, text: str, key: str) -> str:
        def value(match: re.Match[str]) -> str:
            dollar, bare, braced, required, default = match.groups()
            if required and braced not in os.environ:
                message = f"'{key}' needs the environment variable {braced}"
                raise self.error(message, key, f"set it, or give a default: ${{{braced}-value}}")
            return dollar or os.environ.get(bare or braced, default or "")

        return re.sub(_VARIABLE, value, text)


def line_pattern(pattern: str, place: Place) -> re.Pattern[str]:
    """A regular expression for lines to exclude. It may span several."""
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError) as error:
        message = f"'{pattern}' is not a regular expression: {error}"
        raise refusal("settings", message, place, r"write \( for a plain bracket") from None


def find_coveragepy_settings(root: Path, named: str | None = None) -> CoveragePySettings:
    """The file that is named, or else the first in `root` that coverage.py would take."""
    named = named or os.environ.get("COVERAGE_RCFILE")
    if named == NO_FILE:
        return CoveragePySettings()
    if named and named != _OWN_FILES[0]:
        return _read(root, named, is_own=True)
    for name in (name for name in (*_OWN_FILES, *_SHARED_FILES) if (root / name).is_file()):
        settings = _read(root, name, is_own=name in _OWN_FILES)
        if name in _OWN_FILES or any(settings.sections.values()):
            return settings
    return CoveragePySettings()


def _read(root: Path, name: str, *, is_own: bool) -> CoveragePySettings:
    try:
        content = (root / name).read_bytes()
        if not is_own and b"coverage" not in content:
            return CoveragePySettings()
        text = content.decode("utf-8-sig")
        parse = _toml_sections if name.endswith(".toml") else _ini_sections
        return CoveragePySettings(name, text, parse(text, is_own=is_own))
    except (OSError, ValueError) as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        line = re.search(r"\bline:? (\d+)", reason)
        message = f"the settings of coverage.py cannot be read: {reason}"
        hint = f"mend the file, or give --coverage-config {NO_FILE}"
        raise refusal("settings", message, Place(name, line and int(line[1])), hint) from None


def _toml_sections(text: str, *, is_own: bool) -> Sections:
    import tomllib

    document = tomllib.loads(text)
    tools = document.get("tool", {})
    if not isinstance(tools, dict) or not isinstance(ours := tools.get("coverage", {}), dict):
        raise ValueError("'tool.coverage' must be a table")
    return document | ours if is_own else ours


def _ini_sections(text: str, *, is_own: bool) -> Sections:
    import configparser

    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text, "the file")
    except configparser.Error as error:
        raise ValueError(error) from None
    sections = {name: dict(parser[name]) for name in parser.sections()}
    prefixed = (name for name in sections if name.startswith("coverage:"))
    ours = {name.removeprefix("coverage:"): sections[name] for name in prefixed}
    return sections | ours if is_own else ours


def _glob_regexes(glob: str, root: Path) -> Iterator[str]:
    """A name alone matches in any folder. A path starts at `root`, unless a wildcard starts it."""
    if re.search(r"[^/]\*\*|\*\*[^/]|\*\*/\*\*", glob):
        raise ValueError("** must stand alone between slashes")
    yield _translated(glob if "/" in glob else f"**/{glob}")
    if not glob.startswith(("*", "?")):
        whole, top = Path(os.path.realpath(root / glob)).as_posix(), root.as_posix()
        start = top if whole.startswith(f"{top}/") else ""
        yield re.escape(start) + _translated(whole.removeprefix(start))


def _translated(glob: str) -> str:
    def regex(match: re.Match[str]) -> str:
        match part := match[0]:
            case "*/" | "**/":
                return "(?:.*/)?"
            case "/*" | "/**":
                return "/.*"
            case "*" | "?":
                return "[^/]*" if part == "*" else "[^/]"
            case "[" | "]":
                raise ValueError("a square bracket has no partner")
        return part if len(part) > 1 else re.escape(part)

    return re.sub(_GLOB_PART, regex, glob)
