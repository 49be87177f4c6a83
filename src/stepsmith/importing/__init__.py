"""Users' files, hub datasets and users' code."""
