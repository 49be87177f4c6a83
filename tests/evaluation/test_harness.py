"""Our likelihood scores against lm-eval's own, through both commands."""

import json

import pyarrow.parquet as pq
import pytest

from bench._lm_eval import local_task
from tests.conftest import STUDENT


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arc", "hellaswag"])
def test_the_real_students_choices_equal_lm_evals_on_300_rows(cli, name, public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    problems = local_task(name, public_data, 300, tmp_path)
    fp32 = ["--precision", "fp32"]
    peer = cli("lm-eval", STUDENT, f"local_{name}", "--include-path", tmp_path, "--out", tmp_path / "peer.json", *fp32)
    assert peer.exit_code == 0, peer.output
    ours = cli("evaluate", STUDENT, problems, "--score-by", "likelihood", "--out", tmp_path / "ours", *fp32)
    assert ours.exit_code == 0, ours.output
    samples = json.loads((tmp_path / "peer.json").read_text())["samples"][f"local_{name}"]
    scores = pq.read_table(tmp_path / "ours/scores.parquet").to_pylist()
    assert len(scores) == 300
    for score, sample in zip(scores, samples, strict=True):
        theirs = [value for value, _ in sample["filtered_resps"]]
        assert score["likelihoods"] == pytest.approx(theirs, abs=2e-3)
        assert score["likelihoods"].index(max(score["likelihoods"])) == theirs.index(max(theirs))
        lengths = [len(continuation) - 1 for _, continuation in sample["arguments"]]
        normalised = [value / length for value, length in zip(theirs, lengths, strict=True)]
        best = normalised.index(max(normalised))
        assert score["answer"] in ("ABCDE"[best], str(best + 1))
        assert (score["acc"], score["acc_norm"]) == (sample["acc"], sample["acc_norm"])
