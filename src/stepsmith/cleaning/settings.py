"""The `clean:` section of params.yaml."""

from typing import Literal

from pydantic import Field

from stepsmith.settings import Section

Filter = Literal[
    "cut_off",
    "looping",
    "no_answer",
    "wrong_answer",
    "false_step",
    "stray_characters",
    "chatter",
    "missing_section",
    "too_short",
    "too_long",
    "duplicate",
    "near_duplicate",
]
"""The reasons that can be switched off. A trace with several faults gets the first."""

Fault = Literal["refused", Filter]

Reason = Literal["refused", "contaminated", Filter, "problem_cap", "task_cap"]

SURPLUS: tuple[Reason, ...] = ("duplicate", "near_duplicate", "problem_cap", "task_cap")
"""These traces were valid, and were left out only because there were others."""


class CleaningSettings(Section):
    skip: tuple[Filter, ...] = ()
    """Filters to switch off, for an ablation. Contamination and refusals are always checked."""
    min_characters: int = Field(default=12, ge=0)
    """The least reasoning in a trace, apart from spaces, headings and the statement of the answer."""
    near_duplicate: float = Field(default=0.85, gt=0, le=1)
    """Traces of one problem are near-duplicates from this Jaccard similarity of their word trigrams."""
    max_per_problem: int | None = Field(default=None, ge=1)
    """The most traces to keep of one problem, chosen for variety of teacher and temperature."""
    max_per_task: int | None = Field(default=None, ge=1)
    """The most traces to keep of one task, chosen for variety of problem, teacher and temperature."""
