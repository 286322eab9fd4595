"""State machines and sequence diagrams, what their labels mean, and the verdicts on them."""
