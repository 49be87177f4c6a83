"""clean: keep the traces worth learning from, and the others with their reasons."""

from stepsmith.pipeline import clean, script

if __name__ == "__main__":
    script.main(clean.run)
