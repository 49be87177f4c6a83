"""The DVC stages, one module each, with a `run(workspace)` that reads inputs and writes outputs."""
