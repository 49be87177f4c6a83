"""The laws of the physics puzzles, in any number of dimensions, and the search for motions that fit frames.

In each step every body moves by its velocity, and then one pull is added to all velocities. Two bodies that
would collide stay where they are and swap velocities instead.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise, product
from operator import add
from typing import Literal, NamedTuple

Vector = tuple[int, ...]
Places = tuple[Vector, ...]
"""Where each body is, counting from 0."""
Pair = tuple[int, int]
Walls = Literal["reflect", "wrap"]

START_SPEEDS = (0, 1, -1, 2, -2, 3, -3)
PULLS = (0, 1, -1)


class World(NamedTuple):
    size: int
    """Cells along every axis."""
    walls: Walls
    pull: Vector


class Moment(NamedTuple):
    places: Places
    velocities: tuple[Vector, ...]
    collisions: list[Pair]


def travel(place: int, speed: int, size: int, walls: Walls) -> tuple[int, int]:
    """Place and speed along one axis after a step that no other body interrupts."""
    place += speed
    if walls == "wrap":
        return place % size, speed
    while not 0 <= place < size:
        place, speed = (-place if place < 0 else 2 * (size - 1) - place), -speed
    return place, speed


def _pass_on_a_line(world: World, gap: int, closing: int, gap_after: int) -> bool:
    if world.walls == "wrap":
        return gap // world.size != (gap + closing) // world.size
    # A body can pass another on its way to a wall, and again on its way back.
    return gap * gap_after < 0 or gap * (gap + closing) < 0


def advance(world: World, places: Places, velocities: Sequence[Vector]) -> Moment | None:
    """One step. None if a collision draws in a third body, which the laws do not cover."""
    size, walls, pull = world
    targets, after = [], []
    for place, velocity in zip(places, velocities, strict=True):
        target, rebound = zip(*[travel(x, v, size, walls) for x, v in zip(place, velocity, strict=True)], strict=True)
        targets.append(target)
        after.append(rebound)

    def collide(a: int, b: int) -> bool:
        return targets[a] == targets[b] or (
            len(pull) == 1
            and _pass_on_a_line(
                world, places[a][0] - places[b][0], moving[a][0] - moving[b][0], targets[a][0] - targets[b][0]
            )
        )

    moving = list(velocities)
    pairs = list(combinations(range(len(places)), 2))
    collisions = [pair for pair in pairs if collide(*pair)]
    if collisions:
        if len({body for pair in collisions for body in pair}) < 2 * len(collisions):
            return None
        for a, b in collisions:
            targets[a], targets[b] = places[a], places[b]
            after[a], after[b] = velocities[b], velocities[a]
            moving[a] = moving[b] = (0,) * len(pull)
        if any(collide(*pair) for pair in pairs):
            return None
    return Moment(
        tuple(targets), tuple([tuple(map(add, velocity, pull, strict=False)) for velocity in after]), collisions
    )


def simulate(world: World, places: Places, velocities: Sequence[Vector]) -> Iterator[Moment]:
    """The start and each step after it, until one that the laws do not cover."""
    step: Moment | None = Moment(places, tuple(velocities), [])
    while step:
        yield step
        step = advance(world, step.places, step.velocities)


def wall_hits(world: World, before: Moment, after: Moment) -> list[int]:
    """The bodies that bounce or wrap round between two steps."""
    stopped = [body for pair in after.collisions for body in pair]
    return [
        body
        for body, move in enumerate(zip(before.places, before.velocities, strict=True))
        if body not in stopped and not all(0 <= x < world.size for x in map(add, *move, strict=False))
    ]


def fits(size: int, walls: Walls, seen: Sequence[Places]) -> Iterator[tuple[World, list[Moment]]]:
    """Every pull and set of starting velocities that gives the frames `seen`, simulated one step further.

    Only bodies that stay put can have collided, which leaves few schedules of collisions. Given a schedule,
    each velocity is handed from body to body along a known path, so it can be fitted alone, axis by axis.
    """
    bodies, axes = range(len(seen[0])), range(len(seen[0][0]))
    resting = [[body for body in bodies if now[body] == then[body]] for now, then in pairwise(seen)]
    for schedule in product(*map(_pairings, resting)):
        paths = [_path(body, schedule, seen) for body in bodies]
        for choice in product(*[list(_fit_axis(size, walls, paths, axis)) for axis in axes]):
            pull, speeds = zip(*choice, strict=True)
            world = World(size, walls, pull)
            history = list(islice(simulate(world, seen[0], list(zip(*speeds, strict=True))), len(seen) + 1))
            if [step.places for step in history[: len(seen)]] == list(seen):
                yield world, history


def _pairings(bodies: list[int]) -> list[list[Pair]]:
    """Every way to pair off some of `bodies`, the empty way first."""
    if len(bodies) < 2:
        return [[]]
    first, *rest = bodies
    paired = [[(first, b), *more] for b in rest for more in _pairings([c for c in rest if c != b])]
    return _pairings(rest) + paired


_Path = list[tuple[Vector, Vector] | None]


def _path(body: int, schedule: Sequence[list[Pair]], seen: Sequence[Places]) -> _Path:
    """Where the velocity that `body` starts with takes its holder in each step; None in a collision."""
    path: _Path = []
    for collisions, (now, then) in zip(schedule, pairwise(seen), strict=True):
        partner = next((sum(pair) - body for pair in collisions if body in pair), body)
        path.append((now[body], then[body]) if partner == body else None)
        body = partner
    return path


def _fit_axis(size: int, walls: Walls, paths: list[_Path], axis: int) -> Iterator[tuple[int, Vector]]:
    """Each pull along `axis`, with a starting speed for every body, that follows all the paths."""

    def follows(path: _Path, speed: int, pull: int) -> bool:
        for leg in path:
            if leg:
                place, speed = travel(leg[0][axis], speed, size, walls)
                if place != leg[1][axis]:
                    return False
            speed += pull
        return True

    for pull in PULLS:
        options = []
        for path in paths:
            options.append([speed for speed in START_SPEEDS if follows(path, speed, pull)])
            if not options[-1]:
                break
        yield from ((pull, speeds) for speeds in product(*options))
