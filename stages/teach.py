"""teach: every teacher's traces for the training problems."""

from stepsmith.pipeline import script, teach

if __name__ == "__main__":
    script.main(teach.run)
