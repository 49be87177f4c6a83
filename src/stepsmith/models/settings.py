"""Which model to run, and how it is prompted."""

from pathlib import Path
from typing import Literal, Self

from pydantic import JsonValue, PositiveFloat, PositiveInt, model_validator

from stepsmith.records import FINAL_ANSWER
from stepsmith.settings import Section

Precision = Literal["auto", "bf16", "fp32"]

INSTRUCTION = f'Solve the problem step by step. On the last line, write "{FINAL_ANSWER}" and your answer.'


class ModelSettings(Section):
    model: str
    """A hub name, a model's or adapter's folder, or the name that an endpoint serves."""
    revision: str | None = None
    """A hub branch, tag or commit. By default, the copy of `main` on this machine."""
    endpoint: str | None = None
    """The entry of `endpoints` that serves the model. Without one it runs in this process."""
    precision: Precision = "auto"
    """`auto` is bf16 where the hardware has it natively, else fp32."""
    template: str | None = None
    """A Jinja chat template to use in place of the model's own, or `plain` for none."""
    template_options: dict[str, JsonValue] = {}
    """Variables for the chat template, such as `enable_thinking`."""
    code: Path | None = None
    """A Python file whose `load(folder, dtype)` returns a model of your own architecture."""
    trust_remote_code: bool = False
    """Run Python that comes with a hub model."""
    batch_size: PositiveInt = 128
    """The most samples that are drawn at once."""
    cache_gb: PositiveFloat = 2.0
    """Memory for the keys and values of those samples."""

    @model_validator(mode="after")
    def _endpoints_render_for_themselves(self) -> Self:
        if self.endpoint and (self.template or self.template_options or self.code):
            raise ValueError("template, template_options and code apply to local models, not to an endpoint")
        return self


class PromptedModel(ModelSettings):
    system: str | None = None
    """The system message. By default, whatever the chat template supplies."""
    instruction: str = INSTRUCTION
    """Stands before each question."""
