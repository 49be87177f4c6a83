"""validate: gate the training data. A failed gate stops the pipeline before anything trains."""

from stepsmith.pipeline import script, validate

if __name__ == "__main__":
    script.main(validate.run)
