"""A task of your own: what hour does a clock show after some waits?"""

import re
from random import Random

from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, worked


def draw(rng: Random, level: int) -> Draw:
    """Make up a problem and its answer. Take all randomness from `rng`."""
    start = rng.randrange(24)
    waits = [rng.randint(2, 23) for _ in range(level + 1)]
    name = rng.choice(["Ada", "Bo", "Cy"])
    story = ", then ".join(f"{hours} hours" for hours in waits)
    return Draw(
        question=f"A clock counts hours from 0 to 23 and shows {start}. {name} waits {story}. What does it show?",
        answer=str((start + sum(waits)) % 24),
        # The name is left out, so the same sum with another name cannot stand in another split.
        instance=f"{start} {waits}",
    )


def solve(question: str) -> Solution:
    """Solve a problem from its text alone, and show the work."""
    start = re.search(r"shows (\d+)", question)
    if not start:
        raise Unsolvable("the question gives no starting hour")
    hour, steps = int(start[1]), []
    for hours in map(int, re.findall(r"(\d+) hours", question)):
        steps.append(f"{hour} + {hours} = {hour + hours}")
        hour += hours
        if hour >= 24:
            steps.append(f"{hour} - 24 = {hour - 24}")
            hour -= 24
    return worked("Add each wait, and take off 24 at midnight.", steps, f"It shows {hour}.", str(hour))


TASK = Task("clock", "Add waits to a 24-hour clock", "number", draw, solve, levels=(1, 2, 3))
