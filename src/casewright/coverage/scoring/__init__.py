"""Scores recorded data against the files as they are now."""
