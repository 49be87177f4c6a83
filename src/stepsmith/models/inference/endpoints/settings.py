"""One entry of the `endpoints` section of params.yaml. Only `extra_body` enters a cache key."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from stepsmith.models.settings import ExtraBody
from stepsmith.settings import Section


class Cap(Section):
    """The most that may be spent. A limit that is left out does not apply."""

    tokens: int | None = Field(default=None, ge=0)
    """Prompt and completion tokens together."""
    money: float | None = Field(default=None, ge=0)
    """In the currency of the prices."""


class EndpointSettings(Section):
    """Where a server is, how hard to drive it, and what it may cost."""

    # A key pasted into the wrong field must not come back in the message that refuses it.
    model_config = ConfigDict(hide_input_in_errors=True)

    url: str
    """The base address, such as http://127.0.0.1:8000/v1."""
    key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The name of the environment variable that holds the API key. Without it, no key is sent."""
    concurrency: int = Field(default=8, ge=1, le=4096)
    """Samples in flight at once."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """Attempts are spaced evenly to stay under this rate."""
    timeout: float = Field(default=600, gt=0)
    """Seconds to wait for one reply."""
    retries: int = Field(default=6, ge=0)
    """Further attempts after a rate limit, server error, time-out or broken reply."""
    prompt_price: float = Field(default=0, ge=0)
    """Money per million prompt tokens."""
    completion_price: float = Field(default=0, ge=0)
    """Money per million completion tokens, reasoning included."""
    run_cap: Cap = Cap()
    """For one run, across its restarts."""
    total_cap: Cap = Cap()
    """For all runs of the workspace, sweeps and rounds included."""
    buy_again: bool | str = False
    """Accept paying again for what was bought under other settings: the code that the stop names, or true."""
    reuse: bool | None = None
    """Whether an evaluation takes stored responses where the server cannot show that its weights are unchanged."""
    extra_body: ExtraBody = {}
    """More fields for every request, such as a router's `provider`. Changing them asks everything again."""

    def cost(self, prompt_tokens: int, tokens: int) -> float:
        return (prompt_tokens * self.prompt_price + tokens * self.completion_price) / 1e6

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("the address may hold no password or query; name the key's variable in key_env")
        return url

    @model_validator(mode="after")
    def _money_caps_have_prices(self) -> Self:
        capped = self.run_cap.money is not None or self.total_cap.money is not None
        if capped and not (self.prompt_price or self.completion_price):
            raise ValueError("a cap on money needs prompt_price or completion_price")
        return self
