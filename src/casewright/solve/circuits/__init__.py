"""Turns bit-vector terms into Boolean circuits, so that one SAT solver answers many queries."""
