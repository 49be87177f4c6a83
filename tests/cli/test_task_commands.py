import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from stepsmith.records import Problem
from stepsmith.tables import read_records
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate

EXAMPLE = Path(__file__).parents[2] / "docs/examples/clock_task.py"


def test_tasks_lists_every_task_with_its_levels(cli):
    rows = cli("tasks").output.splitlines()[2:]
    assert [row.split()[:6] for row in rows] == [[name, *"12345"] for name in NAMES]


def test_a_piped_puzzle_shows_its_answer_or_solution_at_once(cli):
    (problem,) = generate(get_task("numeric-2d"), 1, seed=7, level=2)
    assert cli("puzzle", "numeric", "2d", "--seed", 7).output.endswith(
        f"{problem.question}\n\nAnswer:\n{problem.answer}\n"
    )
    assert problem.solution in cli("puzzle", "numeric", "2D", "--seed", 7, "--solution").output


def test_at_a_terminal_the_answer_waits_for_enter():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", "from stepsmith.cli import main; main()", "puzzle", "physics", "1d"]

    def read_until(marker):
        seen = b""
        while marker not in seen:
            seen += os.read(ours, 4096)
        return seen

    with (
        subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as child,
        os.fdopen(ours, "wb", 0) as keys,
    ):
        os.close(theirs)
        assert b"Answer:" not in read_until(b"Press Enter")
        keys.write(b"\n")
        read_until(b"Answer:")
        assert child.wait() == 0


def test_generate_writes_what_the_api_gives(cli, tmp_path):
    out = tmp_path / "new" / "problems.parquet"
    options = {"count": 20, "seed": 4, "split": "test", "level": 3, "offset": 2}
    cli("generate", "sequence-3d", "--out", out, *(f"--{key}={value}" for key, value in options.items()))
    assert read_records(out, Problem) == list(generate(get_task("sequence-3d"), **options))


def test_generate_takes_a_users_file_with_several_workers(cli, tmp_path):
    cli("generate", EXAMPLE, "--count", 12, "--workers", 2, "--out", tmp_path / "clock.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "clock.jsonl").read_text().splitlines()]
    assert [(row["task"], row["solution"][:10]) for row in rows] == [("clock", "Breakdown:")] * 12


@pytest.mark.parametrize(
    ("task", "count", "out", "message"),
    [
        ("sequence-1d", 100_000, "x.jsonl", "too few for the 100,000"),
        ("numeric", 1, "x.jsonl", "nearest is 'numeric-"),
        ("absent.py", 1, "x.jsonl", "absent.py: no such file"),
        ("numeric-1d", 1, "x.csv", "must end in .parquet or .jsonl"),
    ],
)
def test_a_refused_request_leaves_no_file(cli, tmp_path, task, count, out, message):
    result = cli("generate", task, "--count", count, "--out", tmp_path / out)
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.output


def test_these_commands_never_load_torch(tmp_path):
    commands = [["tasks"], ["puzzle", "numeric", "2d"], ["generate", "probe-bits", "--count=1", "--out=x.parquet"]]
    script = f"import sys; from stepsmith.cli import main\nfor args in {commands}: main(args, standalone_mode=False)"
    script += "\nsys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
