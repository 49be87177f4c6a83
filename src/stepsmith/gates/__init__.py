"""Great Expectations suites that the training data must pass before anything trains."""
