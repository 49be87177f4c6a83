"""Counting the student's tokens beside the other checks."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from stepsmith.models.rendering import conversation
from stepsmith.models.settings import INSTRUCTION, ModelSettings
from stepsmith.records import Problem

RowTokens = Callable[[Sequence[Problem], Sequence[str]], list[int]]
"""The student's prompt-plus-response length for each problem and trace."""

_BATCH_ROWS = 4096


def student_tokens(model: str) -> RowTokens:
    """Lengths as the student `model` would see them, under the default instruction."""
    from stepsmith.models.loading import load_renderer  # Takes seconds to import.

    renderer = load_renderer(ModelSettings(model=model))
    return lambda problems, texts: renderer.row_tokens([conversation(p, INSTRUCTION) for p in problems], texts)


def exact_above(limit: int, row_tokens: RowTokens) -> RowTokens:
    """Like `row_tokens`, but a row that cannot be over `limit` gets an upper bound without being tokenized."""

    def count(problems: Sequence[Problem], texts: Sequence[str]) -> list[int]:
        distinct = list(dict.fromkeys(problems))
        prompts = dict(zip(distinct, row_tokens(distinct, [""] * len(distinct)), strict=True))
        # A token holds at least a byte, but for the mark that some tokenizers put before the first word.
        counts = [prompts[p] + len(text.encode()) + 1 for p, text in zip(problems, texts, strict=True)]
        if rows := [row for row, bound in enumerate(counts) if bound > limit]:
            exact = row_tokens([problems[row] for row in rows], [texts[row] for row in rows])
            for row, tokens in zip(rows, exact, strict=True):
                counts[row] = tokens
        return counts

    return count


@contextmanager
def counting(
    row_tokens: RowTokens, problems: Sequence[Problem], texts: Sequence[str]
) -> Iterator[Callable[[], list[int]]]:
    """Starts counting and gives a function that waits for the counts.

    Tokenizers release the interpreter's lock, so the filters lose no time to this thread.
    """
    pool = ThreadPoolExecutor(1)
    try:
        batches = [
            pool.submit(row_tokens, problems[start : start + _BATCH_ROWS], texts[start : start + _BATCH_ROWS])
            for start in range(0, len(texts), _BATCH_ROWS)
        ]
        yield lambda: [count for batch in batches for count in batch.result()]
    finally:
        pool.shutdown(cancel_futures=True)
