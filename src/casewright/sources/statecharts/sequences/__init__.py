"""Test sequences for state machines. docs/sequences.md says what a step is, and what counts."""
