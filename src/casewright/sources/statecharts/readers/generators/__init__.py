"""The generators and libraries that give PlantUML or Mermaid a meaning of their own.

Each has a builder, and a test of whether a text is its own. Any other text means what UML says.
"""
