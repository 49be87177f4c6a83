"""Graphs and paths."""

import json

from stepsmith.answers.rules import boards, equal, plans
from stepsmith.tasks.gym.adoption import Item, adopt, require

_SIDES = [4, 5, 7, 9, 12]
_PRESSES = (range(1, 7), range(7, 16))


@adopt("text", num_courses=[5, 7, 10, 15, 25], cycle_length=(3, 4), num_prerequisites=(1, 3))
def course_schedule(item: Item) -> object:
    """Tell whether prerequisites are free of cycles."""
    return len(item["courses"]), sorted(item["prerequisites"])


@adopt("json", num_vertices=[6, 8, 12, 18, 25], edge_probability=[0.45, 0.4, 0.27, 0.17, 0.12])
def graph_color(item: Item) -> object:
    """Colour a graph with three colours."""
    vertices, edges = item["num_vertices"], item["puzzle"]["edges"]
    require(len(edges) >= vertices - 1)
    item.answer = json.dumps(item["possible_answer"])
    item.judged_by(boards.colouring, vertices=vertices, edges=edges, colours=item["puzzle"]["num_colors"])
    return vertices, edges


@adopt("text", degree=[2, 3, 3, 4, 5], path_length=[2, 3, 5, 7, 10], node_range=100)
def path_star(item: Item) -> object:
    """Follow the right arm of a star of paths."""
    item.judged_by(equal.numbers)
    return item["goal_path"]


@adopt("text", rows=_SIDES, cols=_SIDES, p_blocked=0.3)
def shortest_path(item: Item) -> object:
    """Find a shortest way through a grid."""
    board = ["".join(row) for row in item["matrix"]]
    require(len(item["solution"]) > item.level if item["solution"] else item.rng.random() < 0.3)
    item.judged_by(plans.route, board=board)
    return board


@adopt("number", grid_size=[6, 7, 9, 11, 14], dist=[(2, 8), (4, 12), (7, 16), (10, 22), (14, 30)])
def maze(item: Item) -> object:
    """Count the steps through a maze."""
    item.note("A step goes up, down, left or right.")
    symbols = str.maketrans(item["wall"] + item["path"] + item["start"] + item["goal"], "#.**")
    return [row.translate(symbols) for row in item["grid"]]


@adopt("text", difficulty=[10] * len(_PRESSES))
def quantum_lock(item: Item) -> object:
    """Reach a number in the fewest presses of buttons."""
    require(len(item["solution_path"]) in _PRESSES[item.level - 1])
    panel = {button["name"]: (button["type"], button["value"], button["active_state"]) for button in item["buttons"]}
    item.note("A button can be pressed only while the light is as it says.")
    item.judged_by(plans.buttons, panel=panel, target=item["target_value"])
    return sorted(panel.values()), item["target_value"]
