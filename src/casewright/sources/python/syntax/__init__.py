"""Reads Python's text and syntax trees, for the probes, the proofs and the synthesis alike."""
