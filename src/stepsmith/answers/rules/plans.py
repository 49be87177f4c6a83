"""Rules for puzzles that ask for moves. They are played out, and one that is not allowed fails the whole plan."""

import json
import operator
import re
from collections import Counter
from itertools import product

from stepsmith.answers.rules.reading import every, items

# A cell is a complex number: its column, and its row counted downwards.
_STEPS = {"up": -1j, "down": 1j, "left": -1 + 0j, "right": 1 + 0j}
_INITIALS = {name[0].upper(): step for name, step in _STEPS.items()}
_OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
_FACES = {"R": (0, 1), "L": (0, -1), "U": (1, 1), "D": (1, -1), "F": (2, 1), "B": (2, -1)}
_TURNS = {"": 1, "2": 2, "'": 3, "’": 3}
_AGENT = re.compile(r"Agent\[(\d{1,2}\.5), ?(\d{1,2}\.5)\]")
_ACTION = re.compile(r"move\(box_([a-z]+), ?(?:target_\1|square\[(\d{1,2}\.5), ?(\d{1,2}\.5)\])\)")
_TRAFFIC_SIDE = 6
TRAFFIC_EXIT = 17
"""The cell that the car A must reach, on a board that is read row by row."""


def _cells(board: list[str], symbols: str) -> set[complex]:
    return {complex(x, y) for y, row in enumerate(board) for x, cell in enumerate(row) if cell in symbols}


def route(answer: str, gold: str, board: list[str]) -> bool:
    """From `*` to `#` over `O`, and as short as the gold one, which is "infeasible" if there is none."""
    moves = items(answer.lower())
    if gold == "infeasible" or len(moves) != len(items(gold)) or not _STEPS.keys() >= set(moves):
        return moves == [gold]
    (place,), free = _cells(board, "*"), _cells(board, "O#")
    for move in moves:
        if (place := place + _STEPS[move]) not in free:
            return False
    return place in _cells(board, "#")


def sokoban(answer: str, gold: str, board: list[str]) -> bool:
    (player,), crates, floor = _cells(board, "*%"), _cells(board, "@$"), _cells(board, "*%@$X-")
    for (move,) in every("([UDLR])", answer.upper()):
        player += (step := _INITIALS[move])
        if player in crates and player + step in floor - crates:
            crates ^= {player, player + step}
        if player not in floor or player in crates:
            return False
    return crates == _cells(board, "X$%")


def buttons(answer: str, gold: str, panel: dict[str, tuple[str, int, str]], target: int) -> bool:
    """From 0 to the target in as few presses as the gold answer. The light starts red and changes at each press."""
    presses, held = [press for (press,) in every("([A-Z])", answer)], 0
    if len(presses) != len(items(gold)) or not panel.keys() >= set(presses):
        return False
    for count, press in enumerate(presses):
        operation, amount, light = panel[press]
        if light not in ("any", "green" if count % 2 else "red"):
            return False
        held = _OPERATIONS[operation](held, amount)
    return held == target


def cube(answer: str, gold: str, scramble: str) -> bool:
    """Turns of the faces of a Rubik's cube that undo the scramble."""
    # A sticker lies 3 from the centre along its face's axis, and -2, 0 or 2 along the others.
    stickers = [
        (face, [*across[:axis], 3 * side, *across[axis:]])
        for face, (axis, side) in _FACES.items()
        for across in product((-2, 0, 2), repeat=2)
    ]
    for face, turn in every(r"([RLUDFB])(['’2]?)", f"{scramble} {answer}", r"[\s,→\"\[\]]"):
        axis, side = _FACES[face]
        first, second = (axis + 1) % 3, (axis + 2) % 3
        for _, place in stickers:
            for _ in range(_TURNS[turn] if place[axis] * side > 0 else 0):
                place[first], place[second] = side * place[second], -side * place[first]
    return all(place[_FACES[face][0]] == 3 * _FACES[face][1] for face, place in stickers)


def boxes(answer: str, gold: str, squares: dict[str, list[str]]) -> bool:
    """A list of steps, in each of which agents move a box to the next square, or onto its target in their own."""
    lying = {complex(*map(float, name.split("_"))): Counter(things) for name, things in squares.items()}
    try:
        steps = json.loads(answer)
    except RecursionError:
        return False
    if not (isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
        return False
    for step in steps:
        acted, arriving = set(), []
        for name, order in step.items():
            agent, action = _AGENT.fullmatch(name), isinstance(order, str) and _ACTION.fullmatch(order)
            if not (agent and action) or (here := complex(*map(float, agent.groups()))) in acted:
                return False
            acted.add(here)
            box = f"box_{action[1]}"
            taken = Counter([box] if action[2] else [box, f"target_{action[1]}"])
            if not taken <= lying.get(here, Counter()):
                return False
            lying[here] -= taken
            if action[2]:
                if (there := complex(float(action[2]), float(action[3]))) not in lying or abs(there - here) != 1:
                    return False
                arriving.append((there, box))
        for there, box in arriving:
            lying[there][box] += 1
    return not any(lying.values())


def slid(board: str, car: str, direction: int) -> str | None:
    """A Rush Hour board after `car` has gone one cell forwards (1) or back (-1), or None if it cannot."""
    first, last = board.index(car), board.rindex(car)
    stride = 1 if last - first < _TRAFFIC_SIDE else _TRAFFIC_SIDE
    left, entered = (first, last + stride) if direction > 0 else (last, first - stride)
    wraps = stride == 1 and entered // _TRAFFIC_SIDE != left // _TRAFFIC_SIDE
    if wraps or not 0 <= entered < len(board) or board[entered] != ".":
        return None
    cells = list(board)
    cells[left], cells[entered] = ".", car
    return "".join(cells)


def traffic(answer: str, gold: str, board: str) -> bool:
    """Rush Hour moves, as `F+1 A-2`."""
    for car, distance in every(r"([A-Z])([-+]\d)(?!\d)", answer):
        for _ in range(abs(int(distance))):
            if not (moved := slid(board, car, int(distance))):
                return False
            board = moved
    return board[TRAFFIC_EXIT] == "A"
