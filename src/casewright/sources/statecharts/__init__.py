"""UML state machines and sequence diagrams: how they are read, what they do, and their faults."""
