"""Benchmarks and users' own files, as Problems."""
