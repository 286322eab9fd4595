"""The files of a model checker: its model, verdicts and counterexamples."""
