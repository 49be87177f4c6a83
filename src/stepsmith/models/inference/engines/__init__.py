"""Inference engines that are started for a model, and stopped after it."""
