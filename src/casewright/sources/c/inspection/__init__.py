"""`check` and `explain` for one C function. Neither runs the code."""
