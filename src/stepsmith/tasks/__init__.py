"""Puzzles, probes, benchmarks and users' files, as Problems."""
