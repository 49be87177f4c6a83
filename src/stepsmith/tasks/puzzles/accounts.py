"""Worked solutions of the physics puzzles: an account of the simplest motion that fits the frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from stepsmith.tasks.puzzles.cells import Grid, draw_strip, read_strip
from stepsmith.tasks.puzzles.motion import Moment, Places, Vector, World, travel, wall_hits
from stepsmith.tasks.puzzles.scenes import FACES, Scene, layout_of
from stepsmith.tasks.task import Solution, Step, worked

# Each axis under its letter, in the order written. On a strip or a grid these are the other puzzles' letters.
_AXES = {1: {0: "c"}, 2: {1: "r", 0: "c"}, 3: {0: "x", 1: "y", 2: "z"}}
_FACE_NAMES = ("top", "front", "side")


def complexity(world: World, history: Sequence[Moment]) -> int:
    """How much an account has to mention: 0 for steady motion."""
    events = (len(wall_hits(world, *steps)) + len(steps[1].collisions) for steps in pairwise(history))
    return sum(map(abs, world.pull)) + sum(events)


def track(seen: Sequence[Places], body: int) -> str:
    """A body's cells on a strip, as the first level's question lists them."""
    return ", ".join([str(places[body][0] + 1) for places in seen])


def _place(place: Vector) -> str:
    return " ".join([f"{letter}{place[axis] + 1}" for axis, letter in _AXES[len(place)].items()])


def _signed(vector: Vector) -> str:
    return " ".join([f"{letter}{vector[axis]:+}" for axis, letter in _AXES[len(vector)].items()])


def _differences(numbers: Sequence[int]) -> list[int]:
    return [b - a for a, b in pairwise(numbers)]


class _Account:
    """`history` runs from frame number `first` to the one asked for."""

    def __init__(self, scene: Scene, world: World, history: Sequence[Moment], first: int) -> None:
        self.scene, self.world, self.history, self.first = scene, world, history[first - 1 :], first
        self.axes = _AXES[scene.dimensions]
        self.grid = Grid(layout_of(scene.dimensions, scene.size), _FACE_NAMES if scene.dimensions == 3 else ())
        opening = scene.paint(self.history[0].places)
        self.bodies = sorted(enumerate(scene.bodies), key=lambda body: opening.index(body[1]))

    def _on_a_face(self, cell: int) -> str:
        line, column = divmod(cell, self.scene.size)
        row, panel = divmod(line, len(_FACE_NAMES))
        across, down = FACES[3][panel]
        return f"{_FACE_NAMES[panel]} {self.axes[across]}{column + 1} {self.axes[down]}{row + 1}"

    def read(self) -> Iterator[Step]:
        for number, moment in enumerate(self.history[:-1], self.first):
            frame = self.scene.paint(moment.places)
            if self.scene.dimensions == 1:
                yield from read_strip(number, frame)
            elif self.scene.dimensions == 2:
                yield from self.grid.read(number, frame)
            else:
                yield from self.grid.read(number, frame, self._on_a_face)
                for n, name in self.bodies:
                    yield Step("join the faces", f"In frame {number} {name} is at {_place(moment.places[n])}")

    def _track(self, body: int, axis: int) -> tuple[str, list[int]]:
        """Where a body was seen along an axis, and its moves between those cells."""
        cells = [moment.places[body][axis] + 1 for moment in self.history[:-1]]
        text = " ".join([f"{self.axes[axis]}{cell}" for cell in cells])
        return f"{self.scene.bodies[body]} {text}", _differences(cells)

    def recall(self) -> Iterator[Step]:
        """Steady motion on a strip, from the cells that the question lists."""
        *seen, ending = [moment.places for moment in self.history]
        yield Step("copy a fact", f"There are {self.scene.size} cells.")
        for n, name in self.bodies:
            speed = self.history[0].velocities[n][0]
            yield Step("move a body", f"{name} is in {track(seen, n)}: {speed:+}, so {_place(ending[n])} {name}")

    def extend(self) -> Iterator[Step]:
        """Steady motion: each body repeats its last move."""
        for n, name in self.bodies:
            place = self.history[-1].places[n]
            for axis, letter in self.axes.items():
                cells, moves = self._track(n, axis)
                yield Step("move a body", f"{cells}: {moves[-1]:+}, so {letter}{place[axis] + 1}")
            yield Step("gather coordinates", f"{name} goes to {_place(place)}")

    def replay(self) -> Iterator[Step]:
        """Any motion. Walls and collisions blur the differences, so a guess from them is tried on every frame."""
        for n, _ in self.bodies:
            for axis in self.axes:
                cells, moves = self._track(n, axis)
                first, second = (" ".join([f"{x:+}" for x in row]) for row in (moves, _differences(moves)))
                yield Step("take differences", f"{cells}: moves {first}, changes {second}")
        starts = ", ".join([f"{name} {_signed(self.history[0].velocities[n])}" for n, name in self.bodies])
        yield Step("guess the motion", f"Try a pull of {_signed(self.world.pull)} and velocities {starts}")
        for number, (before, after) in enumerate(pairwise(self.history), self.first + 1):
            yield from self._advance(before, after)
            if after is not self.history[-1]:
                yield Step("check a frame", f"That is frame {number}.")

    def _advance(self, before: Moment, after: Moment) -> Iterator[Step]:
        size, walls, pull = self.world
        for n, name in self.bodies:
            for axis, letter in self.axes.items():
                place, speed = before.places[n][axis], before.velocities[n][axis]
                yield Step("move a body", f"{name} {letter}{place + 1} {speed:+} gives {letter}{place + speed + 1}")
                if not 0 <= place + speed < size:
                    past, wall = (-place - speed, 1) if speed < 0 else (place + speed + 1 - size, size)
                    place, speed = travel(place, speed, size, walls)
                    verb = "bounces" if walls == "reflect" else "wraps round"
                    landing = f"{letter}{place + 1}, moving {speed:+}"
                    yield Step("meet a wall", f"That is {past} past {letter}{wall}, so it {verb} to {landing}")
        for a, b in after.collisions:
            pair = f"{self.scene.bodies[a]} and {self.scene.bodies[b]}"
            yield Step("collide", f"{pair} collide, so they stay put and swap velocities")
        for n, name in self.bodies:
            where, pulled = f"{name} is at {_place(after.places[n])}", after.velocities[n]
            if after is self.history[-1]:
                yield Step("gather coordinates", where)
                continue
            velocity = tuple([v - p for v, p in zip(pulled, pull, strict=True)])
            yield Step("gather coordinates", f"{where}, moving {_signed(velocity)}")
            if any(pull):
                yield Step("add the pull", f"The pull makes that {_signed(pulled)}")

    def _project(self, places: Places, frame: str) -> Iterator[Step]:
        cells = {name: self.scene.cells(places[n]) for n, name in self.bodies}
        for name, own in cells.items():
            shows = ", ".join([f"{name} {self.grid.name(cell)}" for cell in own])
            yield Step("project a body", f"{_place(places[self.scene.bodies.index(name)])} shows {shows}")
        for name, own in cells.items():
            for panel, cell in enumerate(own):
                if frame[cell] != name:
                    (axis,) = set(self.axes) - set(FACES[3][panel])
                    depths = [f"{b} {self.axes[axis]}{places[n][axis] + 1}" for n, b in self.bodies if cell in cells[b]]
                    line = f"{self.grid.name(cell)} has {' and '.join(depths)}, so {frame[cell]} hides {name}"
                    yield Step("hide a body", line)

    def draw(self) -> Iterator[Step]:
        number, places = self.first + len(self.history) - 1, self.history[-1].places
        frame = self.scene.paint(places)
        if self.scene.dimensions == 3:
            yield from self._project(places, frame)
        yield from draw_strip(number, frame) if self.scene.dimensions == 1 else self.grid.draw(number, frame)


def explain(scene: Scene, world: World, history: Sequence[Moment], *, steady: bool, listed: bool) -> Solution:
    """The question may say that the motion is `steady`, and may have `listed` each body's cells too."""
    if not steady or complexity(world, history):
        account = _Account(scene, world, history, 1)
        breakdown, steps = (
            "Find the bodies, fit their motion, then go one step on.",
            [*account.read(), *account.replay()],
        )
    elif listed:
        account = _Account(scene, world, history, 1)
        breakdown, steps = "Continue each body's cells.", list(account.recall())
    else:
        account = _Account(scene, world, history, len(history) - 2)
        breakdown, steps = "Find each body's last move, and repeat it.", [*account.read(), *account.extend()]
    answer = account.grid.layout.render(scene.paint(history[-1].places))
    return worked(breakdown, [*steps, *account.draw()], "Drop the labels.", answer)
