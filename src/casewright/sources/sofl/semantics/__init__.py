"""Name resolution and type checking: turns syntax trees into expressions and processes."""
