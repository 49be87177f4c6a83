"""evaluate_references: score the base and any other listed models. Training has no bearing on this."""

from stepsmith.pipeline import evaluate_references, script

if __name__ == "__main__":
    script.main(evaluate_references.run)
