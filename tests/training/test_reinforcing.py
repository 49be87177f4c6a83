"""Whole steps of a tiny student, in real processes that meet in a file."""

import json
import os
from contextlib import closing

import pytest
import torch
import torch.distributed as dist
from peft import PeftModel
from safetensors.torch import load_file

from stepsmith.errors import UserError
from stepsmith.models.loading import load_model
from stepsmith.models.settings import PromptedModel
from stepsmith.models.tokenizer import load_renderer
from stepsmith.records import Problem
from stepsmith.training.job import TrainingJob, row_table
from stepsmith.training.rl.practice import practice, require_same_vocabulary
from stepsmith.training.rl.settings import RlSettings
from stepsmith.training.settings import TrainSettings
from tests.tiny import CHANCY_VERIFIER, brief_model

PROBLEMS = [Problem(str(n), "own", "train", 1 + n % 2, f"What follows {n}?", "", "text", "") for n in range(12)]
STEPS = 4
CASES = {
    "grpo": ({}, {}),
    "kl": ({"kl": 0.1, "updates": 2}, {"zero": 3}),
    "whole": ({}, {"lora": None, "zero": 2}),
    "distill": ({"objective": "distill"}, {}),
}


def job_of(folder, rl, train, verifier="chancy.py"):
    student = PromptedModel(model=str(folder / "student"), precision="fp32", instruction="")
    teacher = {"model": str(folder / "teacher"), "precision": "fp32"}
    settings = RlSettings(steps=STEPS, batch_size=3, samples=4, learning_rate=3e-3, teacher=teacher, **rl)
    graders, renderer = {"own": folder / verifier}, load_renderer(student)
    work = practice(settings, PROBLEMS, PROBLEMS[:3], graders, student, renderer, max_tokens=12, row_limit=200)
    empty = row_table([], [])
    return TrainingJob(student, TrainSettings(**{"lora": {"rank": 4}} | train), 0, empty, empty, practice=work)


def work(rank, workers, folder):
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(workers)}
    os.environ |= {"DS_ACCELERATOR": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    torch.set_num_threads(1)
    dist.init_process_group("gloo", (folder / f"meeting-{workers}").as_uri(), world_size=workers, rank=rank)
    from stepsmith.training.reinforcing import RlLesson

    def lesson_of(job):
        return closing(RlLesson(job, job.practice, torch.device("cpu")))

    for name, case in CASES.items():
        job, history, out = job_of(folder, *case), [], folder / f"{name}-{workers}"
        with lesson_of(job) as lesson:
            while not lesson.is_over(history):
                if len(history) == 2:
                    lesson.engine.save_checkpoint(out / "checkpoint")
                history.append(lesson.step(history))
            lesson.engine.save_weights(out)
            (group,) = lesson.groups(job.practice.problems[:1], 99)
        if rank == 0:
            (out / "history.json").write_text(json.dumps(history))
            (out / "rollouts.json").write_text(json.dumps([[*r.row, r.surprise] for r in group]))
        if workers == 1 and name == "kl":
            with lesson_of(job) as lesson:
                lesson.engine.load_checkpoint(out / "checkpoint")
                for taken in range(2, STEPS):
                    history[taken] = lesson.step(history[:taken])
                lesson.engine.save_weights(folder / "resumed")

    with lesson_of(job := job_of(folder, {"patience": 2}, {}, "never.py")) as lesson:
        history = []
        while not lesson.is_over(history):
            history.append(lesson.step(history))
        (folder / "stalled.json").write_text(json.dumps([history, lesson.engine._engine.global_steps]))
    # Only one worker's problem fails, and the other must not wait for it.
    with lesson_of(job := job_of(folder, {}, {}, "failing.py")) as lesson, pytest.raises(UserError, match="Division"):
        lesson.groups(job.practice.problems[:2], 1)


@pytest.fixture(scope="module")
def taught(tmp_path_factory, tokenizer):
    folder = tmp_path_factory.mktemp("rl")
    brief_model(folder / "student", tokenizer)
    brief_model(folder / "teacher", tokenizer, "mistral")
    (folder / "chancy.py").write_text(CHANCY_VERIFIER)
    (folder / "never.py").write_text("def verify(): return 0")
    (folder / "failing.py").write_text("def verify(question): return 0 / ('0' not in question)")
    torch.multiprocessing.spawn(work, (1, folder))
    return folder


def weights(folder):
    (file,) = folder.glob("*.safetensors")
    return torch.cat([weight.flatten() for _, weight in sorted(load_file(file).items())])


def history_of(folder):
    return json.loads((folder / "history.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_samples_come_from_the_weights_that_were_just_trained(taught, case):
    def surprises(model):
        for prompt, tokens, _ in rollouts:
            logits = model(input_ids=torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
            yield torch.nn.functional.cross_entropy(logits, torch.tensor(tokens), reduction="sum").item()

    def load(folder):
        return load_model(PromptedModel(model=str(folder)), torch.float32)

    out = taught / f"{case}-1"
    rollouts = json.loads((out / "rollouts.json").read_text())
    trained = load(out) if case == "whole" else PeftModel.from_pretrained(load(taught / "student"), out)
    reported = [surprise for _, _, surprise in rollouts]
    assert reported == pytest.approx(list(surprises(trained)), rel=1e-4)
    assert reported != pytest.approx(list(surprises(load(taught / "student"))), rel=1e-3)


def test_a_lesson_that_goes_on_from_a_checkpoint_ends_in_the_same_weights(taught):
    assert torch.equal(weights(taught / "resumed"), weights(taught / "kl-1"))


def test_the_history_has_samples_from_its_ends_and_accuracy_from_before_it(taught):
    history = history_of(taught / "grpo-1")
    assert ["samples" in record for record in history] == [True, False, False, True]
    assert ["accuracy_before" in record for record in history] == [True, False, False, False]
    assert all(0 < record["reward"] < 1 and "validation_accuracy" in record for record in history)


def test_without_a_mixed_group_nothing_is_trained_and_the_lesson_stops(taught):
    history, optimizer_steps = json.loads((taught / "stalled.json").read_text())
    assert (len(history), optimizer_steps) == (2, 0)
    assert "No sample earned anything" in history[-1]["stopped"]


@pytest.mark.slow
def test_two_workers_equal_one(taught):
    torch.multiprocessing.spawn(work, (2, taught), nprocs=2)
    for case in CASES:
        one, two = (taught / f"{case}-{workers}" for workers in (1, 2))
        for name in ("reward", "length", "loss", "gradient_norm", "validation_accuracy"):
            expected = [record[name] for record in history_of(one)]
            assert [record[name] for record in history_of(two)] == pytest.approx(expected, rel=1e-4, abs=1e-6)
        assert (weights(one) - weights(two)).norm() < 1e-4 * weights(one).norm()


def test_a_teacher_with_another_vocabulary_is_refused_and_one_with_further_tokens_is_not(tiny_folder):
    student, teacher = (load_renderer(PromptedModel(model=str(tiny_folder))) for _ in range(2))
    teacher.tokenizer.add_tokens(["<think>"])
    require_same_vocabulary(student, teacher, "larger")
    with pytest.raises(UserError, match=r"smaller has another vocabulary.*1 differ, the first being '<think>'"):
        require_same_vocabulary(teacher, student, "smaller")
