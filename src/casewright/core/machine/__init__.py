"""Machine arithmetic: fixed-width integers and IEEE floats, with the rules of C and IEC 61131-3.

A predicate is parsed into the shared tree, and `lowering` then writes each conversion, wrap and
overflow into it. From there on, the evaluator and the solver need know no language.
"""
