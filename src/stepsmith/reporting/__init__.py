"""Telling what a run found: metrics, a page, and MLflow."""
