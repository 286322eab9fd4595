"""Calls a Python implementation of a process, and judges its results."""
