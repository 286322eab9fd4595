"""Suites as CSV files and workbooks."""
