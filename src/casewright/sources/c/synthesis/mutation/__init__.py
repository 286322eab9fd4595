"""Puts small mistakes into C functions, and finds the tests that detect them."""
