"""Runs with overrides, and what is made of them: sweeps, promotions and rounds of improvement."""
