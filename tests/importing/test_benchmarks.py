import json
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jinja2 import Template
from ruamel.yaml import YAML

from stepsmith.errors import UserError
from stepsmith.importing.benchmarks import likelihood_prompt
from stepsmith.importing.loading import load_file, load_problems
from stepsmith.importing.parts import read_questions
from stepsmith.importing.settings import SourceSettings
from stepsmith.records import FINAL_ANSWER


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def splits_of(problems):
    return Counter(problem.split for problem in problems)


def test_gsm8k_keeps_its_splits_order_and_solutions(public_data):
    problems = load_problems("gsm8k", SourceSettings(path=public_data / "gsm8k"))
    assert splits_of(problems) == {"train": 7473, "test": 1319}
    test = [problem for problem in problems if problem.split == "test"]
    rows = rows_of(public_data / "gsm8k/test.jsonl")
    assert [p.answer for p in test] == [row["answer"].split("#### ")[1].replace(",", "") for row in rows]
    assert [p.question for p in test] == [row["question"] for row in rows]
    for problem in problems:
        (reference,) = problem.references
        assert "<<" not in reference and reference.endswith(f"\n{FINAL_ANSWER} {problem.answer}")


def test_gsm8k_gives_validation_from_train_when_asked(public_data):
    splits = splits_of(load_problems("gsm8k", SourceSettings(path=public_data / "gsm8k"), validation=True))
    assert splits["test"] == 1319 and 650 < splits["validation"] < 850


def test_arc_keeps_every_row_and_its_own_labels(public_data):
    problems = load_problems("arc-challenge", SourceSettings(path=public_data / "arc"), validation=True)
    assert splits_of(problems) == {"train": 1119, "validation": 299, "test": 1172}
    assert len({p.id for p in problems}) == len({p.fingerprint for p in problems}) == len(problems)
    assert {"".join(c.label for c in p.choices) for p in problems} >= {"ABC", "ABCD", "ABCDE", "1234"}


def test_arc_is_the_same_in_both_layouts(public_data):
    hub, authors = public_data / "arc/validation.jsonl", public_data / "arc/validation.ai2_layout.jsonl"
    assert load_file(hub) == load_file(authors)
    assert len({tuple((p.question, p.choices) for p in read_questions(path)) for path in (hub, authors)}) == 1


@pytest.fixture(scope="module")
def lm_eval_tasks():
    spec = find_spec("lm_eval")
    if spec is None:
        pytest.skip("lm-eval is not installed")
    return Path(spec.origin).parent / "tasks"


def as_scored(problem):
    return *likelihood_prompt(problem), [choice.label for choice in problem.choices].index(problem.answer)


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_arc_prompts_equal_lm_evals(public_data, lm_eval_tasks, split):
    task = YAML().load(lm_eval_tasks / "arc/arc_easy.yaml")
    text, target = Template(task["doc_to_text"]), Template(task["doc_to_target"])
    path = public_data / f"arc/{split}.jsonl"
    expected = [(text.render(row), row["choices"]["text"], int(target.render(row))) for row in rows_of(path)]
    assert list(map(as_scored, load_file(path))) == expected


WIKIHOW = {
    "ind": 1,
    "activity_label": "Home",
    "ctx_a": "[header] How to rest [title] Sit down. [step] Use a chair.",
    "ctx_b": "",
    "endings": ["[substeps] Close  your eyes. [title] Sleep.", "Run.", " Sing. ", "A. Hop [x"],
    "label": 2,
    "split": "val",
}


def test_hellaswag_prompts_equal_lm_evals(public_data, lm_eval_tasks, tmp_path):
    rows = [*rows_of(public_data / "hellaswag/validation_1000.jsonl"), WIKIHOW]
    process = run_path(str(lm_eval_tasks / "hellaswag/utils.py"))["process_docs"]
    expected = [(doc["query"], doc["choices"], doc["gold"]) for doc in process(datasets.Dataset.from_list(rows))]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    problems = load_file(tmp_path / "rows.json")
    assert list(map(as_scored, problems)) == expected
    assert {(problem.task, problem.split) for problem in problems} == {("hellaswag", "test")}


@pytest.fixture
def hub_folder(tmp_path, monkeypatch):
    """Lays out a dataset's repository as the hub has it."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def lay_out(subsets):
        root, configs = tmp_path / "repository", []
        for subset, splits in subsets.items():
            (root / subset).mkdir(parents=True)
            for split, rows in splits.items():
                pq.write_table(pa.Table.from_pylist(rows), root / subset / f"{split}-00000-of-00001.parquet")
            files = [{"split": split, "path": f"{subset}/{split}-*"} for split in splits]
            configs.append({"config_name": subset, "data_files": files})
        (root / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")
        return root

    return lay_out


def test_a_hub_dataset_and_its_downloaded_folder_load_alike(hub_folder):
    def splits(style):
        return {
            split: [{"question": f"Half of {n},000?", "answer": f"{style} <<{n}/2>>it.\n#### {n // 2},000"}]
            for split, n in (("test", 2), ("train", 4))
        }

    root = hub_folder({"main": splits("Halve"), "socratic": splits("Why halve")})
    problems = load_problems("gsm8k", SourceSettings(hub=str(root), subset="main"))
    assert problems == load_problems("gsm8k", SourceSettings(path=root))
    assert [(p.split, p.references) for p in problems] == [
        ("test", (f"Halve it.\n{FINAL_ANSWER} 1000",)),
        ("train", (f"Halve it.\n{FINAL_ANSWER} 2000",)),
    ]
    with pytest.raises(UserError, match=r"cannot load the hub dataset .*'mian'"):
        load_problems("gsm8k", SourceSettings(hub=str(root), subset="mian"))


def test_hellaswags_validation_set_is_tested_on_and_its_unlabelled_set_left(hub_folder):
    labels = {"train": "0", "validation": "3", "test": ""}
    splits = {split: [{**WIKIHOW, "ctx_b": split, "split": split, "label": label}] for split, label in labels.items()}
    problems = load_problems("hellaswag", SourceSettings(hub=str(hub_folder({"data": splits}))))
    assert [(problem.split, problem.answer) for problem in problems] == [("train", "A"), ("test", "D")]


def test_an_unsplit_hub_dataset_is_split_and_its_classes_are_named(hub_folder):
    root = hub_folder({"data": {"train": [{}]}})
    rows = datasets.Dataset.from_list([{"question": f"Is {n} odd?", "label": n % 2} for n in range(60)])
    rows = rows.cast_column("label", datasets.ClassLabel(names=["no", "yes"]))
    rows.to_parquet(root / "data/train-00000-of-00001.parquet")
    problems = load_problems("odd", SourceSettings(hub=str(root)))
    assert len(splits_of(problems)) == 3
    assert {p.question: p.answer for p in problems}["Is 7 odd?"] == "yes"


def test_a_benchmark_without_a_path_is_asked_of_the_hub(hub_folder):
    with pytest.raises(UserError, match="cannot load the hub dataset 'allenai/ai2_arc'"):
        load_problems("arc-challenge", SourceSettings())


PROBLEM = "Find the remainder when 1025 is divided by 1000."
OPTIONS = ["25", "24", "N/A"]
PUBLISHED = {
    "math-500": {"test": {"problem": PROBLEM, "solution": "So.", "answer": "25", "level": 1, "unique_id": "a"}},
    "aime24": {"train": {"id": 60, "problem": PROBLEM, "solution": "So.", "answer": "025", "year": "2024"}},
    "aime25": {"test": {"problem": PROBLEM, "answer": 25, "id": "0"}},
    "svamp": {"train": {"ID": "a", "Body": "Take 1025.", "Question": PROBLEM, "Equation": "( 1 )", "Answer": "25"}},
    "mmlu-pro": {"test": {"question_id": 7, "question": PROBLEM, "options": OPTIONS, "answer": "A", "answer_index": 0}},
    "gpqa": {
        "train": {
            "Pre-Revision Question": "Find it.",
            "Pre-Revision Incorrect Answer 1": "1",
            "Question": PROBLEM,
            "Correct Answer": "25\n",
            **{f"Incorrect Answer {n}": f"{n}\n" for n in (1, 2, 3)},
        }
    },
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_benchmark_in_its_published_layout_is_all_test(hub_folder, name):
    root = hub_folder({"data": {split: [row] for split, row in PUBLISHED[name].items()}})
    (problem,) = load_problems(name, SourceSettings(hub=str(root)))
    gold = {choice.label: choice.text for choice in problem.choices}.get(problem.answer, problem.answer)
    assert (problem.split, int(gold)) == ("test", 25) and problem.question.endswith(PROBLEM)
    assert len(problem.choices) == {"gpqa": 4, "mmlu-pro": 3}.get(name, 0)


def test_offline_only_the_revision_that_was_asked_for_is_read(hub_folder, tmp_path):
    """`datasets` keeps a hub dataset's copies by commit, and offers the newest when there is no network."""
    older, newer, absent = ("1" * 40, "2" * 40, "3" * 40)
    for commit in (older, newer):
        (tmp_path / "rows.json").write_text(json.dumps([{"question": "Q", "answer": commit[0]}]))
        builder = datasets.load_dataset_builder("json", data_files=str(tmp_path / "rows.json"))
        builder.dataset_name, builder.info.config_name = "rows", "default"
        builder.download_and_prepare(str(tmp_path / "cache/team___rows/default/0.0.0" / commit))

    def read(revision):
        return load_problems("mine", SourceSettings(hub="team/rows", revision=revision))[0].answer

    assert (read(older), read(newer)) == ("1", "2")
    with pytest.raises(UserError, match=f"not at {absent}"):
        read(absent)
