"""Offers pytest our plug-in where casewright is not installed.

Without it, the modules whose asserts pytest rewrites would not be measured. `PYTEST_PLUGINS` would
do too, but would break a subprocess that inherits it and cannot import casewright.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from casewright.core.version import VERSION

_FILES = {
    "METADATA": f"Metadata-Version: 2.1\nName: casewright\nVersion: {VERSION}\n",
    "entry_points.txt": "[pytest11]\ncasewright = casewright.pytest_plugin\n",
}


class PluginFinder:
    """A finder of no module, and of one distribution, which has only that entry point."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[object]:
        from importlib.metadata import Distribution

        class PluginDistribution(Distribution):
            def read_text(self, filename: str) -> str | None:
                return _FILES.get(filename)

            def locate_file(self, path: Any) -> Path:
                return Path(__file__).parents[4] / str(path)

        if "pytest" in sys.modules and getattr(context, "name", None) is None:
            yield PluginDistribution()
