"""One sampler interface, the cache that wraps it, and the models behind it."""
