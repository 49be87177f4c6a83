"""physics-1d, -2d and -3d: bodies move, speed up, slow down, bounce and collide; draw the next frame."""

from functools import cache, partial
from itertools import islice, pairwise, takewhile, tee
from math import perm
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from stepsmith.tasks.puzzles.frames import BACKGROUNDS, FOREGROUND, Layout, pose, read_frames
from stepsmith.tasks.puzzles.motion import (
    PULLS,
    Places,
    Step,
    Vector,
    Walls,
    World,
    fits,
    simulate,
    travel,
)
from stepsmith.tasks.puzzles.scenes import UNSEEN, Scene, layout_of, read_scene
from stepsmith.tasks.task import Ambiguous, Draw, Solution, Task, Variations, only, worked

_SETTINGS = {
    1: "Bodies move along a fixed floor.",
    2: "Bodies move on a grid, with x across and y down.",
    3: "Bodies move in a box. A frame shows its top (x across, y down), front (x across, z down) and side "
    "(y across, z down). Of bodies that line up, a face shows the one with the smallest third coordinate.",
}
_STEADY = "Each keeps its own velocity and hits nothing."
_MOTION = (
    "Each starts with its own velocity, from -3 to 3 cells a step{each_axis}. In a step every body moves by its "
    "velocity; then one fixed pull (-1, 0 or 1{each_axis}) is added to every velocity. {walls} Two bodies that "
    "would {meet} stay where they are for that step and swap velocities instead."
)
_WALLS: dict[Walls, str] = {
    "reflect": "Walls reflect: a body that would go 2 cells past the last cell lands 2 cells short of it, and "
    "its velocity towards that wall reverses.",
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
            along[:2] = rng.choices(
                rng.choice(_arrivals(world.size, world.walls, pull, steps, level.fastest)), k=2
            )
    return starts


def _reaches_wall(world: World, place: Vector, velocity: Vector) -> bool:
    return any(not 0 <= x + v < world.size for x, v in zip(place, velocity, strict=True))


def _wall_hits(world: World, before: Step, after: Step) -> list[int]:
    stopped = [body for pair in after.collisions for body in pair]
    moves = enumerate(zip(before.places, before.velocities, strict=True))
    return [body for body, move in moves if body not in stopped and _reaches_wall(world, *move)]


def draw(dimensions: int, rng: Random, number: int) -> Draw | None:
    level, steady = _LEVELS[dimensions][number], number == 1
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
    if number == 2 and not any(_wall_hits(world, *steps) for steps in pairwise(history)):
        return None

    layout = layout_of(dimensions, world.size)
    if steady and dimensions == 1:
        # Tiles tell a small model where a body is; it cannot count a run of identical cells.
        floor = (BACKGROUNDS * world.size)[: world.size]
    else:
        floor = rng.choice(BACKGROUNDS) * layout.cells
    bodies = "".join(rng.sample(ascii_uppercase if steady else FOREGROUND, level.bodies))
    scene = Scene(dimensions, world.size, floor, bodies)
    laws = _MOTION.format(
        each_axis=" along each axis" if dimensions > 1 else "",
        walls=_WALLS[world.walls],
        meet="land on one cell" if dimensions > 1 else "meet or pass each other",
    )
    return pose(
        f"{_SETTINGS[dimensions]} {_STEADY if steady else laws}",
        layout,
        [scene.paint(step.places) for step in history],
        " (top | front | side)" if dimensions == 3 else "",
    )


def solve(dimensions: int, question: str) -> Solution:
    layout, frames = read_frames(question)
    scene, seen = read_scene(dimensions, layout, frames)
    stated = [walls for walls, sentence in _WALLS.items() if sentence in question]
    checked, found = tee(fit for walls in stated or _WALLS for fit in fits(scene.size, walls, seen))
    ending = only(history[-1].places if len(history) > len(seen) else None for _, history in checked)
    if ending is None:
        raise Ambiguous("three bodies collide in the last step")
    frame = scene.paint(ending)
    if UNSEEN in frame:
        raise Ambiguous("a body uncovers floor that no frame shows")
    simplest = min(found, key=lambda fit: _complexity(*fit))
    return _explain(scene, layout, seen, *simplest, layout.render(frame))


def _complexity(world: World, history: list[Step]) -> int:
    events = (
        len(_wall_hits(world, before, after)) + len(after.collisions) for before, after in pairwise(history)
    )
    return sum(map(abs, world.pull)) + sum(events)


def _cell(place: Vector) -> str:
    return str(place[0] + 1) if len(place) == 1 else f"({', '.join([str(x + 1) for x in place])})"


def _signed(vector: Vector) -> str:
    parts = ", ".join([f"{x:+}" if x else "0" for x in vector])
    return parts if len(vector) == 1 else f"({parts})"


def _explain(
    scene: Scene, layout: Layout, seen: list[Places], world: World, history: list[Step], answer: str
) -> Solution:
    names = scene.bodies
    tracks = [", ".join([_cell(places[body]) for places in seen]) for body in range(len(names))]
    events = [(_wall_hits(world, before, after), after.collisions) for before, after in pairwise(history)]
    axes = "" if scene.dimensions == 1 else f" as ({', '.join('xyz'[: scene.dimensions])})"
    conclusion = answer if layout.rows == 1 else "Draw each body in its new cell."
    if _complexity(world, history) == 0:
        ends = zip(names, tracks, history[-1].places, strict=True)
        steps = [f"{name}: {track}, next {_cell(place)}" for name, track, place in ends]
        return worked(f"Follow each body{axes}, counting cells from 1.", steps, conclusion, answer)

    steps = [
        f"Body {name} is seen at {track}, which fits a first velocity of {_signed(velocity)}."
        for name, track, velocity in zip(names, tracks, history[0].velocities, strict=True)
    ]
    steps.append(f"The pull is {_signed(world.pull)}.")
    verb = "bounces" if world.walls == "reflect" else "wraps round"
    for number, ((hits, collisions), step) in enumerate(zip(events, history[1:], strict=True), 1):
        happened = [f"{names[body]} {verb}" for body in hits]
        happened += [f"{names[a]} and {names[b]} collide, stay put and swap" for a, b in collisions]
        if number < len(seen):
            state = [
                f"{name} has velocity {_signed(v)}" for name, v in zip(names, step.velocities, strict=True)
            ]
        else:
            state = [f"{name} is at {_cell(place)}" for name, place in zip(names, step.places, strict=True)]
        steps.append(
            f"Into frame {number + 1}: {'; '.join([*happened, 'then ' * bool(happened) + ', '.join(state)])}."
        )
    breakdown = (
        f"Read each body's cells{axes}, counting from 1. Fit velocities and pull, then go one step on."
    )
    return worked(breakdown, steps, conclusion, answer)


def _variations(dimensions: int) -> Variations:
    level = _LEVELS[dimensions][5]
    namings = perm(len(FOREGROUND), level.bodies) // perm(level.bodies)
    return Variations(
        len(BACKGROUNDS) * namings * perm(level.sizes[-1] ** dimensions, level.bodies),
        "First frames at level 5, in the largest size: backgrounds, times sets of symbols, times their cells.",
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
    )
    for dimensions, where in _SUMMARIES.items()
)
