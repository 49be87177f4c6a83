"""Learning from the student's own samples: by their rewards, or by a teacher's likelihoods of them."""
