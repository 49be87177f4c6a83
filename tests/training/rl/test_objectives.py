"""The losses against TRL's GRPOTrainer and plain torch, on the same samples."""

import copy
from dataclasses import replace
from random import Random

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from stepsmith.models.inference.local.likelihood import score_rows
from stepsmith.models.loading import load_model
from stepsmith.models.reading import prepare
from stepsmith.models.settings import ModelSettings
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.batches import divide
from stepsmith.training.rl.objectives import PolicyLoss, Rollout
from stepsmith.training.rl.settings import RlSettings
from stepsmith.training.step import summed_loss
from tests.tiny import forked_rows, tiny_model
from tests.training.plain import with_adapter

CPU = torch.device("cpu")
REWARDS = [[1, 0, 0, 1], [0, 0, 0, 0], [0.25, 1, 0, 0], [1, 1, 1, 1]]
RATE = 0.5


def sampled_groups():
    random = Random(0)

    def ids(low, high):
        return [random.randrange(3, 120) for _ in range(random.randint(low, high))]

    instruction = ids(10, 10)
    prompts = [instruction + ids(3, 20) for _ in REWARDS]
    groups = [[Rollout(p, [*ids(1, 30), 2], r) for r in rewards] for p, rewards in zip(prompts, REWARDS, strict=True)]
    groups[0][3].tokens = groups[0][0].tokens
    return groups


def gradient(model):
    return torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])


def backward(model, reader, objective):
    model.zero_grad()
    packs = [pack for share in divide(objective.rows, 2, 100, reader) for pack in share]
    loss = sum(summed_loss(model, pack, CPU, reader, objective) for pack in packs) / objective.tokens
    loss.backward()
    return loss.item()


def trl_updates(folder, tokenizer, groups, settings):
    """The model before training, and each update's loss and gradient."""
    rollouts, gradients = [rollout for group in groups for rollout in group], []

    class Watch(TrainerCallback):
        def on_pre_optimizer_step(self, *arguments, model, **options):
            gradients.append(gradient(model))

    def given(prompts, trainer):
        return {
            "prompt_ids": [r.prompt for r in rollouts],
            "completion_ids": [r.tokens for r in rollouts],
            "logprobs": None,
        }

    trainer = GRPOTrainer(
        load_model(ModelSettings(model=str(folder)), torch.float32),
        lambda **columns: [float(r.reward) for r in rollouts],
        GRPOConfig(
            per_device_train_batch_size=8,
            gradient_accumulation_steps=2,
            num_generations=4,
            scale_rewards="none",
            temperature=settings.temperature,
            beta=settings.kl,
            num_iterations=settings.updates,
            max_steps=settings.updates,
            epsilon=settings.clip,
            optim="sgd",
            learning_rate=RATE,
            lr_scheduler_type="constant",
            max_grad_norm=0,
            logging_steps=1,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        ),
        train_dataset=Dataset.from_dict({"prompt": ["?"] * len(groups)}),
        processing_class=tokenizer,
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=4, lora_alpha=8, target_modules="all-linear"),
        rollout_func=given,
        callbacks=[Watch()],
    )
    start = copy.deepcopy(trainer.model.state_dict())
    trainer.train()
    return start, [entry["loss"] for entry in trainer.state.log_history if "loss" in entry], gradients


@pytest.mark.parametrize("options", [{}, {"temperature": 0.7, "kl": 0.1, "updates": 3, "clip": 0.05}])
def test_loss_and_gradients_equal_trls(tiny_folder, tokenizer, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    monkeypatch.setattr("stepsmith.models.head.CHUNK_LOGITS", 20 * len(tokenizer))
    groups, settings = sampled_groups(), RlSettings(**options)
    start, losses, gradients = trl_updates(tiny_folder, tokenizer, groups, settings)

    plain = load_model(ModelSettings(model=str(tiny_folder)), torch.float32)
    model = with_adapter(plain)
    model.load_state_dict(start)
    reader = prepare(plain)
    fuse_adapters(model)
    rollouts = [rollout for group in groups for rollout in group]
    for row, found in score_rows(plain, [r.row for r in rollouts], reader, settings.temperature):
        rollouts[row].anchor = found.logprobs
    objective = PolicyLoss(groups, settings)
    assert len(objective.rows) == (15 if settings.kl else 7)
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], RATE)
    assert len(losses) == settings.updates
    for loss, expected in zip(losses, gradients, strict=True):
        assert backward(model, reader, objective) == pytest.approx(loss, rel=1e-4)
        assert (gradient(model) - expected).norm() < 1e-4 * expected.norm()
        optimizer.step()


@pytest.mark.parametrize(("architecture", "with_head"), [("llama", True), ("gemma2", True), ("llama", False)])
def test_distilling_weighs_each_token_by_how_much_likelier_the_teacher_finds_it(architecture, with_head):
    model, teacher = with_adapter(plain := tiny_model(architecture)), tiny_model("mistral")
    rollouts, weighted, divergence = [], 0, 0
    for prompt, response in forked_rows(Random(1)):
        ids, labels = torch.tensor([prompt + response[:-1]]), torch.tensor(response)[:, None]
        own, theirs = (
            (m(input_ids=ids).logits[0, len(prompt) - 1 :] / heat).log_softmax(-1).gather(1, labels)[:, 0]
            for m, heat in ((model, 0.8), (teacher, 1))
        )
        rollouts.append(Rollout(prompt, response, anchor=theirs.tolist()))
        weighted += ((own - theirs).detach() * own).sum()
        divergence += (own - theirs).sum().item()
    objective = PolicyLoss([rollouts], RlSettings(objective="distill", teacher={"model": "x"}, temperature=0.8))
    (weighted / objective.tokens).backward()
    expected, reader = gradient(model), prepare(plain)
    loss = backward(model, reader if with_head else replace(reader, head=None), objective)
    assert loss == pytest.approx(divergence / objective.tokens, rel=1e-4)
    assert (gradient(model) - expected).norm() < 1e-4 * expected.norm()
