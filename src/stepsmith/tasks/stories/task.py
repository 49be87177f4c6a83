"""The task `word-problems`."""

from functools import partial

from stepsmith.tasks.stories.drawing import draw
from stepsmith.tasks.stories.plots import comparing, money, parts, rates, stocks
from stepsmith.tasks.stories.solving import solve
from stepsmith.tasks.task import Task

PLOTS = (*comparing.PLOTS, *money.PLOTS, *parts.PLOTS, *rates.PLOTS, *stocks.PLOTS)
TASKS = (
    Task(
        "word-problems",
        "Grade-school stories of prices, rates, parts and comparisons, in two to six steps",
        "number",
        partial(draw, PLOTS),
        partial(solve, PLOTS),
    ),
)
