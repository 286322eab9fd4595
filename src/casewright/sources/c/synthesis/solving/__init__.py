"""Keeps the shape of a script, and solves for its numbers."""
