"""What every source is built on: its descriptor, the request, and the work on its subjects."""
