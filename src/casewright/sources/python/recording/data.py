"""Now `casewright.coverage.data`."""

from casewright.coverage.data import DEFAULT_NAME, DataError, read

__all__ = ["DEFAULT_NAME", "DataError", "read"]
