"""Games and puzzles."""

import json
import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import chain, product
from random import Random
from typing import Any

from stepsmith.answers.rules import boards, equal, plans
from stepsmith.tasks.gym.adoption import Item, Unfit, adopt, relabelled, require


@adopt("text", numbers=[3, 4, 5, 6], max_value=[20, 30, 50, 100], target=[(10, 99), (10, 199), (50, 499), (100, 999)])
def countdown(item: Item) -> object:
    """Combine numbers to reach a target."""
    item.judged_by(boards.countdown, using=item["numbers"], target=item["target"])
    return sorted(item["numbers"]), item["target"]


@adopt("text", words=[2, 3, 4, 6, 9])
def cryptarithm(item: Item) -> object:
    """Find digits for the letters of a sum."""
    terms, total = item["words_letters"], item["result_letters"]
    item.judged_by(boards.cryptarithm, terms=terms, total=total)
    return relabelled(" ".join([total, *terms]), keep=" ")


@adopt("grid", empty=[4, 6, 8, 10, 12])
def mini_sudoku(item: Item) -> object:
    """Solve a 4 by 4 sudoku."""
    item.judged_by(equal.grid)
    return relabelled(chain(*item["puzzle"]), keep=[0])


@adopt("grid", empty=[10, 20, 30, 40, 48])
def sudoku(item: Item) -> object:
    """Solve a sudoku."""
    item.judged_by(equal.grid)
    return relabelled(chain(*item["puzzle"]), keep=[0])


@adopt("grid", board_size=[4, 5, 6], difficulty=2)
def futoshiki(item: Item) -> object:
    """Fill a Latin square that obeys inequalities."""
    item.answer = "\n".join(" ".join(map(str, row)) for row in item["solution"])
    item.judged_by(equal.grid, ignoring="<>∧∨^v")
    return item["puzzle"], item["constraints"]


@adopt("grid", rows=[4, 5, 6], cols=[4, 5, 6], p_ones=0.4)
def kakurasu(item: Item) -> object:
    """Mark cells so that weighted rows and columns reach their sums."""
    sums = item["row_sums"], item["col_sums"]
    require(item.generator._count_solutions(item["n_rows"], item["n_cols"], *sums) == 1)
    item.judged_by(equal.grid)
    return sums


@adopt("grid", board_size=[4, 4, 5, 6, 7], empty=[2, 5, 8, 12, 16])
def survo(item: Item) -> object:
    """Place numbers so that rows and columns reach their sums."""
    item.note("Give the whole matrix, in the same format.")
    item.judged_by(boards.survo, puzzle=item["puzzle"], using=item["candidate_numbers"])
    return item["puzzle"]


@adopt("grid", n=[8, 9, 10], remove=[(2, 3), (4, 5), (6, 7)])
def n_queens(item: Item) -> object:
    """Complete a board of queens that do not attack each other."""
    placed = [(row, cells.index("Q")) for row, cells in enumerate(item["puzzle"]) if "Q" in cells]
    item.judged_by(boards.queens, placed=placed)
    return len(item["puzzle"]), placed


@adopt("text", num_rounds=[2, 4, 8, 16, 32])
def mahjong_puzzle(item: Item) -> object:
    """Follow a hand of cards, and name the last round's result."""
    # The library calls a random card a pass, even when it completes a set.
    hand, card = item["rounds"][-2]["cards"], item["rounds"][-1]["add"]
    near = {ord(held) - ord(card) for held in hand}
    run = any(near >= pair for pair in ({-2, -1}, {-1, 1}, {1, 2}))
    item.answer = "Peng" if hand.count(card) >= 2 else "Chi" if run else "Pass"
    return item.question


@adopt("text", board_size=[7, 9, 11, 13], max_stones=[8, 16, 30, 50])
def tsumego(item: Item) -> object:
    """Find the move in Go that captures most."""
    board, go = item["board"], item.generator
    size = len(board)
    captures: dict[tuple[int, int], set[tuple[int, int]]] = {}
    for row, column in product(range(size), repeat=2):
        if board[row][column] == "O":
            group = go._get_group(board, row, column)
            liberties = set().union(*(go._get_liberties(board, *stone) for stone in group))
            require(liberties)
            if len(liberties) == 1:
                captures.setdefault(liberties.pop(), set()).update(group)
    most = max(map(len, captures.values()), default=0)
    best = [move for move, stones in captures.items() if len(stones) == most]
    require(len(best) == 1)
    item.answer = f"{chr(ord('A') + best[0][1])}{size - best[0][0]}"
    item.note("Give the one move that captures the most white stones at once.")
    return board


@adopt("text", w=[6, 7, 8], h=[6, 7, 8], boxes=[(1, 2), (2, 3), (3, 4)], max_depth=[12, 20, 30])
def sokoban(item: Item) -> object:
    """Push boxes onto their goals."""
    board = item["gamestr"].replace(" ", "").split()
    require(len(item.answer) > 2 * item.level)
    item.note("Each move must be possible: none may go into a wall, or push a box that cannot move.")
    item.judged_by(plans.sokoban, board=board)
    return board


def _no_turn_undone(generator: Any, _: object) -> None:
    turns = generator._generate_random_moves

    def scramble(rng: Random, cube: object, num_steps: int) -> list[object]:
        moves: list[object] = []
        while len(moves) < num_steps:
            moves += [move for move in turns(rng, cube, 1) if not moves or str(move)[0] != str(moves[-1])[0]]
        return moves

    generator._generate_random_moves = scramble


@adopt("text", _no_turn_undone, scramble_steps=[4, 5, 7, 10, 20])
def rubiks_cube(item: Item) -> object:
    """Solve a Rubik's cube."""
    scramble = item["scramble_moves"].split()
    require(not plans.cube("", "", item["scramble_moves"]))
    item.answer = " ".join(move[0] if move.endswith("'") else f"{move}'" for move in reversed(scramble))
    item.note("The top face is U and the bottom one D. Between them, from left to right, are L, F, R and B.")
    item.judged_by(plans.cube, scramble=item["scramble_moves"])
    return item.question.split("\n\n")[1].split()


def _deliveries(squares: dict[str, list[str]]) -> Iterator[dict[str, str]]:
    """Steps that take each box to a target, one box at a time."""
    things = sorted((thing, [*map(float, name.split("_"))]) for name, lying in squares.items() for thing in lying)
    half = len(things) // 2
    for (box, place), (target, goal) in zip(things[:half], things[half:], strict=True):
        while place != goal:
            agent, axis = f"Agent{place}", int(place[0] == goal[0])
            place[axis] += 1 if goal[axis] > place[axis] else -1
            yield {agent: f"move({box}, square{place})"}
        yield {f"Agent{place}": f"move({box}, {target})"}


@adopt("json", row_num=[2, 2, 3, 3], column_num=[2, 3, 3, 4], box_num=[1, 1, 1, 2])
def boxnet(item: Item) -> object:
    """Plan how agents on a grid pass boxes to their targets."""
    squares = item["initial_state"]
    item.answer = json.dumps(list(_deliveries(squares)))
    item.note("Any plan counts that matches every box, if each of its actions is possible when its step begins.")
    item.judged_by(plans.boxes, squares=squares)
    return squares


@cache
def _way_out(start: str) -> str:
    """The fewest moves that clear a Rush Hour board."""
    cars = sorted(set(re.findall("[A-Z]", start)))
    ways, waiting = {start: ""}, deque([start])
    while waiting:
        board = waiting.popleft()
        for car, direction in product(cars, (1, -1)):
            moved, distance = board, 0
            while further := plans.slid(moved, car, direction):
                moved, distance = further, distance + direction
                if moved not in ways:
                    ways[moved] = f"{ways[board]} {car}{distance:+}"
                    waiting.append(moved)
                    if moved[plans.TRAFFIC_EXIT] == "A":
                        return ways[moved].strip()
    raise Unfit


@adopt("text", moves=[(1, 10), (11, 20), (21, 50)])
def rush_hour(item: Item) -> object:
    """Slide cars until the red one can leave."""
    board = "".join(item.question.rpartition("Board:")[2].split())
    item.answer = _way_out(board)
    item.note("AA must end at the right edge, and no move may be blocked.")
    item.judged_by(plans.traffic, board=board)
    return board
