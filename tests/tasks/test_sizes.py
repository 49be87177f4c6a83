from dataclasses import replace

import pytest

import stepsmith
from stepsmith.errors import UserError
from stepsmith.experiments.scoring import promotion_tasks
from stepsmith.records import Problem
from stepsmith.tables import read_records
from stepsmith.tasks.catalog import get_task
from stepsmith.tasks.collect import collect
from stepsmith.tasks.generation import generate
from stepsmith.tasks.settings import TaskSettings

ARITH = get_task("probe-arith")


def test_a_size_never_brings_a_test_problem_into_training_and_ids_stay_apart():
    settings = TaskSettings(train=300, test=100, sizes={"train": {2: 300}, "test": {2: 100}})
    train, test = (collect("probe-arith", settings, seed).splits[split] for seed, split in enumerate(("train", "test")))
    assert [problem.size for problem in test] == [None] * 100 + [2] * 100
    assert len({problem.id for problem in test}) == 200 > len({problem.fingerprint for problem in test})
    assert not {problem.fingerprint for problem in train} & {problem.fingerprint for problem in test}


def test_the_command_gives_the_pipelines_problems_for_any_number_of_workers(cli, tmp_path):
    cli(
        "generate",
        "probe-arith",
        "--size",
        5,
        "--count",
        3,
        "--offset",
        2,
        "--workers",
        2,
        "--out",
        tmp_path / "p.parquet",
    )
    settings = TaskSettings(sizes={"train": {5: 5}})
    assert read_records(tmp_path / "p.parquet", Problem) == collect("probe-arith", settings, 0).splits["train"][2:]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (ARITH, {"size": 99}, "no size 99; it has 1 to 32 operations"),
        (ARITH, {"size": 3, "level": 2}, "a size keeps the rules of level 1"),
        (replace(ARITH, sized=None), {"size": 3}, "cannot be drawn at a chosen size"),
    ],
)
def test_a_size_that_the_task_lacks_is_refused(task, options, message):
    with pytest.raises(UserError, match=message):
        generate(task, 1, **options)


def test_a_dataset_takes_a_size():
    assert stepsmith.dataset("probe-arith", 2, size=5)["id"] == [problem.id for problem in generate(ARITH, 2, size=5)]
    with pytest.raises(UserError, match="generated tasks only"):
        stepsmith.dataset("gsm8k", 2, size=5)


def test_a_promotion_is_decided_on_levels_alone():
    tasks = {"probe-arith": TaskSettings(sizes={"train": {3: 9}, "validation": {5: 9}})}
    (entry,) = promotion_tasks(tasks, {("probe-arith", 1)}, 2).values()
    splits = collect("probe-arith", TaskSettings.model_validate(entry), 0).splits
    assert [(p.split, p.size) for problems in splits.values() for p in problems] == [("validation", None)] * 2


def test_a_file_has_no_sizes():
    with pytest.raises(UserError, match=r"tasks\.mine: `sizes` applies to generated tasks"):
        collect("mine", TaskSettings(path="mine.csv", sizes={"test": {3: 1}}), 0)
