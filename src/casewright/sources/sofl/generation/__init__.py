"""Builds the test suite of a process, and scores the tests that exist."""
