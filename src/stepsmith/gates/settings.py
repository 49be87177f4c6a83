"""The `gates:` section of params.yaml. Leakage has no setting: any at all fails."""

from pydantic import Field

from stepsmith.settings import Section


class GateSettings(Section):
    min_correct: float = Field(default=1.0, ge=0, le=1)
    """The least share of kept traces with the right answer, and of those with no false step."""
    min_well_formed: float = Field(default=1.0, ge=0, le=1)
    """The least share of kept traces that pass each check of form."""
    min_yield: float = Field(default=0.03, ge=0, le=1)
    """A teacher fails when its share of valid traces is below this, with 95% confidence."""
    min_coverage: float = Field(default=0.05, ge=0, le=1)
    """A task fails when its share of problems with a kept trace is below this, with 95% confidence."""
    min_temperature_spread: float = Field(default=0.25, ge=0, le=1)
    """The least share of a teacher's range of temperatures that its kept traces span, once it has 20."""
