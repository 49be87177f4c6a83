"""Deciding which traces a student may learn from: filters, duplicates, contamination and balance."""
