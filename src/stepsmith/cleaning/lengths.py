"""Counting the student's tokens."""

from collections.abc import Callable, Sequence

from stepsmith.models.rendering import conversation
from stepsmith.models.settings import INSTRUCTION, ModelSettings
from stepsmith.reasoning import Parts
from stepsmith.records import Problem

RowTokens = Callable[[Sequence[Problem], Sequence[str]], list[int]]
"""The student's prompt-plus-response length for each problem and trace."""

_BATCH_ROWS = 4096
# It takes all of the markup that a template puts around reasoning and reply.
_LEAST_TRACE = str(Parts(".", "."))


def student_tokens(model: str) -> RowTokens:
    """Lengths as the student `model` would see them, under the default instruction."""
    from stepsmith.models.tokenizer import load_renderer  # Takes seconds to import.

    renderer = load_renderer(ModelSettings(model=model))
    return lambda problems, texts: renderer.row_tokens([conversation(p, INSTRUCTION) for p in problems], texts)


def exact_above(limit: int, row_tokens: RowTokens) -> RowTokens:
    """Like `row_tokens`, but a row that cannot be over `limit` gets an upper bound without being tokenized."""

    def count(problems: Sequence[Problem], texts: Sequence[str]) -> list[int]:
        distinct = list(dict.fromkeys(problems))
        prompts = dict(zip(distinct, row_tokens(distinct, [_LEAST_TRACE] * len(distinct)), strict=True))
        # A token holds at least a byte, but for the mark that some tokenizers put before the first word.
        counts = [prompts[p] + len(text.encode()) + 1 for p, text in zip(problems, texts, strict=True)]
        if rows := [row for row, bound in enumerate(counts) if bound > limit]:
            exact = row_tokens([problems[row] for row in rows], [texts[row] for row in rows])
            for row, tokens in zip(rows, exact, strict=True):
                counts[row] = tokens
        return counts

    return count


def count_tokens(row_tokens: RowTokens, problems: Sequence[Problem], texts: Sequence[str]) -> list[int]:
    """In batches, so that few rows' ids are in memory at once."""
    parts = (slice(start, start + _BATCH_ROWS) for start in range(0, len(texts), _BATCH_ROWS))
    return [count for part in parts for count in row_tokens(problems[part], texts[part])]
