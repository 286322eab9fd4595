"""Test sequences as table-driven C, and the header of the adapter that they drive."""
