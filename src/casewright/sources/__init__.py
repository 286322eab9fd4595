"""The kinds of input, one package each. `registry` lists them, and `base` is what they share."""
