"""`train.keep: best`, with the finished run's model. tests/pipeline/test_recovery.py trains with it."""

import shutil
from pathlib import Path

import pytest
import torch

from stepsmith.errors import UserError
from stepsmith.models.loading import load_model
from stepsmith.models.rendering import conversation
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.choosing import best_step
from stepsmith.pipeline.inputs import TrainInputs
from stepsmith.pipeline.report import publish_run
from stepsmith.records import Problem
from stepsmith.reporting.conclusion import cautions
from stepsmith.reporting.outcome import compute_metrics
from stepsmith.tables import read_json, read_records, write_json
from tests.finished import open_store
from tests.pipeline.conftest import edit_params, run_stages


def choose(run, losses, weights):
    history = [{"step": step, "validation_loss": loss} for step, loss in enumerate(losses, 1)]
    return best_step(run, TrainInputs.read(run), dict(enumerate(weights, 1)), history), history


def learn_by_heart(run, folder):
    """A whole model that gives the first validation problem's answer to them all."""
    student = TrainInputs.read(run).student
    model, renderer = load_model(student, torch.float32), load_renderer(student)
    problems = read_records(run.problems("validation"), Problem)
    prompts = renderer.prompt_ids([conversation(p, student.instruction, student.system) for p in problems])
    (answer,) = renderer.response_ids([f"#### Final Answer : {problems[0].answer}"])
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for prompt in prompts * 25:
        logits = model(torch.tensor([[*prompt, *answer[:-1]]]), logits_to_keep=len(answer)).logits[0]
        torch.nn.functional.cross_entropy(logits, torch.tensor(answer)).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    return folder


def test_the_most_accurate_weights_are_kept_and_the_loss_breaks_ties(run):
    write_json(run.fit, {"max_tokens": 12})
    edit_params(Path(), train={"keep": "best"})
    run_stages("resolve")
    knowing, ignorant = learn_by_heart(run, Path("knowing")), Path(shutil.copytree(run.student, "ignorant"))
    step, history = choose(run, [3.0, 2.0, 2.5, 1.0], [knowing, knowing, knowing, ignorant])
    assert step == 2
    assert [record["validation_accuracy"] > 0 for record in history] == [True, True, True, False]
    assert [record.get("kept_step") for record in history] == [None, 2, None, None]


def test_the_choice_reaches_a_run_whose_steps_were_logged_as_it_trained(run):
    store, history = open_store(), read_json(run.history)
    live = store.start("student", training=history["key"]).info.run_id
    store.log_steps(live, history["steps"], after=0)
    history["steps"][1] |= {"validation_accuracy": 0.5, "kept_step": 2}
    write_json(run.history, history)
    for _ in range(2):
        publish_run(run)
    logged = {name: store.client.get_metric_history(live, name) for name in ("loss", "kept_step")}
    assert [[metric.step for metric in found] for found in logged.values()] == [[1, 2, 3], [2]]


def test_the_report_names_the_step_and_warns_if_it_was_chosen_on_the_scored_problems(outcome):
    outcome.steps[1]["kept_step"] = 2
    for split, flattered in (("test", False), ("validation", True)):
        outcome.params["evaluate"]["split"] = split
        (note,) = [note for note in cautions(outcome, compute_metrics(outcome)) if "step 2 of 3" in note]
        assert ("flatters" in note) == flattered


def test_there_must_be_something_to_choose_on(run):
    edit_params(Path(), tasks={"probe-arith": {"train": 24, "test": 3}}, train={"keep": "best"})
    with pytest.raises(UserError, match="chosen on `validation` problems"):
        run_stages("resolve")
