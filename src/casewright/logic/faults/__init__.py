"""Mutants of a predicate, and which cases detect them."""
