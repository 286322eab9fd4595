"""Known-answer cases that are run on an installation, as evidence for a tool qualification."""
