"""Worked solutions of the physics puzzles: an account of the simplest motion that fits the frames."""

from collections.abc import Sequence
from itertools import pairwise

from stepsmith.tasks.puzzles.motion import Places, Step, Vector, World, wall_hits
from stepsmith.tasks.puzzles.scenes import Scene, layout_of
from stepsmith.tasks.task import Solution, worked


def complexity(world: World, history: Sequence[Step]) -> int:
    """How much an account has to mention: 0 for steady motion."""
    events = (len(wall_hits(world, *steps)) + len(steps[1].collisions) for steps in pairwise(history))
    return sum(map(abs, world.pull)) + sum(events)


def track(seen: Sequence[Places], body: int) -> str:
    return ", ".join([_cell(places[body]) for places in seen])


def _cell(place: Vector) -> str:
    return str(place[0] + 1) if len(place) == 1 else f"({', '.join([str(x + 1) for x in place])})"


def _signed(vector: Vector) -> str:
    parts = ", ".join([f"{x:+}" if x else "0" for x in vector])
    return parts if len(vector) == 1 else f"({parts})"


def explain(scene: Scene, world: World, history: Sequence[Step]) -> Solution:
    """`history` runs from the first frame to the one asked for."""
    *seen, ending = [step.places for step in history]
    frame = scene.paint(ending)
    answer = layout_of(scene.dimensions, scene.size).render(frame)
    if scene.dimensions == 1 and complexity(world, history) == 0:
        # Numbered cells let a small model draw the strip without counting.
        steps = [f"{name} is in {track(seen, n)}, so {_cell(ending[n])} {name}" for n, name in enumerate(scene.bodies)]
        numbered = " ".join([f"{n} {cell}" for n, cell in enumerate(frame, 1)])
        return worked("Continue each body's cells.", steps, numbered, answer)

    names = [f"body {name}" for name in scene.bodies]

    def velocities(step: Step) -> str:
        return ", ".join([f"{name} has {_signed(v)}" for name, v in zip(names, step.velocities, strict=True)])

    steps = [f"Body {name}: {track(seen, n)}" for n, name in enumerate(scene.bodies)]
    steps.append(f"These fit a pull of {_signed(world.pull)} and these velocities: {velocities(history[0])}.")
    verb = "bounces" if world.walls == "reflect" else "wraps round"
    for number, (before, after) in enumerate(pairwise(history), 2):
        parts = [f"{names[body]} {verb}" for body in wall_hits(world, before, after)]
        parts += [f"{names[a]} and {names[b]} collide and stay put" for a, b in after.collisions]
        if number == len(history):
            parts.append(", ".join([f"{n} is in {_cell(p)}" for n, p in zip(names, ending, strict=True)]))
        elif parts or any(world.pull):
            parts.append(f"now {velocities(after)}")
        if parts:
            steps.append(f"Into frame {number}: {'; '.join(parts)}.")
    axes = f" as ({', '.join('xyz'[: scene.dimensions])})" if scene.dimensions > 1 else ""
    breakdown = f"Read each body's cells{axes}, counting from 1. Fit velocities and pull, then go one step on."
    return worked(breakdown, steps, "Draw each body in its new cell.", answer)
