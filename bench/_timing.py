"""What the benchmarks of models share."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def timed(work: Callable[..., Result], *arguments: object) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result
