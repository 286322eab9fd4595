"""Measured code in any language: its data, paths, pragmas, scores, thresholds and changed lines.

A language joins through `parsed_file`. Measured programs import `data`, `selection` and `paths`,
so those load nothing but the standard library and a few small modules of ours.
"""
