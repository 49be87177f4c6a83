"""A student as a whole model for other programs, with its cards."""
