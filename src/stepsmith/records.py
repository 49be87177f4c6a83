"""The records that pass between stages. `tables` stores them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from stepsmith.reasoning import combine

Kind = Literal["number", "choice", "text", "grid", "math", "json"]
Split = Literal["train", "validation", "test"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SPLITS: tuple[Split, ...] = get_args(Split)

FINAL_ANSWER = "#### Final Answer :"
HEADINGS = ("Breakdown", "Steps", "Solution")
# Trace styles whose author was asked for those sections and the closing line.
HEADED_STYLES = frozenset({"solver", "steps", "tree"})
BARE_STYLE = "answer"
"""The style of a trace that is only its closing line, from a task without a solver."""


def closing_line(answer: str) -> str:
    """How a trace ends. A grid of several rows starts on its own line."""
    return FINAL_ANSWER + ("\n" if "\n" in answer else " ") + answer


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Choice:
    label: str
    text: str


@dataclass(frozen=True, slots=True)
class Problem:
    """A question with its gold answer, which for `choice` is a label."""

    id: str
    task: str
    split: Split
    level: int
    question: str
    answer: str
    kind: Kind
    fingerprint: str
    """Names the instance that the reader sees, whatever its wording, symbols, seed or level."""
    choices: tuple[Choice, ...] = ()
    meta: str = "{}"
    solution: str | None = None
    """The solver's trace. Generated problems have one, and no others do."""
    references: tuple[str, ...] = ()
    """Worked solutions that came with a benchmark or a user's file, with any reasoning in think tags."""
    history: tuple[Message, ...] = ()
    """What precedes the question: the row's own system message, and earlier turns."""
    line_kinds: tuple[str, ...] = ()
    """The kind of step on each line of `solution`, if the solver named them."""
    size: int | None = None
    """That at which it was asked for. Its rules are then those of the task's first level, which `level` names."""

    @property
    def verifiable(self) -> bool:
        """False for a chat that came without a gold answer."""
        return bool(self.answer)

    @property
    def worked(self) -> bool:
        """Whether `solution` shows steps. That of a task without a solver is only its closing line."""
        return bool(self.solution) and self.solution != closing_line(self.answer)


@dataclass(frozen=True, slots=True)
class Trace:
    """One teacher's explanation of one problem."""

    problem_id: str
    teacher: str
    style: str
    """`solver`, `answer`, `reference`, `steps`, `tree`, `own` or `template`."""
    sample: int
    temperature: float | None
    text: str
    """The reply."""
    reasoning: str | None = None
    """The thinking before it."""
    finish_reason: str = "stop"
    """`length` if the token limit cut the text off."""
    prompt_tokens: int = 0
    tokens: int = 0
    version: str | None = None
    """The revision of the model that wrote it."""
    reasoning_tokens: int = 0
    """Those of `tokens` that an endpoint billed as reasoning, whether or not it returned them."""

    @property
    def whole(self) -> str:
        """Reasoning and reply as one text, with think tags."""
        return str(combine(self.reasoning, self.text)) if self.reasoning else self.text


@dataclass(frozen=True, slots=True)
class Response:
    """One sample of an evaluated model, graded."""

    problem_id: str
    model: str
    sample: int
    text: str
    finish_reason: str
    tokens: int
    extracted: str | None
    correct: bool
    score: float | None = None
    """From 0 to 1. Only a user's grader gives one in between."""
