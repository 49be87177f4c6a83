"""Rendering, packing, sampling and scoring: everything that talks to a language model."""
