"""Whether some machines can perform the messages of a sequence diagram, in its order."""
