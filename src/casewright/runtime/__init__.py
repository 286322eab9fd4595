"""Files, processes, time limits and project settings."""
