"""Sampling and scoring with a model in this process, or with copies of it."""
