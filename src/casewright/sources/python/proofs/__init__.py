"""Proofs about Python functions, which do not run them."""
