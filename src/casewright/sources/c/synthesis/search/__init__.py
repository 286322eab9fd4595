"""Searches for scripts by mutating them and running them on compiled code."""
