"""File formats as rows, elements and objects that know their places."""
