"""Solver queries on one process: its results, its boundaries, and the faults in it."""
