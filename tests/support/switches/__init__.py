"""The smallest source: each line of a file names two switches that must both be on."""
