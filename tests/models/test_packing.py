from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.packing import pack_rows, pad_rows
from stepsmith.models.reading import prepare
from tests.tiny import ARCHITECTURES, PLAIN, RECURRENT, SHARING, forked_rows, tiny_model

ids = st.lists(st.integers(0, 2), min_size=1, max_size=6)


@given(st.lists(st.tuples(ids, ids), max_size=8), st.integers(0, 30), st.sampled_from([pack_rows, pad_rows]))
def test_every_label_sees_exactly_its_own_row(rows, limit, packer):
    seen = []
    for pack in packer(rows, limit):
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


def test_rows_of_like_length_are_padded_together():
    rows = [([1], [2] * length) for length in (100, 10, 95, 9, 90)]
    assert [pack.rows for pack in pad_rows(rows, 1000)] == [[0, 2, 4], [1, 3]]


def assert_scores_are_those_of_plain_rows(plain, model):
    reader = prepare(model)
    rows = [*forked_rows(Random(1)), ([7] * 600 + list(range(3, 120)) * 4, [5, 6])]
    found = dict(score_rows(model, rows, reader))
    assert len(found) == len(rows)
    for index in found:
        prompt, response = rows[index]
        with torch.no_grad():
            logits = plain(torch.tensor([prompt + response[:-1]])).logits[0, len(prompt) - 1 :]
        expected = logits.log_softmax(-1)[range(len(response)), response]
        assert found[index].logprobs == pytest.approx(expected.tolist(), abs=2e-4)
        assert found[index].greedy == (logits.argmax(-1) == torch.tensor(response)).tolist()
    return reader, len(list(reader.packs(rows, 1024))) / len(rows)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_rows_are_scored_together_and_no_likelihood_changes(architecture, monkeypatch):
    monkeypatch.setattr("stepsmith.models.head.CHUNK_LOGITS", 50 * 120)
    plain, model = (tiny_model(architecture, max_position_embeddings=2048) for _ in range(2))
    reader, passes_per_row = assert_scores_are_those_of_plain_rows(plain, model)
    assert reader.prefixes == (architecture in SHARING)
    assert (reader.attention is None) == (architecture in PLAIN)
    assert reader.head
    assert passes_per_row <= 0.5


def test_a_model_that_padding_would_change_reads_one_row_at_a_time():
    model = tiny_model("bloom")
    model.get_input_embeddings().register_forward_hook(lambda _, ids, states: states - states.mean((0, 1)))
    assert assert_scores_are_those_of_plain_rows(model, model)[1] == 1


@pytest.mark.parametrize("architecture", SHARING | RECURRENT)
def test_rounding_in_bf16_is_not_taken_for_a_change_of_logits(architecture):
    kinds = ARCHITECTURES[architecture].get("layer_types")
    layers = {"num_hidden_layers": 8} | ({"layer_types": kinds[:2] * 4} if kinds else {})
    # With larger weights, rounding alone sends most of gpt-oss's tokens to other experts.
    model = tiny_model(architecture, initializer_range=0.1 if architecture == "gpt_oss" else 1.0, **layers).bfloat16()
    reader = prepare(model)
    assert reader.attention
    assert reader.head
