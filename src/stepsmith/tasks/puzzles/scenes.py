"""Bodies as frames and back: on a strip, on a grid, or in a box seen through three faces."""

from collections.abc import Sequence
from typing import NamedTuple

from stepsmith.tasks.puzzles.frames import BACKGROUNDS, Layout
from stepsmith.tasks.puzzles.motion import Places, Vector
from stepsmith.tasks.task import Ambiguous, Unsolvable

UNSEEN = " "
"""Stands for patterned floor that a body covers in every frame."""
# For each number of dimensions, the axes that run across and down each face.
FACES: dict[int, tuple[tuple[int, ...], ...]] = {1: ((0,),), 2: ((0, 1),), 3: ((0, 1), (0, 2), (1, 2))}


def layout_of(dimensions: int, size: int) -> Layout:
    return Layout(size if dimensions > 1 else 1, size, len(FACES[dimensions]))


class Scene(NamedTuple):
    dimensions: int
    size: int
    floor: str
    """The frame with no bodies in it."""
    bodies: str

    def cells(self, place: Vector) -> list[int]:
        """Where a body shows on each face, unless another hides it."""
        faces = FACES[self.dimensions]
        return [
            ((place[face[1]] if face[1:] else 0) * len(faces) + panel) * self.size + place[face[0]]
            for panel, face in enumerate(faces)
        ]

    def paint(self, places: Places) -> str:
        cells = list(self.floor)
        # Bodies that line up differ only along the hidden axis, so the nearest is painted last.
        for place, body in sorted(zip(places, self.bodies, strict=True), reverse=True):
            for cell in self.cells(place):
                cells[cell] = body
        return "".join(cells)

    def locate(self, frame: str) -> Places:
        faces, places = FACES[self.dimensions], []
        for body in self.bodies:
            place: dict[int, int] = {}
            cell = frame.find(body)
            while cell >= 0:
                line, column = divmod(cell, self.size)
                row, panel = divmod(line, len(faces))
                place.update(zip(faces[panel], (column, row), strict=False))
                cell = frame.find(body, cell + 1)
            if len(place) < self.dimensions:
                raise Ambiguous(f"a frame does not show where {body} is")
            places.append(tuple([place[axis] for axis in range(self.dimensions)]))
        return tuple(places)


def read_scene(dimensions: int, layout: Layout, frames: Sequence[str]) -> tuple[Scene, list[Places]]:
    """The scene that `frames` show, and where its bodies are in each."""
    cells = "".join(frames)
    marks = dict.fromkeys(cells)
    bodies = "".join(mark for mark in marks if mark not in BACKGROUNDS)
    backgrounds = [mark for mark in marks if mark in BACKGROUNDS]
    if layout != layout_of(dimensions, layout.columns) or layout.columns < 2 or not (bodies and backgrounds):
        raise Unsolvable(f"the frames do not show bodies in {dimensions} dimensions")
    if len(backgrounds) == 1:
        floor = backgrounds[0] * layout.cells
    else:
        floor = "".join(_floor_under(cells[cell :: layout.cells]) for cell in range(layout.cells))
    scene = Scene(dimensions, layout.columns, floor, bodies)
    seen = [scene.locate(frame) for frame in frames]
    if [scene.paint(places) for places in seen] != list(frames):
        raise Unsolvable("the frames do not show the same bodies on the same floor")
    return scene, seen


def _floor_under(cell_over_time: str) -> str:
    return next((mark for mark in cell_over_time if mark in BACKGROUNDS), UNSEEN)
