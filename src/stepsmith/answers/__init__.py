"""Reading the answer out of a response, comparing it with the gold one, and voting."""
