"""The flows that `stepsmith ui` serves. Add one of your own to the list."""

from here import WORKSPACE

# isort: split
from improve import improve
from pipeline import pipeline
from sweep import sweep

from stepsmith.orchestration import serve

if __name__ == "__main__":
    serve(WORKSPACE, [pipeline, sweep, improve])
