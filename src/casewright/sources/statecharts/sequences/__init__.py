"""Test sequences for machines. docs/sequences.md says what a step is, and what counts."""
