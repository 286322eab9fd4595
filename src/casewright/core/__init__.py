"""What every source shares: expressions, types, evaluation, decisions, suites, diagnostics."""
