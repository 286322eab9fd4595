"""Expressions, types, values, the evaluator, and the syntax of predicates."""
