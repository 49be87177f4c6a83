"""generate: problems for each split, worked examples, and probes' token rows."""

from stepsmith.pipeline import generate, script

if __name__ == "__main__":
    script.main(generate.run)
