"""What the layers exchange: decisions, suites, findings and results."""
