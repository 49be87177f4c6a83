"""resolve: check params.yaml, and write for each stage everything that its result depends on."""

from stepsmith.pipeline import resolve, script

if __name__ == "__main__":
    script.main(resolve.run)
