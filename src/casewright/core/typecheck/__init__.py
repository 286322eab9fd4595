"""Gives a parsed predicate its types, and refuses one that is ill typed."""
