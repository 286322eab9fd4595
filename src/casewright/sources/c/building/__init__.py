"""Finds how a C file is compiled, and reads it as its compiler does."""
