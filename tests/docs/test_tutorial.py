import json
import re
import shlex
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bench._fake_endpoint import FakeEndpoint
from tests.conftest import STUDENT
from tests.pipeline.conftest import dvc, edit_params

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE)


def teach(body):
    """Adds a question's two numbers, which is wrong for the page's own rows."""
    first, second = map(int, re.findall(r"\d+", body["messages"][-1]["content"].splitlines()[-1]))
    total = first + second
    steps = f"Steps:\n{first} + {second} = {total}\nSolution: The sum is {total}."
    return f"Breakdown: Add the two numbers that the question gives.\n{steps}\n#### Final Answer : {total}"


@pytest.fixture
def shell(cli, monkeypatch):
    """Runs a line, and gives its output. `stepsmith` runs in this process, which saves loading torch each time."""

    def run(line):
        match shlex.split(line):
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["export", assignment]:
                monkeypatch.setenv(*assignment.split("="))
            case ["dvc", *arguments]:
                return dvc(Path(), *arguments).stdout
            case ["stepsmith", *arguments]:
                result = cli(*arguments)
                assert result.exit_code == 0, result.output
                return result.output
            case command:
                subprocess.run(command, check=True)
        return ""

    return run


@pytest.mark.slow
def test_the_pages_own_commands_lead_from_a_file_to_an_exported_model(shell, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output, example = "", {}
    with FakeEndpoint(teach, key="your-key", model="served-name") as server:
        for language, block in BLOCKS:
            if language == "csv":
                Path("questions.csv").write_text(block + "".join(f"What is {n} + 7?,{n + 7}\n" for n in range(24)))
            elif language == "yaml":
                block = block.replace("https://api.example.com/v1", server.url).replace(STUDENT, str(tiny_folder))
                Path("params.yaml").write_text(block)
                edit_params(Path(), evaluate={"max_tokens": 8})  # Random weights never end a response.
            elif language == "sh":
                output += "".join(map(shell, block.splitlines()))
            else:
                exec(block, example)
    assert all(words in output for words in ("question=question", "⟦Breakdown", "wrong_answer", "Before and after"))

    problems = pq.read_table("questions.parquet").to_pylist()
    asked = {request.body["messages"][-1]["content"].splitlines()[-1] for request in server.log}
    assert asked == {problem["question"] for problem in problems if problem["split"] == "train"}
    metrics = json.loads(Path("reports/metrics.json").read_text())
    assert metrics["student"]["problems"] == sum(problem["split"] == "test" for problem in problems) > 0
    assert "with_examples" in metrics
    assert "Final Answer" in example["student"].tokenizer.apply_chat_template([example["question"]], tokenize=False)
