"""Model-labelled cases from competition mathematics and reasoning models, through `stepsmith clean`."""

import json
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("cleaning_cases_reasoning.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: f"{case['id']}-{case['fault_kind']}")
def test_a_case_is_kept_or_gets_its_reason(cli, tmp_path, case):
    traces, held_out, out = (tmp_path / f"{name}.jsonl" for name in ("traces", "held_out", "out"))
    traces.write_text(json.dumps({name: case[name] for name in ("question", "response", "gold")}))
    held_out.write_text(json.dumps({"question": case.get("against", "Name a fish.")}))
    assert cli("clean", traces, "--out", out, "--against", held_out).exit_code == 0
    row = json.loads(out.read_text(encoding="utf-8"))
    assert (row["kept"], row["reason"]) == (case["expected_kept"], case["expected_reason"]), row["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["math_15_models", "long_reasoning", "gsm8k_r1_distill", "gsm8k_chat_models"])
def test_few_right_and_finished_traces_are_rejected(cli, tmp_path, public_data, name):
    out = tmp_path / "out.jsonl"
    cli(
        "clean",
        public_data / f"responses/{name}.jsonl",
        "--out",
        out,
        "--skip",
        "duplicate",
        "--skip",
        "near_duplicate",
    )
    rows = list(map(json.loads, out.read_bytes().splitlines()))
    assert sum(row["reason"] == "looping" for row in rows) <= 0.005 * len(rows)  # It outranks a wrong answer.
    right = [row for row in rows if row["reason"] not in ("cut_off", "looping", "no_answer", "wrong_answer")]
    # The lapses into Chinese and the pleasantries in these files are real faults.
    rejected = [row["reason"] for row in right if row["reason"] not in (None, "stray_characters", "chatter")]
    print(f"{name}: {sum(not row['kept'] for row in right)} of {len(right)} rejected; beside those, {rejected}")
    assert len(right) > 600
    assert sum(not row["kept"] for row in right) <= 0.02 * len(right)
    assert len(rejected) <= 0.01 * len(right)
