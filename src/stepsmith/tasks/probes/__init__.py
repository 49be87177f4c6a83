"""The CogitoProbe families: known facts, a long haystack, and a question whose worth in bits is labelled."""
