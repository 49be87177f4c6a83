"""Training a student: the step, DeepSpeed and Ray Train."""
