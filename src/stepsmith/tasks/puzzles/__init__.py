"""The nine Enigme puzzles: numeric, sequence and physics, each in one, two and three dimensions."""
