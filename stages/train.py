"""train: the student, from the kept traces and the probes' training rows."""

from stepsmith.pipeline import script, train

if __name__ == "__main__":
    script.main(train.run)
