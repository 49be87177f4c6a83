"""Which model to run, and how it is prompted."""

import re
from operator import not_
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveFloat, PositiveInt, model_validator

from stepsmith.records import FINAL_ANSWER
from stepsmith.settings import Section

Precision = Literal["auto", "bf16", "fp32"]

INSTRUCTION = f'Solve the problem step by step. On the last line, write "{FINAL_ANSWER}" and your answer.'


_SET_BY_US = {"model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed", "n", "stream"}
# Names of models that think before they reply. Any other teacher is known by its first replies.
_THINKERS = re.compile(
    r"(?<![a-z\d])(?:r1|qwq|gpt-oss|o[134]|magistral|deepscaler)(?![a-z\d])|(?<!no)(?<!non[-_])(?:reason(?:er|ing)|think)"
    r"|qwen3(?!.*(?:instruct|coder|base))",
    re.IGNORECASE,
)
ROOM_TO_THINK = 16_384


def _only_further_fields(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(_SET_BY_US & set(body)):
        raise ValueError(f"Stepsmith sends `{taken[0]}` itself, and counts on what it sent")
    return body


ExtraBody = Annotated[dict[str, JsonValue], AfterValidator(_only_further_fields)]


class ModelSettings(Section):
    model: str
    """A hub name, a model's or adapter's folder, or the name that an endpoint serves."""
    revision: str | None = None
    """A hub branch, tag or commit. By default, the copy of `main` on this machine."""
    endpoint: str | None = None
    """The entry of `endpoints` that serves the model. Without one it runs in this process."""
    extra_body: ExtraBody = {}
    """More fields for an endpoint's requests, such as `reasoning_effort` or `chat_template_kwargs`."""
    # Unset, these two stay out of the digests that name a run in the ledger.
    engine: Literal["vllm", "llama.cpp"] | None = Field(default=None, exclude_if=not_)
    """A server to start on this machine for the model's samples, and to stop afterwards."""
    engine_args: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """More for its command line, as `[--tensor-parallel-size=8]`."""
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
    cache_gb: Literal["auto"] | PositiveFloat = "auto"
    """Memory for their keys and values: 2 on a CPU, or two thirds of what the model leaves free on a GPU."""

    @model_validator(mode="after")
    def _endpoints_render_for_themselves(self) -> Self:
        if self.endpoint and (self.template or self.template_options or self.code):
            raise ValueError("template, template_options and code apply to local models, not to an endpoint")
        if self.engine and (self.endpoint or self.code):
            raise ValueError("an `engine` serves a model's own files, so it goes with neither `endpoint` nor `code`")
        if self.engine_args and not self.engine:
            raise ValueError("engine_args needs an `engine`")
        if self.extra_body and not self.endpoint:
            raise ValueError("extra_body applies to an endpoint; a local model takes template_options")
        return self

    def thinks_by_name(self) -> bool:
        """Whether the name is a known reasoning model's, and nothing switches its thinking off."""
        options = (
            self.extra_body.get("chat_template_kwargs", self.extra_body) if self.endpoint else self.template_options
        )
        off = isinstance(options, dict) and False in (options.get("enable_thinking"), options.get("thinking"))
        return not off and bool(_THINKERS.search(Path(self.model).name))


class PromptedModel(ModelSettings):
    system: str | None = None
    """The system message. By default, whatever the chat template supplies."""
    instruction: str = INSTRUCTION
    """Stands before each question."""
