"""Stepsmith teaches a small language model to reason, and shows honestly whether it worked."""

from stepsmith import environment

environment.apply()
