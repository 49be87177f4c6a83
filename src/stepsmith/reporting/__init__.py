"""Telling what a run found: its metrics and its page."""
