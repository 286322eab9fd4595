"""Criteria, and the search for the smallest suite that meets one."""
