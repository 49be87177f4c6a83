"""Matrices and pictures."""

from stepsmith.answers.rules import equal
from stepsmith.tasks.gym.adoption import Item, adopt, require

_CONVENTIONS = {
    "rotate": "Rotations are clockwise.",
    "hmirror": "Mirroring horizontally reverses the order of the rows.",
    "vmirror": "Mirroring vertically reverses the order of the columns.",
    "dmirror": "The diagonal runs from the top left to the bottom right.",
    "cmirror": "The counterdiagonal runs from the top right to the bottom left.",
}
_SIDES = [5, 6, 8, 10, 14]


@adopt("grid", n=[2, 3, 4, 6, 8], rotations=(1, 3))
def rotate_matrix(item: Item) -> object:
    """Rotate a matrix."""
    require(item["solution"] != item["matrix"])
    item.judged_by(equal.grid)
    return item["matrix"]


@adopt("text", n=[2, 3, 4, 6, 8])
def spiral_matrix(item: Item) -> object:
    """Read a matrix in a spiral."""
    item.judged_by(equal.numbers)
    return item["matrix"]


@adopt("grid", n=[4, 5, 6, 8, 10])
def binary_matrix(item: Item) -> object:
    """Find each cell's distance to the nearest zero."""
    require(item["solution"] != item["matrix"])
    item.judged_by(equal.grid)
    return item["matrix"]


@adopt("grid", rows=[2, 3, 4, 5, 7], cols=[3, 4, 5, 6, 8], transforms=[1, 2, 3, 5, 8])
def manipulate_matrix(item: Item) -> object:
    """Apply a list of operations to a matrix."""
    require(item["solution"] != item["matrix"] and any(map(any, item["solution"])))
    used = {operation["transform"] for operation in item["operations"]}
    stated = [convention for transform, convention in _CONVENTIONS.items() if transform in used]
    item.note(" ".join([*stated, "Give the resulting matrix in the same format."]))
    item.judged_by(equal.grid)
    return item["matrix"], [operation["instruction"] for operation in item["operations"]]


@adopt("grid", rows=[2, 4, 6, 6, 9], cols=[4, 4, 6, 6, 9], pool_size=[2, 2, 2, 3, 3])
def pool_matrix(item: Item) -> object:
    """Take the maximum or mean of each block of a matrix."""
    require(item["cols"] % item["pool_size"] == 0)  # The question does not say what becomes of a partial block.
    item.judged_by(equal.grid, within="0.005")
    return item["matrix"], item["pool_type"], item["pool_size"]


@adopt("number", n=[4, 5, 7, 10, 14], p_rotten=[0.2, 0.15, 0.1, 0.05, 0.03], p_oranges=0.88)
def rotten_oranges(item: Item) -> object:
    """Count the minutes until rot has spread through a grid."""
    require(any(2 in row for row in item["matrix"]))
    return item["matrix"]


@adopt("number", rows=_SIDES, cols=_SIDES, num_islands=[2, 3, 4, 6, 10], island_size=[(1, n + 1) for n in _SIDES])
def largest_island(item: Item) -> object:
    """Find the area of the largest island in a grid."""
    return item["grid"]


@adopt(
    "json",
    grid_size_x=[4, 5, 6, 8, 10],
    grid_size_y=[4, 5, 6, 8, 10],
    filled_cells=[6, 9, 14, 24, 40],
    simulation_steps=[1, 1, 2, 2, 3],
)
def game_of_life(item: Item) -> object:
    """Run Conway's Game of Life."""
    board = item.question.rpartition("\n\n")[2]
    require("1" in item.answer and "".join(board.split()).rstrip(".") != item.answer)
    item.judged_by(equal.grid)
    return board, item["simulation_steps"]


@adopt("number", max_rectangles=[3, 5, 7, 9, 12], width=[12, 20, 30, 45, 60], height=[10, 14, 20, 30, 40])
def rectangle_count(item: Item) -> object:
    """Count overlapping rectangles in a drawing."""
    item.note("Count the rectangles that were drawn, and not those that their overlaps form.")
    return item["puzzle"]


@adopt("text", rotations=[4, 6, 9, 14, 20])
def color_cube_rotation(item: Item) -> object:
    """Follow a cube's colours as it is turned."""
    item.note("Each turn is the shortest one. When the bottom goes to the top, the left and right sides stay put.")
    return item["rotations"], item["target_side"]
