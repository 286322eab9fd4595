"""The language of guards and actions, which people write in C, in JavaScript, or in words.

`guards` and `statements` parse them into untyped trees, in which `side_effects` has separated what
an expression changes from its value. `label_types` then writes their arithmetic out.
"""
