"""Infers, from types and from how the code uses each value, what a test must set up for a call."""
