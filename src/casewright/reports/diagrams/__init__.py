"""Diagrams and traces as PlantUML and SVG."""
