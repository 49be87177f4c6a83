"""Scoring models, and saying how sure the scores are."""
