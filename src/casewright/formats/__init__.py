"""Readers of tables, XML and Java streams, whose rows and elements know their place in the file."""
