"""The classes of fault, and the mutants that they make of a predicate."""
