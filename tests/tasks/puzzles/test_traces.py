"""The puzzles' traces, read back from their text: each line is true, and the answer is built from the lines."""

import re
from functools import cache
from hashlib import sha256
from string import ascii_lowercase

import pytest

from stepsmith.answers.stopping import answer_end
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.generation import generate
from stepsmith.tasks.task import UNNAMED

# Of the questions, answers and fingerprints of `sample`, as first released.
RELEASED = {
    "numeric-1d": "2063e3316344",
    "numeric-2d": "1ca55bc4c3d4",
    "numeric-3d": "f54571196a72",
    "sequence-1d": "b6c35789043b",
    "sequence-2d": "5c6d629f9870",
    "sequence-3d": "65e608309aac",
    "physics-1d": "dde9db4fe03f",
    "physics-2d": "c3c93c983518",
    "physics-3d": "7779a6cd7944",
}
FRAMED = list(RELEASED)[3:]
FLOOR = ".,_'`"


@cache
def sample(name):
    return [problem for level in range(1, 6) for problem in generate(get_task(name), 30, level=level)]


def lines_of(problem, *kinds):
    steps = get_task(problem.task).solve(problem.question).steps
    return [text for kind, text in steps if kind in kinds]


def cells_of(text):
    """{(row, panel, column): mark}, from 1."""
    return {
        (r, p, c): mark
        for r, row in enumerate(text.split("\n"), 1)
        for p, panel in enumerate(row.split(" | "), 1)
        for c, mark in enumerate(panel.split(), 1)
    }


def symbols_of(text):
    return {cell: mark for cell, mark in cells_of(text).items() if mark not in FLOOR}


def frames_of(problem):
    """By their numbers, with the answer last."""
    shown = re.findall(r"Frame \d.*?:\s(.*?)\n+(?=Frame|Draw)", problem.question, re.DOTALL)
    return dict(enumerate([*shown, problem.answer], 1))


def sighting(text):
    """The cell and symbol in `A r1 s2 c3`, `c3 A`, `A top x1 y2` and the like."""
    (symbol,) = [word for word in text.split() if len(word) == 1]
    at = {letter: int(number) for letter, number in re.findall(r"([a-z])(\d+)", text)}
    panel = next((n for n, face in enumerate(("top", "front", "side"), 1) if face in text), at.get("s", 1))
    across, down = ("xy", "xz", "yz")[panel - 1] if "c" not in at else "cr"
    return (at.get(down, 1), panel, at[across]), symbol


@pytest.mark.parametrize("name", RELEASED)
def test_puzzles_are_those_that_were_released(name):
    puzzles = repr([(p.question, p.answer, p.fingerprint) for p in sample(name)])
    assert sha256(puzzles.encode()).hexdigest()[:12] == RELEASED[name]


@pytest.mark.parametrize("name", RELEASED)
def test_every_line_has_a_kind_and_none_ends_a_sample_early(name):
    for problem in sample(name)[::5]:
        assert UNNAMED not in dict(get_task(name).solve(problem.question).steps)
        assert answer_end(f"{problem.solution}\n\n", problem.kind) == len(problem.solution)


@pytest.mark.parametrize("name", list(RELEASED)[:3])
def test_a_numeric_trace_counts_up_to_every_number_that_it_uses(name):
    for problem in sample(name):
        words, known, results = [], {}, []
        for kind, line in get_task(name).solve(problem.question).steps:
            if kind in ("number the words", "copy the words"):
                new = re.sub(r"^Text: |^After (w\d+ )?\S*[@%&~^]\S* ", "", line).split()
                if kind == "number the words":
                    assert new[::2] == [f"w{len(words) + n + 1}" for n in range(len(new) // 2)]
                    new, known["word"] = new[1::2], int(new[-2][1:])
                words += new
            elif kind == "spell a word":
                _, _, word, *letters = line.split()
                assert letters == [f"{letter}{n}" for n, letter in enumerate(words[-1].lower(), 1)][: len(letters)]
                assert re.fullmatch(re.sub(r"\W", ".", words[-1].lower().rstrip(".,")) + ":", word)
                assert not letters[-1][0].isalpha()
                known["place"] = len(letters)
            elif kind == "find the letter":
                letter = word[known["place"] - 1]
                known["letter"] = ascii_lowercase.index(letter) + 1
                assert line.endswith(f" is {letter}, letter {known['letter']}")
            elif kind == "gather the numbers":
                result = 0
                for verb, quantity, value in re.findall(r"(\w+)(?: by)? (\w+) (\d+)", line):
                    assert known.pop(quantity) == int(value)
                    result = {"subtract": result.__sub__, "multiply": result.__mul__}.get(verb, result.__add__)(
                        int(value)
                    )
                results.append(result)
            elif kind == "keep the total":
                assert line in (f"Total {sum(results)}", f"Joined: {' '.join(map(str, results))}")
                total = "".join(line.split()[1:])
        assert (words, total) == (problem.question.split(), problem.answer)


@pytest.mark.parametrize("name", FRAMED)
def test_frames_are_copied_and_drawn_truly_and_all_their_symbols_placed(name):
    kinds, checked = ("copy a row", "number the cells", "place the symbols", "draw a row"), 0
    for problem in sample(name):
        if problem.question.startswith("A drum") or "Follow the first cell" in problem.solution:
            continue
        frames, rows, placed = frames_of(problem), {}, {}
        for line in lines_of(problem, *kinds):
            if heading := re.match(r"Frame (\d): ?", line):
                number, line = int(heading[1]), line[heading.end() :]
            elif line.startswith("c1 "):
                number = len(frames)
            own = rows.setdefault(number, [])
            if line.startswith("So "):
                placed.setdefault(number, {}).update(map(sighting, line.split(", ")))
            elif line.startswith("c1 "):
                assert line.split()[::2] == [f"c{n + 1}" for n in range(len(line.split()) // 2)]
                own.append(" ".join(line.split()[1::2]))
            elif line:
                own.append(line.removeprefix(f"r{len(own) + 1}: "))
        for line in lines_of(problem, "sort the symbols"):
            row, found = line.split(" has ")
            parts = [f"{row} {part}" if row[0] == "r" else part for part in found.split(", ") if part != "none"]
            placed.setdefault(len(frames), {}).update(map(sighting, parts))
        assert {n: "\n".join(own) for n, own in rows.items()} == {n: frames[n] for n in rows}
        assert placed == {n: symbols_of(frames[n]) for n in rows}
        checked += len(frames) in rows
    assert checked > 20


@pytest.mark.parametrize("name", ["sequence-2d", "sequence-3d"])
def test_a_move_is_found_from_the_symbols_followed_and_made_by_its_formula(name):
    for problem in [p for p in sample(name) if not p.question.startswith("A drum")]:
        *_, before, after, last, answer = map(symbols_of, frames_of(problem).values())
        size = problem.answer.count("\n") + 1
        for line in lines_of(problem, "follow a symbol"):
            start, ends = line.split(" went to ")
            cell, symbol = sighting(start)
            assert before[cell] == symbol
            assert [sighting(f"{symbol} {end}") for end in ends.split(" or ")] == [
                seen for seen in after.items() if seen[1] == symbol
            ]
        left = set.intersection(*(set(line[10:].split(" or ")) for line in lines_of(problem, "list the moves")))
        assert left == set(lines_of(problem, "find the move")[-1].removeprefix("All fit ").split(" or "))
        ((move, formula),) = re.findall(r"Now (.*): (.*)", problem.solution)
        assert move in left
        moved = {}
        for line in lines_of(problem, "move a symbol"):
            start, end = line.split(" goes to ")
            cell, symbol = sighting(start)
            old = dict(zip("rsc", cell, strict=True))
            new = old | {a: (old[a] + int(n) - 1) % size + 1 for a, n in re.findall(r"([rc])([-+]\d)", move)}
            for axis, far, source in re.findall(r"new (.) is (?:(\d) - )?(.)", formula):
                new[axis] = int(far) - old[source] if far else old[source]
            assert last[cell] == symbol and sighting(f"{symbol} {end}")[0] == tuple(new.values())
            moved[tuple(new.values())] = symbol
        assert moved == answer


def test_a_move_that_fits_the_latest_frames_alone_is_ruled_out():
    strips = ["A B C . . .", ". C B A . .", ". A B A . .", ". . A B A .", ". . A B A ."]
    solution = get_task("sequence-1d").solve("\n".join(f"Frame {n}: {strip}" for n, strip in enumerate(strips, 1)))
    assert "Not slide 1 right, which does not turn frame 1 into frame 2" in solution.trace
    assert "Now reverse the symbols, then slide 1 right" in solution.trace


def test_a_strip_slides_by_the_one_distance_that_was_found_to_fill_its_cells():
    for problem in [p for p in sample("sequence-1d") if "Drop the labels" in p.solution]:
        *_, before, after, _, answer = map(symbols_of, frames_of(problem).values())
        width = len(problem.answer.split())
        for line in lines_of(problem, "try a slide"):
            slide = int(re.search(r"is (\S+);", line)[1])
            pairs = [(int(a), int(b)) for a, b in re.findall(r"c(\d+) to c(\d+)", line)]
            assert all((1, 1, a) in before and (a + slide - b) % width == 0 for a, b in pairs)
            assert line.endswith("all filled") == all((1, 1, b) in after for _, b in pairs)
        assert len(pairs) == len(before) and line.endswith("all filled")
        moved = {}
        for line in lines_of(problem, "move a symbol"):
            start, step, reached, *wrapped = map(int, re.findall(r"[-+]?\d+", line[1:]))
            assert (step, reached) == (slide, start + slide)
            moved[1, 1, [reached, *wrapped][-1]] = line[0]
        assert moved == answer


def test_a_drum_is_built_from_windows_that_were_found_to_overlap():
    drums = [p for p in sample("sequence-3d") if p.question.startswith("A drum")]
    for problem in drums:
        windows = {f"w{n}": cells.split() for n, cells in re.findall(r"Window (\d): (.*)", problem.question)}
        strips = [windows["w1"]]
        for line in lines_of(problem, "compare ends", "add a window", "go back"):
            if line.startswith("Try"):
                end, compared = line[4:].split(": ", 1)
                assert strips[-1][-len(end.split()) :] == end.split()
                for window, start, verdict in re.findall(r"(w\d) (.*?) (yes|no)", compared):
                    assert windows[window][: len(end.split())] == start.split()
                    assert (verdict == "yes") == (start == end)
            elif line.startswith("Undo"):
                strips.pop()
            else:
                added = line.partition(" adds ")[2].split()
                assert added[0] == f"c{len(strips[-1]) + 1}"
                strips.append(strips[-1] + added[1::2])
                assert strips[-1][-len(windows["w1"]) :] == windows[line[:2]]
        assert len(strips) == len(windows) and " ".join(strips[-1]).startswith(problem.answer)
    assert any("Undo" in problem.solution for problem in drums)


@pytest.mark.parametrize("name", ["physics-1d", "physics-2d", "physics-3d"])
def test_bodies_move_by_the_numbers_written_and_end_where_the_answer_has_them(name):
    for problem in sample(name):
        trace, ends = problem.solution, {}
        moves = re.findall(r"(\d+),? [a-z]?(\d+): ([-+]\d), so [a-z](\d+)", trace)
        assert all(int(b) - int(a) == int(speed) == int(c) - int(b) for a, b, speed, c in moves)
        steps = re.findall(r"[a-z](\d+) ([-+]\d+) gives [a-z](-?\d+)", trace)
        assert all(int(a) + int(speed) == int(b) for a, speed, b in steps)
        assert len(moves) + len(steps) == len(lines_of(problem, "move a body")) > 0
        walls = re.findall(r"gives [a-z](-?\d+)\nThat is (\d+) past [a-z](\d+)", trace)
        assert all(abs(int(reached) - int(wall)) == int(past) for reached, past, wall in walls)
        ends |= {body: place for place, body in re.findall(r"so (c\d+) (.)$", trace, re.MULTILINE)}
        ends |= dict(re.findall(r"^(.) (?:goes to|is at) ([^,\n]*)$", trace, re.MULTILINE))
        faces = ("top", "front", "side") if name == "physics-3d" else ("",)
        seen = {sighting(f"{body} {face} {place}") for body, place in ends.items() for face in faces}
        hidden = re.findall(r"^(.*) has .* hides (.)$", trace, re.MULTILINE)
        assert seen - {sighting(f"{body} {cell}") for cell, body in hidden} == set(symbols_of(problem.answer).items())


@pytest.mark.parametrize("name", [name for name in RELEASED if name != "sequence-3d"])
def test_a_size_changes_the_size_and_keeps_the_first_level_s_kinds_of_step(name):
    def size_of(problem):
        if name.startswith("numeric"):
            return len(re.findall(r"[@%&~^]", problem.question))
        return max(cells_of(problem.answer))[2]

    def kinds_of(problems):
        return {kind for problem in problems for kind, _ in task.solve(problem.question).steps}

    task = get_task(name)
    first = list(generate(task, 60))
    assert {size_of(problem) for problem in first} == set(task.size.usual)
    for size in (task.size.allowed[0], task.size.allowed[-1]):
        problems = list(generate(task, 10, size=size))
        assert {size_of(problem) for problem in problems} == {size}
        assert kinds_of(problems) <= kinds_of(first)
