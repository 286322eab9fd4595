"""SOFL specifications: their processes, the tests for them, and the faults in them."""
