"""One entry of the `schedules` section of params.yaml."""

from typing import Literal

from stepsmith.settings import Section


class Schedule(Section):
    cron: str
    """When to run, as `0 2 * * *`."""
    flow: Literal["pipeline", "sweep", "improve"] = "pipeline"
    """What to run."""
