from itertools import islice, product
from random import Random

import pytest

from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.generation import generate
from stepsmith.tasks.puzzles.motion import World, fits, simulate
from stepsmith.tasks.puzzles.scenes import Scene, layout_of
from stepsmith.tasks.task import Ambiguous


def places(world, starts, velocities, frames):
    return [step.places for step in islice(simulate(world, starts, velocities), frames)]


@pytest.mark.parametrize(
    ("walls", "pull", "starts", "speeds", "frames"),
    [
        pytest.param("reflect", 1, [0], [0], [[0], [1], [3], [6]], id="acceleration"),
        pytest.param("reflect", -1, [0], [3], [[3], [5], [6], [6], [5]], id="deceleration"),
        pytest.param("reflect", 0, [8], [3], [[7], [4], [1], [2]], id="reflection"),
        pytest.param("wrap", 0, [8], [3], [[1], [4]], id="wrapping"),
        pytest.param("wrap", 0, [2, 4], [2, 0], [[2, 4], [2, 6]], id="meeting"),
        pytest.param("wrap", 0, [4, 5], [2, -1], [[4, 5], [3, 7]], id="passing"),
        pytest.param("wrap", 0, [0, 9], [-1, 2], [[0, 9], [2, 8]], id="passing through a wall"),
        pytest.param("reflect", 0, [0, 1], [0, -3], [[0, 1]], id="passing on the way to a wall"),
        pytest.param("reflect", 0, [0, 1], [-3, 0], [[0, 1]], id="passing on the way back"),
    ],
)
def test_laws_on_a_line(walls, pull, starts, speeds, frames):
    history = places(World(10, walls, (pull,)), tuple(zip(starts)), list(zip(speeds)), len(frames) + 1)
    assert [[x for (x,) in frame] for frame in history[1:]] == frames


def test_bodies_on_a_grid_collide_only_on_one_cell():
    world, starts = World(5, "reflect", (0, 0)), ((0, 1), (1, 0))
    assert places(world, starts, [(1, 0), (0, 1)], 3)[1:] == [starts, ((0, 2), (2, 0))]
    assert places(world, starts, [(2, 0), (0, 2)], 2)[1] == ((2, 1), (1, 2))


def test_a_collision_of_three_ends_the_simulation():
    assert len(places(World(9, "wrap", (0,)), ((1,), (2,), (3,)), [(1,), (0,), (-1,)], 5)) == 1


@pytest.mark.parametrize(("dimensions", "size", "bodies", "cases"), [(1, 6, 2, 60), (1, 10, 3, 25), (2, 3, 2, 3)])
def test_pruned_search_finds_every_motion_that_brute_force_finds(dimensions, size, bodies, cases):
    rng = Random(1)
    velocities = list(product(product(range(-3, 4), repeat=dimensions), repeat=bodies))
    pulls, cells = list(product((-1, 0, 1), repeat=dimensions)), list(product(range(size), repeat=dimensions))
    for case in range(cases):
        history, walls = [], rng.choice(["reflect", "wrap"])
        # Collisions are what the search prunes by, so two cases in three have one.
        while len(history) < 3 or any(step.collisions for step in history) != bool(case % 3):
            motion = World(size, walls, rng.choice(pulls)), tuple(rng.sample(cells, bodies)), rng.choice(velocities)
            history = list(islice(simulate(*motion), 3))
        seen = [step.places for step in history]
        brute = [
            (pull, start)
            for pull, start in product(pulls, velocities)
            if places(World(size, walls, pull), seen[0], start, 2) == seen[:2]
            and places(World(size, walls, pull), seen[0], start, 3) == seen
        ]
        assert {(world.pull, steps[0].velocities) for world, steps in fits(size, walls, seen)} == set(brute)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_frames_that_fit_two_futures_are_rejected(dimensions):
    """These questions state no kind of wall, which matters only to the body that reaches one."""
    layout, solve = layout_of(dimensions, 9), get_task(f"physics-{dimensions}d").solve
    scene = Scene(dimensions, 9, "." * layout.cells, "A")

    def frame(x):
        return layout.render(scene.paint(((x, 4, 4)[:dimensions],)))

    def question(*cells):
        return "\n\n".join(f"Frame {n}:\n{frame(x)}" for n, x in enumerate(cells, 1))

    assert solve(question(6, 5, 4)).answer == frame(3)
    with pytest.raises(Ambiguous):
        solve(question(2, 1, 0))


def test_a_face_shows_the_nearer_of_two_bodies_in_line():
    scene, where = Scene(3, 2, "." * 12, "AB"), ((0, 1, 1), (0, 1, 0))
    assert layout_of(3, 2).render(scene.paint(where)) == ". . | B . | . B\nB . | A . | . A"
    assert scene.locate(scene.paint(where)) == where


def test_a_body_hidden_on_two_faces_is_not_guessed():
    scene = Scene(3, 2, "." * 12, "ABC")
    with pytest.raises(Ambiguous, match="where A is"):
        scene.locate(scene.paint(((1, 1, 1), (1, 1, 0), (0, 1, 1))))


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_levels_show_what_they_promise(dimensions):
    def solutions(level):
        return [p.solution for p in generate(get_task(f"physics-{dimensions}d"), 40, level=level)]

    assert not any("bounces" in text or "wraps" in text or "collide" in text for text in solutions(1))
    assert any("bounces" in text for text in solutions(2)) and any("wraps" in text for text in solutions(2))
    assert sum("The pull makes" in text for text in solutions(3)) > 36
    assert sum("collide" in text for text in solutions(4) + solutions(5)) > 70
