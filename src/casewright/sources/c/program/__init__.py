"""A translation unit as typed instructions, in which every conversion and jump is explicit."""
