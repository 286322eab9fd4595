"""C: measuring what a compiler builds, writing tests for the gaps, and proving the rest."""
