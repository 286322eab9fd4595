"""Suites as pytest files."""
