"""Python code as a source: its decisions and paths, how they are recorded, and how they score."""
