"""The sequence solvers against brute force, with the moves written a second time."""

from collections import Counter
from functools import partial
from itertools import combinations, permutations, product
from random import Random

import numpy as np
import pytest

from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.task import Ambiguous, Unsolvable


def outcome(name, question):
    try:
        return get_task(name).solve(question).answer
    except Unsolvable as error:
        return type(error)


def expected(answers):
    return Ambiguous if len(answers) > 1 else next(iter(answers), Unsolvable)


def strip_move(edit, slide, strip):
    strip, symbols = strip.copy(), strip[strip != "."]
    copied = np.concatenate([symbols[-1:], symbols[1:]])
    strip[strip != "."] = [symbols, symbols[::-1], np.roll(symbols, 1), np.roll(symbols, -1), copied][edit]
    return np.roll(strip, slide)


FAMILIES = {
    "sequence-1d": ((6,), [partial(strip_move, *move) for move in product(range(5), range(6))]),
    "sequence-2d": (
        (4, 4),
        [partial(np.rot90, k=k) for k in (1, 2, 3)]
        + [lambda grid, k=k: np.rot90(grid.T, k) for k in range(4)]
        + [partial(np.roll, shift=shift, axis=(0, 1)) for shift in product(range(4), repeat=2)],
    ),
    "sequence-3d": ((3, 3, 3), [partial(np.rot90, k=k, axes=a) for k in (1, 2, 3) for a in combinations(range(3), 2)]),
}


def text(frame):
    slices = frame.reshape((1,) * (3 - frame.ndim) + frame.shape)
    return "\n".join(" | ".join(" ".join(part[row]) for part in slices) for row in range(slices.shape[1]))


@pytest.mark.parametrize("name", FAMILIES)
def test_solver_finds_what_brute_force_finds(name):
    (shape, family), rng, kinds = FAMILIES[name], Random(0), Counter()
    for _ in range(150):
        frames = [np.full(shape, ".")]
        for cell in rng.sample(range(frames[0].size), rng.randint(1, 3)):
            frames[0].flat[cell] = rng.choice("AB")
        # Three moves in turn are outside the family.
        moves = rng.choices(family, k=rng.randint(1, 3))
        for step in range(rng.randint(2, 4)):
            frames.append(moves[step % len(moves)](frames[-1]))
        turns = [
            [m for m in family if all((m(frames[t]) == frames[t + 1]).all() for t in range(first, len(frames) - 1, 2))]
            for first in (0, 1)
        ]
        answers = {text(pair[(len(frames) - 1) % 2](frames[-1])) for pair in product(*turns)}
        question = "\n\n".join(f"Frame {n}:\n{text(frame)}" for n, frame in enumerate(frames, 1))
        assert outcome(name, question) == expected(answers), question
        kinds[min(len(answers), 2)] += 1
    assert min(kinds[none_one_or_many] for none_one_or_many in range(3)) >= 3


def drum_question(size, windows):
    return f"A drum has a ring of {size} cells.\n" + "\n".join(
        f"Window {n}: {' '.join(w)}" for n, w in enumerate(windows, 1)
    )


def test_drum_solver_finds_what_brute_force_finds():
    rng, kinds = Random(0), Counter()
    for _ in range(60):
        ring = "".join(rng.choices("AB", k=7)) * 2
        windows = [ring[at : at + 4] for at in rng.sample([0, 2, 4, rng.choice([3, 5, 6])], 4)]
        answers = set()
        for starts in ((0, *rest) for rest in permutations(range(1, 7), 3)):
            cells = {((at + n) % 7, cell) for at, w in zip(starts, windows, strict=True) for n, cell in enumerate(w)}
            if len(cells) == 7 and max(np.diff([*sorted(starts), 7])) <= 2:
                answers.add(" ".join(cell for _, cell in sorted(cells)))
        assert outcome("sequence-3d", drum_question(7, windows)) == expected(answers), windows
        kinds[min(len(answers), 2)] += 1
    assert kinds[0] and kinds[1]


def test_a_drum_that_closes_in_two_ways_is_rejected():
    assert outcome("sequence-3d", drum_question(9, ["AABAA", "AACAA", "AADAA"])) is Ambiguous


@pytest.mark.parametrize(
    ("name", "before", "after", "words"),
    [
        ("sequence-2d", "A B .\n. . .\n. . .", lambda f: np.rot90(f, -1), "turn clockwise"),
        ("sequence-2d", "A B .\n. . .\n. . .", lambda f: np.roll(f, (1, -1), (0, 1)), "shift r+1 c-1"),
        ("sequence-2d", "A B .\n. . .\n. . .", np.transpose, "mirror in the falling diagonal"),
        ("sequence-3d", "A B\n. .\n. .\n. .", lambda f: np.rot90(f, -1, (1, 2)), "turn top to right"),
        ("sequence-3d", "A B\n. .\n. .\n. .", lambda f: f[:, :, ::-1].transpose(2, 1, 0), "turn front to left"),
        ("sequence-3d", "A B\n. .\n. .\n. .", lambda f: f[:, ::-1].transpose(1, 0, 2), "turn top to back"),
    ],
)
def test_solutions_name_a_move_as_a_reader_sees_it(name, before, after, words):
    first = np.array(before.split()).reshape((3, 3) if name == "sequence-2d" else (2, 2, 2))
    frames = [first, after(first), after(after(first))]
    question = "\n\n".join(f"Frame {n}:\n{text(frame)}" for n, frame in enumerate(frames, 1))
    assert f"Now {words}:" in get_task(name).solve(question).trace


@pytest.mark.parametrize("name", [*FAMILIES, "physics-1d", "physics-2d", "physics-3d", "numeric-1d"])
@pytest.mark.parametrize("question", ["", "What is this?", "Frame 1: A .\nFrame 2: A . .\nFrame 3: A"])
def test_text_that_is_no_puzzle_is_unsolvable(name, question):
    assert outcome(name, question) is Unsolvable
