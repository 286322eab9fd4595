"""Finds tests for C functions, and confirms them on compiled code."""
