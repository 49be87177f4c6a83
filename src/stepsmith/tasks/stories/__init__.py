"""Word problems, and the small steps in which their traces calculate."""
