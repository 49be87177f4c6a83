"""The sections of params.yaml that describe series of runs: sweeps, rounds and schedules. No stage depends on them."""

from datetime import datetime
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, JsonValue, PositiveInt, field_validator, model_validator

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


class SweepSettings(Section):
    """Every case is run at every point of the grid. The first run is the one that the others are compared with."""

    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = {}
    """Values to try for each dotted key, as `train.learning_rate: [1e-3, 3e-3]`."""
    cases: dict[str, dict[str, Any]] = {}
    """Named sets of overrides, for keys that change together."""
    seeds: PositiveInt = 1
    """How many times each is trained, on the same data: with its `train.seed`, and then the next numbers."""


class ImproveSettings(Section):
    rounds: PositiveInt = 3
    """How many challengers are trained."""
    survey: PositiveInt = 16
    """Validation problems of each task and level on which the champion's weaknesses are found."""
    mastered: float = Field(default=0.8, gt=0, le=1)
    """The accuracy from which a level needs no more practice."""
    problems: PositiveInt = 128
    """Fresh training problems for each level that is practised."""
    samples: PositiveInt = 2
    """The champion's own tries at each of them, before teachers are asked."""
    replay: PositiveInt = 48
    """The champion's earlier problems of each task and level that are trained on again, against forgetting."""
    validation: PositiveInt = 32
    """Fresh problems of each generated task and level that decide a promotion."""
    test: PositiveInt = 48
    """Test problems of each generated task and level in the closing comparison, which decides nothing."""
