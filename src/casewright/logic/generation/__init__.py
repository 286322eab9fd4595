"""Suites: the cases to add, their values, and the status of each obligation."""
