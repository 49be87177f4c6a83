from collections import Counter
from random import Random

import pytest
import torch

from stepsmith.models.architecture import short_length
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job, advance
from stepsmith.models.inference.local.generating import PlainDecoder
from stepsmith.models.pages import Span, _runs
from stepsmith.models.products import lay_out_weights
from stepsmith.models.sharing import enable_sharing
from tests.tiny import ARCHITECTURES, PLAIN, RECURRENT, tiny_model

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


def decode(model, batch, batch_size=16, cache_bytes=2**24, decoder=Decoder):
    assert len(list(decoder(model, batch_size, cache_bytes).run(puller(batch)))) == len(batch)
    return [job.tokens for job in batch]


@torch.no_grad()
def assert_drawn_as_if_alone(plain, drawn, fresh):
    """Each token is the one that the job's own stream draws from the logits of its own row."""
    slips = []
    for tokens, job in zip(drawn, fresh, strict=True):
        ids = [*job.prompt, *tokens[:-1]]
        # Under LongRoPE, a short text's logits are not those of a long one's beginning.
        for end in (min(len(ids), short_length(plain.config)), len(ids)):
            for logits in plain(torch.tensor([ids[:end]])).logits[0, job.length - 1 :]:
                advance([[job]], logits[None])
                if job.tokens != tokens[: len(job.tokens)]:
                    slips.append(abs(job.tokens.pop() - tokens[len(job.tokens)]))
                    job.finish_reason = None
                    job.add(tokens[len(job.tokens)])
        assert job.finish_reason
        assert job.tokens == tokens
    # One draw in some thousands falls within fp32's rounding of the border between two tokens.
    assert slips in ([], [1])


def watch_passes(model):
    shapes = []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: shapes.append(ids[0].shape))
    return shapes


@pytest.mark.parametrize("architecture", ["llama", "mistral", "phi3", "lfm2"])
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


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_different_prompts_share_a_batch_and_no_draw_changes(architecture):
    unshared = architecture in PLAIN
    model = tiny_model(architecture) if unshared else shared_model(architecture)
    passes = watch_passes(model)
    drawn = decode(model, jobs(0.8, samples=2), batch_size=10, decoder=PlainDecoder if unshared else Decoder)
    assert_drawn_as_if_alone(tiny_model(architecture), drawn, jobs(0.8, samples=2))
    # A prompt's two samples alone would take a pass for every two tokens.
    assert len(passes) < sum(map(len, drawn)) / 2.5


@pytest.mark.parametrize("architecture", ["llama", *RECURRENT])
def test_a_sample_depends_on_neither_its_batch_nor_memory_nor_the_path(architecture):
    model, plain = shared_model(architecture), tiny_model(architecture)
    expected = decode(model, jobs(0.8, samples=2))
    assert len(set(map(tuple, expected))) > 10
    assert decode(model, jobs(0.8, samples=2)[7:], batch_size=2) == expected[7:]
    assert decode(model, jobs(0.8, samples=2), cache_bytes=13 * PAGE_BYTES) == expected
    assert decode(plain, jobs(0.8, samples=2), 5, 13 * PAGE_BYTES, PlainDecoder) == expected


def agreeing_jobs():
    """So cold that they draw alike for a while. Some end early, the first of each prompt among them."""
    return [
        Job(prompt, Random(100 * row + sample), 0.04, 90 if sample % 3 else 5 + 20 * sample, end_ids={2})
        for row, prompt in enumerate(prompts()[:4])
        for sample in range(6)
    ]


@pytest.mark.parametrize("architecture", ["llama", "mistral", "phi3", *RECURRENT])
def test_samples_are_computed_once_while_they_agree_and_no_draw_changes(architecture):
    model = shared_model(architecture)
    passes = watch_passes(model)
    drawn = decode(model, batch := agreeing_jobs(), batch_size=24)
    computed = sum(shape.numel() for shape in passes)
    assert_drawn_as_if_alone(tiny_model(architecture), drawn, agreeing_jobs())
    prefixes = {(job.prompt, *job.tokens[:end]) for job in batch for end in range(1, len(job.tokens))}
    assert len({(job.prompt, *job.tokens[:65]) for job in batch if len(job.tokens) > 5}) > 5
    assert len(prefixes) < 0.8 * sum(map(len, drawn))
    # LongRoPE reads a text again as it passes the short length.
    assert architecture == "phi3" or computed <= len(prefixes) + sum(map(len, prompts()[:4])) + 4
    assert decode(model, agreeing_jobs(), batch_size=24, cache_bytes=13 * PAGE_BYTES) == drawn


def long_jobs(lengths):
    """All may take 16,384 tokens, and end at these lengths."""
    return [
        Job((5, 6, 7 + row), Random(row), 1.0, 16384, is_complete=lambda tokens, length=length: len(tokens) == length)
        for row, length in enumerate(lengths)
    ]


@pytest.mark.parametrize("decoder", [Decoder, PlainDecoder])
def test_a_high_token_limit_does_not_shrink_the_batch(decoder):
    model = shared_model("llama") if decoder is Decoder else tiny_model("llama")
    passes = watch_passes(model)
    decode(model, long_jobs([20] * 16), cache_bytes=64 * PAGE_BYTES, decoder=decoder)
    assert len(passes) < 30


@pytest.mark.parametrize("architecture", ["llama", "phi3", *RECURRENT])
def test_samples_that_outgrow_memory_take_turns_and_end_as_they_would_have(architecture):
    lengths = [330, 320, 300, 10]
    decoder, batch = Decoder(shared_model(architecture), 4, 0), long_jobs(lengths)
    decoder._pool.grow(14)
    decoder._batch_size = 4
    passes = watch_passes(decoder._model)
    list(decoder.run(puller(batch)))
    assert sum(shape.numel() for shape in passes) > sum(lengths) + 150, "no sample was read again"
    assert len(decoder._pool.free) == decoder._pool.size == 14
    assert_drawn_as_if_alone(tiny_model(architecture), [job.tokens for job in batch], long_jobs(lengths))


@pytest.mark.parametrize("decoder", [Decoder, PlainDecoder])
def test_a_sample_that_alone_needs_more_than_the_cache_is_still_drawn(decoder):
    model = shared_model("llama") if decoder is Decoder else tiny_model("llama")
    drawn = decode(model, long_jobs([200, 70]), cache_bytes=PAGE_BYTES, decoder=decoder)
    assert_drawn_as_if_alone(tiny_model("llama"), drawn, long_jobs([200, 70]))


def test_short_samples_beside_a_long_one_are_weighed_apart_and_drawn_alike():
    def batch():
        return [Job(prompt, Random(0), 1.0, 12) for prompt in [(9,) * 990, *((3 + n,) for n in range(7))]]

    assert len(_runs([Span([], len(job.prompt), []) for job in batch()])) == 2
    assert_drawn_as_if_alone(tiny_model("llama"), decode(shared_model("llama"), batch()), batch())


def test_plain_sampling_leaves_the_models_end_tokens_declared():
    model = tiny_model("bloom")
    decode(model, jobs(0)[:1], decoder=PlainDecoder)
    assert model.generation_config.eos_token_id == 2


def test_shared_prompt_text_is_read_once():
    model = shared_model("llama")
    read = []
    decoder = Decoder(model, 16, 2**24)
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: read.append(ids[0].numel()))
    batch = [Job(prompt, Random(seed), 1.0, 1) for prompt in prompts()[:2] for seed in range(4)]
    list(decoder.run(puller(batch)))
    assert sum(read) == 90 + 9 + 38


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [(1.0, 1.0, [0.5, 0.3, 0.2]), (0.5, 1.0, [25 / 38, 9 / 38, 4 / 38]), (1.0, 0.7, [5 / 8, 3 / 8, 0])],
)
def test_tokens_are_drawn_in_proportion(temperature, top_p, expected):
    logits = torch.full((2048,), -torch.inf)
    logits[[7, 1500, 1501]] = torch.tensor([0.5, 0.3, 0.2]).log()
    batch = [Job((1,), Random(seed), temperature, 1, top_p) for seed in range(4000)]
    advance([batch], logits.view(1, -1))
    counts = Counter(job.tokens[0] for job in batch)
    assert set(counts) <= {7, 1500, 1501}
    assert [counts[token] / len(batch) for token in (7, 1500, 1501)] == pytest.approx(expected, abs=0.025)
