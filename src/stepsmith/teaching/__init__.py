"""Teachers and their prompts: Problems in, Traces out."""
