"""Whether state machines can perform the messages of an interaction (sequence diagram) in order."""
