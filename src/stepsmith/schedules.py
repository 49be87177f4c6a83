"""One entry of the `schedules` section of params.yaml."""

from datetime import datetime
from difflib import get_close_matches
from typing import Literal, Self
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import JsonValue, field_validator, model_validator

from stepsmith.settings import Section


class Schedule(Section):
    cron: str
    """When to run: minute, hour, day of the month, month and day of the week, as `0 2 * * *`."""
    timezone: str = "UTC"
    """The clock that `cron` reads, as `Europe/Berlin`."""
    flow: Literal["pipeline", "sweep", "improve"] = "pipeline"
    """What to run."""
    overrides: dict[str, JsonValue] = {}
    """For `pipeline`: settings to change, as `{train.epochs: 2}`. Each run then gets a folder under `runs/`."""
    promote: bool = False
    """For `pipeline`: the student challenges the champion, and replaces it if the promotion rule holds."""
    push: bool = False
    """Push the outputs and the response cache to the DVC remote."""

    @field_validator("cron")
    @classmethod
    def _names_a_time(cls, cron: str) -> str:
        # cronsim would read a sixth field as the first and Prefect as the last.
        if len(cron.split()) != 5:
            raise ValueError(f"'{cron}' needs five fields (minute, hour, day, month, weekday), as '0 2 * * *'")
        try:
            CronSim(cron, datetime.min)
        except CronSimError as error:
            raise ValueError(f"'{cron}' is not a cron expression: {str(error).lower()}") from error
        return " ".join(cron.split())

    @field_validator("timezone")
    @classmethod
    def _names_a_timezone(cls, timezone: str) -> str:
        if timezone not in (known := available_timezones()):
            (nearest,) = get_close_matches(timezone, known, n=1, cutoff=0)
            raise ValueError(f"'{timezone}' is not a time zone; the nearest is '{nearest}'")
        return timezone

    @model_validator(mode="after")
    def _suits_its_flow(self) -> Self:
        if self.flow != "pipeline" and (self.overrides or self.promote):
            raise ValueError(f"`overrides` and `promote` are for the pipeline flow, not for {self.flow}")
        return self
