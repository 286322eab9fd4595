"""The sources that coverage.py's settings name, for a run that is given none."""

from pathlib import Path

from casewright.core.diagnostics import refusal
from casewright.runtime.coveragepy_settings import find_coveragepy_settings
from casewright.sources.python.recording.selection import is_module_name


def configured_sources(root: Path, config: str | None) -> list[str]:
    """The sources, which may be none. Raises `InputError` for one that cannot be measured."""
    settings = find_coveragepy_settings(root, config)
    for source in settings.sources:
        if not (root / source).exists() and not is_module_name(source):
            message = f"the source '{source}' is no file, folder or package"
            hint = "correct it, or name the source on the command line"
            raise refusal("settings", message, settings.place(r"source\w*", source), hint)
    return settings.sources
