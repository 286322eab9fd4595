"""Executes a program on symbolic values. The states of two branches are merged where they meet."""
