from contextlib import contextmanager
from random import Random

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutput

from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.reading import prepare
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.step import summed_loss
from stepsmith.training.student import begin_training, train_text_layers
from tests.tiny import ARCHITECTURES, RECURRENT, SHARING, forked_rows, tiny_model
from tests.training.plain import LORA, plain_loss, with_adapter

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("stepsmith.models.head.CHUNK_LOGITS", 50 * 120)


def gradients(model):
    return torch.cat([p.grad.flatten().float() for p in model.parameters() if p.requires_grad])


def reader_of(model):
    return prepare(model.get_base_model() if hasattr(model, "peft_config") else model)


def our_loss(model, reader, rows, pack_tokens=2048):
    labels = sum(len(response) for _, response in rows)
    return sum(summed_loss(model, pack, model.device, reader) for pack in reader.packs(rows, pack_tokens)) / labels


def assert_trains_as_plain_rows(build, pack_tokens=2048, recompute=False):
    rows, plain, model = forked_rows(Random(2)), build(), build()
    expected = plain_loss(plain, rows)
    expected.backward()

    reader = reader_of(model)
    fuse_adapters(model)
    if recompute:
        model.activation_checkpointing_enable({"use_reentrant": False})
    begin_training(model)
    loss = our_loss(model, reader, rows, pack_tokens)
    loss.backward()

    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    assert (gradients(model) - gradients(plain)).norm() < 1e-4 * gradients(plain).norm()
    return reader


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_packed_loss_and_gradients_equal_those_of_plain_rows(architecture):
    assert assert_trains_as_plain_rows(lambda: with_adapter(tiny_model(architecture))).batches


@pytest.mark.parametrize("architecture", ["llama", "mistral", "lfm2"])
@pytest.mark.parametrize("pack_tokens", [0, 200])
def test_the_size_of_packs_changes_no_gradient(architecture, pack_tokens):
    assert_trains_as_plain_rows(lambda: with_adapter(tiny_model(architecture)), pack_tokens)


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2", "gemma3", "gemma4", "gpt_oss", "granite", *RECURRENT])
def test_every_weight_gets_its_plain_gradient_when_scores_and_layers_are_recomputed(architecture, monkeypatch):
    monkeypatch.setattr("stepsmith.models.tree.KEPT_SCORES", 0)
    assert_trains_as_plain_rows(lambda: train_text_layers(tiny_model(architecture)), recompute=True)


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_an_adapter_on_the_head_gets_its_plain_gradient(architecture):
    lora = LORA.model_copy(update={"targets": ("q_proj", "lm_head")})
    assert assert_trains_as_plain_rows(lambda: with_adapter(tiny_model(architecture), lora)).head


class Own(PreTrainedModel):
    """It names nothing as transformers does, and its head has a bias."""

    def __init__(self, finish):
        super().__init__(PreTrainedConfig())
        torch.manual_seed(0)
        self.words, self.memory, self.out = nn.Embedding(120, 16), nn.GRU(16, 16, batch_first=True), nn.Linear(16, 120)
        self.finish = finish

    def forward(self, input_ids, **unused):
        return CausalLMOutput(logits=self.finish(self.out(self.memory(self.words(input_ids))[0])))


@pytest.mark.parametrize(
    ("finish", "chunked"),
    [
        (lambda logits: logits, True),
        (lambda logits: 3 * torch.tanh(logits.float() * 2), True),
        (lambda logits: 30 * torch.sigmoid(logits / 7), False),
        (lambda logits: logits + torch.arange(120) / 50, False),
        (lambda logits: logits.view(len(logits), -1, 120), False),
    ],
)
def test_a_users_own_architecture_trains_exactly_whatever_follows_its_head(finish, chunked):
    reader = assert_trains_as_plain_rows(lambda: Own(finish).eval())
    assert reader.batches
    assert bool(reader.head) == chunked


def test_in_bf16_a_tied_and_capped_head_gets_the_gradients_of_fp32():
    rows, plain, model = forked_rows(Random(2))[:2], tiny_model("gemma2"), tiny_model("gemma2").bfloat16()
    plain_loss(plain, rows).backward()
    our_loss(model, reader_of(model), rows).backward()
    assert (gradients(model) - gradients(plain)).norm() < 0.1 * gradients(plain).norm()


class Largest(TorchDispatchMode):
    """The most elements in any tensor that is made."""

    elements = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        self.elements = max([self.elements, *(t.numel() for t in tree_leaves(result) if torch.is_tensor(t))])
        return result


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gemma4", "qwen3_5", "bloom"])
def test_no_tensor_of_labels_by_vocabulary_is_made(architecture, monkeypatch):
    labels, vocabulary = 400, 8000
    monkeypatch.setattr("stepsmith.models.head.CHUNK_LOGITS", 40 * vocabulary)
    model, rows = train_text_layers(tiny_model(architecture, vocab_size=vocabulary)), [([5], [6] * labels)]
    reader = reader_of(model)
    with Largest() as largest:
        our_loss(model, reader, rows).backward()
        list(score_rows(model, rows, reader))
    assert 40 * vocabulary <= largest.elements < labels * vocabulary / 4


@contextmanager
def kept_for_backward():
    sizes = {}

    def count(tensor):
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        yield sizes


@pytest.mark.parametrize("architecture", ["llama", "mistral", "gemma2", "gemma3", "gpt_oss", "qwen3_5"])
def test_what_a_long_row_keeps_grows_with_its_length_and_not_its_square(architecture, monkeypatch):
    monkeypatch.setattr("stepsmith.models.tree.KEPT_SCORES", 1000)
    model = with_adapter(tiny_model(architecture))
    reader, kept = reader_of(model), []
    for length in (256, 1024):
        with kept_for_backward() as sizes:
            loss = our_loss(model, reader, [([5], [6] * length)])
        kept.append(sum(sizes.values()))
        del loss
    assert kept[1] <= 4 * kept[0]


@pytest.mark.parametrize("architecture", SHARING | RECURRENT)
def test_switching_dropout_off_leaves_every_layer_recomputed(architecture):
    model = with_adapter(tiny_model(architecture))
    model.activation_checkpointing_enable({"use_reentrant": False})
    begin_training(model)
    layers = [module for module in model.get_decoder().modules() if getattr(module, "gradient_checkpointing", False)]
    assert layers
    assert all(layer.training for layer in layers)
