"""Our likelihood scores against lm-eval's own, through both commands. `python -m bench published` takes whole files."""

import json

import pyarrow.parquet as pq
import pytest

from bench._lm_eval import FILES, local_task
from tests.conftest import STUDENT

ROWS = 16


def varied(name, lines):
    """The first row with each set of labels, such as 1 to 4 or A to E, and then others from all over the file."""
    unusual = {str(json.loads(line)["choices"]["label"]): line for line in reversed(lines)} if name == "arc" else {}
    return list(dict.fromkeys([*unusual.values(), *lines[:: len(lines) // ROWS]]))


@pytest.mark.slow
def test_the_real_students_choices_equal_lm_evals(cli, public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    problems = {}
    for name, file in FILES.items():
        (chosen := tmp_path / "data" / file).parent.mkdir(parents=True)
        chosen.write_bytes(b"".join(varied(name, (public_data / file).read_bytes().splitlines(keepends=True))))
        problems[name] = local_task(name, tmp_path / "data", ROWS, tmp_path)
    fp32 = ["--precision", "fp32"]
    tasks = [f"local_{name}" for name in FILES]
    peer = cli("lm-eval", STUDENT, *tasks, "--include-path", tmp_path, "--out", "peer.json", "--batch-size", 4, *fp32)
    assert peer.exit_code == 0, peer.output
    for name in FILES:
        ours = cli("evaluate", STUDENT, problems[name], "--score-by", "likelihood", "--out", name, *fp32)
        assert ours.exit_code == 0, ours.output
        samples = json.loads((tmp_path / "peer.json").read_text())["samples"][f"local_{name}"]
        scores = pq.read_table(tmp_path / name / "scores.parquet").to_pylist()
        assert len(scores) == ROWS
        for score, sample in zip(scores, samples, strict=True):
            theirs = [value for value, _ in sample["filtered_resps"]]
            assert score["likelihoods"] == pytest.approx(theirs, abs=2e-3)
            assert score["likelihoods"].index(max(score["likelihoods"])) == theirs.index(max(theirs))
            lengths = [len(continuation) - 1 for _, continuation in sample["arguments"]]
            normalised = [value / length for value, length in zip(theirs, lengths, strict=True)]
            best = normalised.index(max(normalised))
            assert score["answer"] in ("ABCDE"[best], str(best + 1))
            assert (score["acc"], score["acc_norm"]) == (sample["acc"], sample["acc_norm"])
