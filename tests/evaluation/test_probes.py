import json
from dataclasses import replace
from math import log
from types import SimpleNamespace

import pytest

from stepsmith import hub
from stepsmith.errors import UserError
from stepsmith.evaluation.probes import CONDITIONS, score_probes, summarise_probes
from stepsmith.tasks.probes import bits
from stepsmith.tasks.probes.collect import collect_answers, collect_rows
from stepsmith.tasks.probes.families import FAMILIES
from stepsmith.tasks.probes.ladder import CARD_TOKENIZER
from stepsmith.tasks.probes.rows import answer_spans
from stepsmith.tasks.probes.settings import ProbeSettings


@pytest.fixture(scope="module")
def folder(tokenizer):
    return hub.download(tokenizer.name_or_path)


def collect(folder, split="test", **settings):
    return collect_rows({"probe": ProbeSettings(**settings)}, split, folder, 0)


class Reader:
    """Answers `bits` rows with certainty if it can see the fact, and otherwise guesses among 32 values."""

    context = 512

    def __init__(self, folder):
        self.folder, self.shown = folder, []

    def score(self, pairs):
        self.shown += pairs
        scores = []
        for before, answer in pairs:
            keys, stated = before[-len(answer) - 1 : -1], set(zip(before, before[2:], strict=False))
            known = [pair in stated for pair in zip(keys, answer, strict=False)]
            scores.append(SimpleNamespace(logprobs=[0 if k else -log(32) for k in known], greedy=known))
        return scores


@pytest.fixture(scope="module")
def scored(folder):
    test = collect(folder, family="bits", lengths=[512, 513], test=40)
    train, reader = collect_answers({"probe": ProbeSettings(family="bits")}, folder, 0), Reader(folder)
    return test, reader, summarise_probes(score_probes(test, train, reader))


def test_a_reader_recovers_the_prize_and_the_controls_take_all_of_it_away(scored):
    summary = json.loads(json.dumps(scored[2], allow_nan=False))
    assert [(group["variant"], group["rows"]) for group in summary[:2]] == [("fixed", 20), ("scaled", 20)]
    for group in summary[:2]:
        assert group["full"]["recovered_bits"]["mean"] == group["prize_bits"] == 40
        assert 0.8 < group["full"]["exact_match"]["low"] < group["full"]["exact_match"]["mean"] == 1
        assert group["full"]["token_accuracy"]["low"] < 1
        for control in ("replaced", "cut"):
            assert group[control]["token_accuracy"]["mean"] == 0
            assert group[control]["loss_bits"]["mean"] == pytest.approx(40)
        assert group["blind"]["token_accuracy"]["low"] < 1 / 32 < group["blind"]["token_accuracy"]["high"]
        assert group["bits_beyond_blind"]["low"] > 39


def test_each_view_is_the_rows_own_ids_with_only_the_evidence_changed(scored, tokenizer):
    test, reader, _ = scored
    for index, (before, answer) in enumerate(answer_spans(test.slice(0, 40))):
        full, replaced, cut = reader.shown[3 * index : 3 * index + 3]
        gap = test["gap"][index].as_py()
        assert full == (before, answer)
        assert cut == (before[1 - gap :], answer)
        assert (len(replaced[0]), replaced[0][1 - gap :]) == (len(before), cut[0])
        assert set(replaced[0][: 1 - gap]) <= set(before[80:-10])


def test_a_length_past_the_context_is_listed_and_never_shown(scored):
    _, reader, summary = scored
    assert len(reader.shown) == 3 * 40
    assert [(group["seq_len"], group["run"]) for group in summary] == [(512, True)] * 2 + [(513, False)] * 2
    assert all(summary[-1][condition] is None for condition in CONDITIONS)


def test_eval_is_a_control_and_the_blind_guesser_wins_most_of_match(folder):
    test = collect(folder, family="arith", lengths=[256], test=600)
    train = collect_answers({"probe": ProbeSettings(family="arith")}, folder, 0)
    groups = {group["task"]: group for group in summarise_probes(score_probes(test, train, Reader(folder)))}
    assert [task for task, group in groups.items() if group["control"]] == ["eval"]
    assert 0.5 < groups["match"]["blind"]["exact_match"]["mean"] < 0.75
    assert groups["match"]["blind"]["recovered_bits"]["low"] > 0.7 * groups["match"]["prize_bits"]
    assert groups["subexpr"]["blind"]["exact_match"]["mean"] < 0.1


def test_without_training_answers_only_the_blind_guesser_is_left_out(folder):
    test = collect(folder, family="bits", lengths=[256], test=1)
    (group,) = summarise_probes(score_probes(test, collect_answers({}, folder, 0), Reader(folder)))
    assert [condition for condition in CONDITIONS if group[condition] is None] == ["blind"]
    assert summarise_probes(score_probes(test.slice(0, 0), test, Reader(folder))) == []


def test_one_row_does_not_show_that_a_model_beats_the_blind_guesser(folder):
    test = collect(folder, family="bits", lengths=[256], test=1)
    train = collect_answers({"probe": ProbeSettings(family="bits")}, folder, 0)
    (group,) = json.loads(json.dumps(summarise_probes(score_probes(test, train, Reader(folder))), allow_nan=False))
    assert group["bits_beyond_blind"]["low"] < 0 < group["bits_beyond_blind"]["mean"]
    assert group["full"]["recovered_bits"]["low"] < 10
    assert group["cut"]["loss_bits"]["high"] is None


def test_rows_made_for_another_tokenizer_are_refused(folder):
    test = collect(hub.download(CARD_TOKENIZER, weights=False), family="arith", lengths=[256], test=1)
    with pytest.raises(UserError, match="another tokenizer"):
        score_probes(test, test, Reader(folder))


@pytest.mark.slow
def test_a_trained_model_beats_chance_only_while_it_can_see_the_evidence(tiny_folder, tmp_path, monkeypatch):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from stepsmith.models.inference.local.model import LocalModel
    from stepsmith.models.settings import ModelSettings

    # One fact a row is what two narrow layers learn in seconds. Keys keep the splits apart.
    one_fact = replace(bits.FAMILY, draw=lambda rng, pools, *sizes: bits._draw(rng, pools, 1, 1))
    monkeypatch.setitem(FAMILIES, "bits", one_fact)
    train = collect(tiny_folder, "train", family="bits", lengths=[64], train=3200)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(tiny_folder)
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    before, answers = (torch.tensor(part) for part in zip(*answer_spans(train), strict=True))
    for batch in torch.arange(2 * len(before)).remainder(len(before)).split(32):
        logits = model(before[batch], logits_to_keep=1).logits[:, 0]
        torch.nn.functional.cross_entropy(logits, answers[batch, 0]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_folder).save_pretrained(tmp_path)

    test = collect(tiny_folder, family="bits", lengths=[64], test=400)
    scorer = LocalModel(ModelSettings(model=str(tmp_path)))
    for group in summarise_probes(score_probes(test, train, scorer)):
        accuracy = {condition: group[condition]["token_accuracy"]["mean"] for condition in CONDITIONS}
        print(accuracy, {condition: group[condition]["recovered_bits"]["mean"] for condition in CONDITIONS})
        assert accuracy.pop("full") > 0.9
        assert max(accuracy.values()) < 0.08
        assert group["bits_beyond_blind"]["low"] > 4
