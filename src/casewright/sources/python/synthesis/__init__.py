"""Writes tests for Python functions. The user's code runs only in `worker`."""
