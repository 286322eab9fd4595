"""casewright writes the fewest tests that expose mistakes in logic, and proves which cannot exist.

Only the names in `__all__` are public. Each loads on first use, so importing this costs nothing.
A measured process imports it before pytest does, so it asks for PYTEST_DONT_REWRITE.
"""

from typing import TYPE_CHECKING

from casewright.core.version import VERSION as __version__

if TYPE_CHECKING:
    from casewright.api import assess, check, combine, explain, export, generate, report, write
    from casewright.core.diagnostics import Diagnostic, InputError
    from casewright.core.values import Mark
    from casewright.model.coverage import FileCoverage
    from casewright.model.explanations import Explanation
    from casewright.model.findings import Finding
    from casewright.model.result import Result
    from casewright.model.suites import Case, Mutant, Obligation, Status, Suite
    from casewright.sources.sofl.oracle import Oracle

__all__ = [
    "Case",
    "Diagnostic",
    "Explanation",
    "FileCoverage",
    "Finding",
    "InputError",
    "Mark",
    "Mutant",
    "Obligation",
    "Oracle",
    "Result",
    "Status",
    "Suite",
    "__version__",
    "assess",
    "check",
    "combine",
    "explain",
    "export",
    "generate",
    "report",
    "write",
]

_HOMES = {
    "api": ("assess", "check", "combine", "explain", "export", "generate", "report", "write"),
    "core.diagnostics": ("Diagnostic", "InputError"),
    "core.values": ("Mark",),
    "model.coverage": ("FileCoverage",),
    "model.explanations": ("Explanation",),
    "model.findings": ("Finding",),
    "model.result": ("Result",),
    "model.suites": ("Case", "Mutant", "Obligation", "Status", "Suite"),
    "sources.sofl.oracle": ("Oracle",),
}


def __getattr__(name: str) -> object:
    for home in (home for home, names in _HOMES.items() if name in names):
        import importlib

        return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
