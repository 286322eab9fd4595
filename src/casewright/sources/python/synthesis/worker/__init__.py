"""The process that runs the user's code: it searches for inputs, and replays them."""
