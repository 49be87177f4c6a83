from collections import Counter
from random import Random

import pytest
import torch

from stepsmith.errors import UserError
from stepsmith.models.decoding import Decoder, decode_plainly
from stepsmith.models.drawing import Job, advance
from stepsmith.models.hardware import lay_out_weights
from stepsmith.models.sharing import enable_sharing
from tests.tiny import SHARING, tiny_model

PAGE_BYTES = 2 * 2 * 2 * 8 * 64 * 4


def prompts():
    random = Random(0)

    def words(count):
        return tuple(random.randrange(3, 120) for _ in range(count))

    stem = words(90)
    return [stem + words(9), stem + words(38), stem, stem[:64], words(1), words(600), stem[:70] + words(3)]


def jobs(temperature, samples=1):
    return [
        Job(prompt, Random(100 * row + sample), temperature, 20 + 9 * row, end_ids={2})
        for row, prompt in enumerate(prompts())
        for sample in range(samples)
    ]


def puller(batch):
    remaining = iter(batch)
    return lambda: next(remaining, None)


def shared_model(architecture):
    model = tiny_model(architecture)
    assert enable_sharing(model)
    lay_out_weights(model)
    return model


def decode(model, batch, batch_size=16, cache_bytes=2**24):
    assert len(list(Decoder(model, batch_size, cache_bytes).run(puller(batch)))) == len(batch)
    return [job.tokens for job in batch]


@pytest.mark.parametrize("architecture", SHARING)
def test_greedy_output_equals_generate_alone_and_in_any_batch(architecture):
    plain = tiny_model(architecture)
    expected = []
    for job in jobs(0):
        prompt = torch.tensor([job.prompt])
        output = plain.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=job.max_tokens)
        expected.append(output[0, len(job.prompt) :].tolist())
    model = shared_model(architecture)
    assert [decode(model, [job])[0] for job in jobs(0)] == expected
    assert decode(model, jobs(0)) == expected
    assert decode(model, jobs(0)[::-1], batch_size=3) == expected[::-1]


def test_a_sample_depends_on_neither_its_batch_nor_memory_nor_the_path():
    model = shared_model("llama")
    expected = decode(model, jobs(0.8, samples=3))
    assert len(set(map(tuple, expected))) > 15
    assert decode(model, jobs(0.8, samples=3), batch_size=2) == expected
    assert decode(model, jobs(0.8, samples=3)[10:]) == expected[10:]
    assert decode(model, jobs(0.8, samples=3), cache_bytes=13 * PAGE_BYTES) == expected
    plain = list(decode_plainly(tiny_model("llama"), puller(jobs(0.8, samples=3)), batch_size=2))
    assert [job.tokens for job in plain] == expected


def test_shared_prompt_text_is_read_once():
    model = shared_model("llama")
    read = []
    decoder = Decoder(model, 16, 2**24)
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: read.append(ids[0].numel()))
    batch = [Job(prompt, Random(seed), 1.0, 1) for prompt in prompts()[:2] for seed in range(4)]
    list(decoder.run(puller(batch)))
    assert sum(read) == 90 + 9 + 38


def test_a_sample_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(UserError, match="cache_gb"):
        decode(shared_model("llama"), jobs(0), cache_bytes=5 * PAGE_BYTES)


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [(1.0, 1.0, [0.5, 0.3, 0.2]), (0.5, 1.0, [25 / 38, 9 / 38, 4 / 38]), (1.0, 0.7, [5 / 8, 3 / 8, 0])],
)
def test_tokens_are_drawn_in_proportion(temperature, top_p, expected):
    logits = torch.full((2048,), -torch.inf)
    logits[[7, 1500, 1501]] = torch.tensor([0.5, 0.3, 0.2]).log()
    batch = [Job((1,), Random(seed), temperature, 1, top_p) for seed in range(4000)]
    advance(batch, logits.expand(len(batch), -1))
    counts = Counter(job.tokens[0] for job in batch)
    assert set(counts) <= {7, 1500, 1501}
    assert [counts[token] / len(batch) for token in (7, 1500, 1501)] == pytest.approx(expected, abs=0.025)
