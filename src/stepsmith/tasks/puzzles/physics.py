"""physics-1d, -2d and -3d: bodies move, speed up, slow down, bounce and collide; draw the next frame."""

from functools import cache, partial
from itertools import islice, pairwise, takewhile, tee
from math import perm
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from stepsmith.tasks.puzzles.accounts import complexity, explain, track
from stepsmith.tasks.puzzles.frames import BACKGROUNDS, FOREGROUND, pose, read_frames
from stepsmith.tasks.puzzles.motion import (
    PULLS,
    Walls,
    World,
    fits,
    simulate,
    travel,
    wall_hits,
)
from stepsmith.tasks.puzzles.scenes import UNSEEN, Scene, layout_of, read_scene
from stepsmith.tasks.task import Ambiguous, Draw, Size, Solution, Task, Variations, only

_SETTINGS = {
    1: "Bodies move along a fixed floor.",
    2: "Bodies move on a grid, with x across and y down.",
    3: "Bodies move in a box. A frame shows its top (x across, y down), front (x across, z down) and side "
    "(y across, z down). Of bodies that line up, a face shows the one with the smallest third coordinate.",
}
_STEADY = "Each keeps its own velocity and hits nothing."
_MOTION = (
    "Each starts with its own velocity, from -3 to 3 cells a step{each_axis}. In a step every body "
    "moves by its velocity; then one fixed pull (-1, 0 or 1{each_axis}) is added to every velocity. "
    "{walls} Two bodies that would {meet} stay where they are for that step and swap velocities instead."
)
_WALLS: dict[Walls, str] = {
    "reflect": "Walls reflect: a body that would go 2 cells past the last cell lands 2 cells short of it, "
    "and its velocity towards that wall reverses.",
    "wrap": "Walls wrap: a body that leaves one end comes back at the other.",
}


class _Level(NamedTuple):
    sizes: range
    bodies: int
    shown: int
    fastest: int
    pulled: bool = False
    collides: bool = False


# Level 1 is steady motion. Level 2 adds walls, 3 a pull, 4 collisions without a pull, and 5 has them all.
# No two levels have the same size and number of frames, so no puzzle occurs at two.
_LEVELS = {
    1: {
        1: _Level(range(9, 13), 3, 3, 2),
        2: _Level(range(12, 21), 3, 4, 3),
        3: _Level(range(21, 29), 3, 4, 3, pulled=True),
        4: _Level(range(14, 21), 3, 5, 3, collides=True),
        5: _Level(range(21, 29), 4, 5, 3, pulled=True, collides=True),
    },
    2: {
        1: _Level(range(5, 7), 2, 3, 1),
        2: _Level(range(5, 7), 2, 4, 2),
        3: _Level(range(7, 9), 2, 4, 2, pulled=True),
        4: _Level(range(7, 9), 3, 5, 2, collides=True),
        5: _Level(range(9, 11), 4, 5, 3, pulled=True, collides=True),
    },
    3: {
        1: _Level(range(4, 5), 2, 3, 1),
        2: _Level(range(5, 6), 2, 4, 2),
        3: _Level(range(6, 7), 2, 4, 2, pulled=True),
        4: _Level(range(6, 7), 3, 5, 2, collides=True),
        5: _Level(range(7, 8), 3, 5, 3, pulled=True, collides=True),
    },
}


class _Start(NamedTuple):
    """How one body starts along one axis."""

    place: int
    speed: int


@cache
def _steady_starts(size: int, steps: int, fastest: int) -> list[_Start]:
    speeds = range(-fastest, fastest + 1)
    return [_Start(x, v) for x in range(size) for v in speeds if 0 <= x + steps * v < size]


@cache
def _arrivals(size: int, walls: Walls, pull: int, steps: int, fastest: int) -> list[list[_Start]]:
    """All the starts, grouped by the cell that they reach after `steps`. Empty groups are left out."""
    groups: dict[int, list[_Start]] = {}
    for start in _steady_starts(size, 0, fastest):
        place, speed = start
        for _ in range(steps):
            place, speed = travel(place, speed, size, walls)
            speed += pull
        groups.setdefault(place, []).append(start)
    return list(groups.values())


def _starts(rng: Random, world: World, level: _Level, steady: bool) -> list[list[_Start]]:
    """For each axis, each body's start. Where a collision is wanted, the first two are aimed at one cell."""
    options = _steady_starts(world.size, level.shown if steady else 0, level.fastest)
    starts = [rng.choices(options, k=level.bodies) for _ in world.pull]
    if level.collides:
        steps = rng.randint(2, level.shown)
        for along, pull in zip(starts, world.pull, strict=True):
            along[:2] = rng.choices(rng.choice(_arrivals(world.size, world.walls, pull, steps, level.fastest)), k=2)
    return starts


def draw(dimensions: int, rng: Random, number: int) -> Draw | None:
    return _draw(dimensions, rng, number, _LEVELS[dimensions][number])


def _sized(dimensions: int, rng: Random, size: int) -> Draw | None:
    return _draw(dimensions, rng, 1, _LEVELS[dimensions][1]._replace(sizes=range(size, size + 1)))


def _draw(dimensions: int, rng: Random, number: int, level: _Level) -> Draw | None:
    steady = number == 1
    pull = tuple(rng.choices(PULLS, k=dimensions)) if level.pulled else (0,) * dimensions
    if level.pulled and not any(pull):
        return None
    world = World(rng.choice(level.sizes), rng.choice(list(_WALLS)), pull)
    starts = list(zip(*_starts(rng, world, level, steady), strict=True))
    places = tuple([tuple([axis.place for axis in body]) for body in starts])
    if len(set(places)) < level.bodies:
        return None
    steps = simulate(world, places, [tuple([axis.speed for axis in body]) for body in starts])
    allowed = takewhile(lambda step: level.collides or not step.collisions, steps)
    history = list(islice(allowed, level.shown + 1))
    if len(history) <= level.shown or any(step.collisions for step in history) != level.collides:
        return None
    if any(set(before.collisions) & set(after.collisions) for before, after in pairwise(history)):
        return None  # Bodies that jam against each other show nothing of their velocities.
    if number == 2 and not any(wall_hits(world, *steps) for steps in pairwise(history)):
        return None

    layout = layout_of(dimensions, world.size)
    bodies = "".join(rng.sample(ascii_uppercase if steady else FOREGROUND, level.bodies))
    floor = rng.choice(BACKGROUNDS) * layout.cells
    laws = _STEADY if steady else _laws(dimensions, world.walls)
    if steady and dimensions == 1:
        # A small model cannot count cells. So the first level counts for it, and tiles break up long runs.
        floor = (BACKGROUNDS * world.size)[: world.size]
        seen = [step.places for step in history[:-1]]
        hints = [f"{bodies[n]} is in {track(seen, n)}" for n in sorted(range(level.bodies), key=places.__getitem__)]
        laws += f" There are {world.size} cells. {'; '.join(hints)}."
    scene = Scene(dimensions, world.size, floor, bodies)
    frames = [scene.paint(step.places) for step in history]
    return pose(f"{_SETTINGS[dimensions]} {laws}", layout, frames, " (top | front | side)" * (dimensions == 3))


def _laws(dimensions: int, walls: Walls) -> str:
    return _MOTION.format(
        each_axis=" along each axis" if dimensions > 1 else "",
        walls=_WALLS[walls],
        meet="land on one cell" if dimensions > 1 else "meet or pass each other",
    )


def solve(dimensions: int, question: str) -> Solution:
    layout, frames = read_frames(question)
    scene, seen = read_scene(dimensions, layout, frames)
    stated = [walls for walls, sentence in _WALLS.items() if sentence in question]
    checked, found = tee(fit for walls in stated or _WALLS for fit in fits(scene.size, walls, seen))
    ending = only(history[-1].places if len(history) > len(seen) else None for _, history in checked)
    if ending is None:
        raise Ambiguous("three bodies collide in the last step")
    if UNSEEN in scene.paint(ending):
        raise Ambiguous("a body uncovers floor that no frame shows")
    world, history = min(found, key=lambda fit: complexity(*fit))
    listed = dimensions == 1 and f"{scene.bodies[0]} is in {track(seen, 0)}" in question
    return explain(scene, world, history, steady=_STEADY in question, listed=listed)


def _variations(dimensions: int) -> Variations:
    level = _LEVELS[dimensions][5]
    namings = perm(len(FOREGROUND), level.bodies) // perm(level.bodies)
    return Variations(
        len(BACKGROUNDS) * namings * perm(level.sizes[-1] ** dimensions, level.bodies),
        "First frames of the largest size at level 5: backgrounds, times sets of symbols, times their cells.",
    )


_SUMMARIES = {1: "on a line", 2: "on a grid", 3: "in a box, seen through three faces"}
TASKS = tuple(
    Task(
        f"physics-{dimensions}d",
        f"Bodies accelerate, bounce and collide {where}; draw the next frame",
        "grid",
        partial(draw, dimensions),
        partial(solve, dimensions),
        variations=_variations(dimensions),
        sized=partial(_sized, dimensions),
        size=Size(
            "cells along a side" if dimensions > 1 else "cells in a strip",
            _LEVELS[dimensions][1].sizes,
            range(_LEVELS[dimensions][1].sizes[0], _LEVELS[dimensions][5].sizes.stop),
        ),
    )
    for dimensions, where in _SUMMARIES.items()
)
