"""Which vectors inputs can produce: the search for them, and proofs that there are none."""
