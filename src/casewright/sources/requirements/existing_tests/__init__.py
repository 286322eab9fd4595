"""Reads tables of existing tests as cases of the requirements, and checks what they expect."""
