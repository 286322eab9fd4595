"""Now `casewright.coverage.scoring.files`."""

from casewright.coverage.scoring.files import restricted

__all__ = ["restricted"]
