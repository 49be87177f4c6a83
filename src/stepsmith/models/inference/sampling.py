"""The one interface to a model that writes text, whether teacher or student, local or remote."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from stepsmith.records import Choice, Kind, Message

# A chat template adds role markers to each message, and may add a system prompt of its own.
_TOKENS_PER_MESSAGE, _TOKENS_PER_TEMPLATE = 16, 256
REFUSED = "refused"
"""The finish reason of a request that an endpoint turned down for its content. The text is the server's reason."""


@dataclass(frozen=True, slots=True)
class Stop:
    """End a sample once it has stated a complete answer of this kind."""

    kind: Kind
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    """One sample to draw. Everything but `problem_id` is part of its cache key."""

    problem_id: str
    messages: tuple[Message, ...]
    sample: int
    seed: int
    temperature: float
    max_tokens: int
    top_p: float = 1.0
    stop: Stop | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    finish_reason: str
    """`length` if the token limit cut the text off, else `stop` or the endpoint's own word."""
    prompt_tokens: int
    tokens: int
    temperature: float | None
    """None if an endpoint refused the requested one."""
    reasoning: str | None = None
    version: str | None = None
    reasoning_tokens: int = 0
    """Those of `tokens` that an endpoint billed as reasoning, whether or not it returned them."""


def most_prompt_tokens(messages: Iterable[Message]) -> int:
    """A bound that needs no tokenizer, since no token is shorter than a byte."""
    return sum(len(message.content.encode()) + _TOKENS_PER_MESSAGE for message in messages) + _TOKENS_PER_TEMPLATE


Pull = Callable[[], Request | None]


class Sampler(Protocol):
    @property
    def identity(self) -> str:
        """Names the model and whatever else, beside the request, shapes its text."""

    def sample(self, pull: Pull) -> Iterator[tuple[Request, Completion]]:
        """Call `pull` whenever there is room, and yield completions as they finish.

        `pull` gives None when it has nothing for now, and may have more after the next yield. It is called
        only from the iterating thread. Iteration ends when it gives None and nothing is in flight.
        """


class Backlog:
    """Requests drawn lazily from an iterable, behind follow-ups that are added as completions arrive."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self._requests = iter(requests)
        self._follow_ups: deque[Request] = deque()

    def add(self, requests: Iterable[Request]) -> None:
        self._follow_ups.extend(requests)

    def pull(self) -> Request | None:
        return self._follow_ups.popleft() if self._follow_ups else next(self._requests, None)
