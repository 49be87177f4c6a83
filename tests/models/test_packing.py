from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.models.likelihood import score_rows
from stepsmith.models.packing import pack_rows
from stepsmith.models.sharing import enable_sharing
from tests.tiny import SHARING, forked_rows, tiny_model

ids = st.lists(st.integers(0, 2), min_size=1, max_size=6)


@given(st.lists(st.tuples(ids, ids), max_size=8), st.integers(0, 30))
def test_every_label_sees_exactly_its_own_row(rows, limit):
    seen = []
    for pack in pack_rows(rows, limit):
        assert len(pack.tokens) <= limit or len(pack.rows) == 1
        labelled = iter(zip(pack.sources, pack.labels, strict=True))
        for index in pack.rows:
            prompt, response = rows[index]
            for done, (wanted, (source, label)) in enumerate(zip(response, labelled, strict=False)):
                ancestors = [j for j in range(source + 1) if source < pack.subtree_ends[j]]
                assert [pack.tokens[j] for j in ancestors] == prompt + response[:done]
                assert [pack.positions[j] for j in ancestors] == list(range(len(prompt) + done))
                assert label == wanted
        seen += pack.rows
    assert sorted(seen) == list(range(len(rows)))


def test_shared_tokens_are_packed_once():
    (pack,) = pack_rows([([1, 2, 3], [4, 5]), ([1, 2, 9], [6, 7]), ([1, 2, 3], [8, 5])], limit=100)
    assert pack.tokens == [1, 2, 3, 4, 8, 9, 6]


def assert_scores_are_those_of_plain_rows(architecture, shares, **overrides):
    plain, model = tiny_model(architecture, **overrides), tiny_model(architecture, **overrides)
    assert enable_sharing(model) == shares
    rows = [*forked_rows(Random(1)), ([7] * 600 + list(range(3, 120)) * 4, [5, 6])]
    found = dict(score_rows(model, rows, shares))
    assert len(found) == len(rows)
    for index in found:
        prompt, response = rows[index]
        with torch.no_grad():
            logits = plain(torch.tensor([prompt + response[:-1]])).logits[0, len(prompt) - 1 :]
        expected = logits.log_softmax(-1)[range(len(response)), response]
        assert found[index].logprobs == pytest.approx(expected.tolist(), abs=2e-4)
        assert found[index].greedy == (logits.argmax(-1) == torch.tensor(response)).tolist()


@pytest.mark.parametrize("architecture", SHARING)
def test_sharing_changes_no_likelihood(architecture):
    assert_scores_are_those_of_plain_rows(architecture, shares=True, max_position_embeddings=2048)


@pytest.mark.parametrize(
    ("architecture", "overrides"),
    [
        ("gemma2", {"head_dim": 8}),
        ("bloom", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("phimoe", {"sliding_window": 40, "num_local_experts": 4}),
        (
            "llama",
            {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}, "max_position_embeddings": 64},
        ),
    ],
)
def test_a_model_that_sharing_would_change_is_run_plainly(architecture, overrides):
    assert_scores_are_those_of_plain_rows(architecture, shares=False, **overrides)


@pytest.mark.parametrize("architecture", SHARING)
def test_rounding_in_bf16_is_not_taken_for_a_change_of_logits(architecture):
    assert enable_sharing(tiny_model(architecture, num_hidden_layers=8, initializer_range=1.0).bfloat16())
