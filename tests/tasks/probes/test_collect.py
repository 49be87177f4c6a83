import json

import pyarrow as pa
import pytest
from pydantic import ValidationError

from stepsmith import hub
from stepsmith.errors import UserError
from stepsmith.tables import write_table
from stepsmith.tasks.probes.build import build_rows
from stepsmith.tasks.probes.collect import collect_answers, collect_rows
from stepsmith.tasks.probes.dataset import write_dataset
from stepsmith.tasks.probes.rows import SCHEMA
from stepsmith.tasks.probes.settings import ProbeSettings


@pytest.fixture(scope="module")
def folder(tokenizer):
    return hub.download(tokenizer.name_or_path)


@pytest.fixture(scope="module")
def built(tmp_path_factory, folder):
    out = tmp_path_factory.mktemp("built")
    write_dataset("bits", out, tokenizer=str(folder), seed=3)
    return out


@pytest.fixture(scope="module")
def rows(folder):
    return build_rows("arith", folder, {256: 6})


def load(path, folder, split="test", count=6):
    settings = ProbeSettings(path=path, lengths=[256], **{split: count})
    return collect_rows({"theirs": settings}, split, folder, 0)


def test_no_entries_give_an_empty_typed_table_without_a_tokenizer(tmp_path):
    for probes in ({}, {"unused": ProbeSettings(family="bits")}):
        table = collect_rows(probes, "train", tmp_path, 0)
        assert (table.num_rows, table.column_names) == (0, ["name", *SCHEMA.names])


def test_rows_may_ask_for_fewer_values_until_there_are_no_more(folder):
    probes = {"one": ProbeSettings(family="props", asked=1, lengths=[88], test=4)}
    rows = collect_rows(probes, "test", folder, 0).to_pylist()
    assert [(len(row["answer"].split()), row["prize_bits"]) for row in rows] == [(1, 4)] * 4
    assert {len(answer.split()) for answer in collect_answers(probes, folder, 0)["answer"].to_pylist()} == {1}
    with pytest.raises(UserError, match=r"probes\.one: only about \d+ test rows"):
        collect_rows({"one": probes["one"].model_copy(update={"test": 1000})}, "test", folder, 0)


@pytest.mark.parametrize("source", ["path", "hub"])
def test_saved_rows_load_as_they_were_built(source, built, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path)
    sizes = {"lengths": [1024, 4096], "train": [5, 2]}
    probes = {"a": ProbeSettings(family="bits", **sizes), "b": ProbeSettings(**{source: str(built)}, **sizes)}
    table = collect_rows(probes, "train", folder, 3)
    assert table["name"].to_pylist() == ["a"] * 7 + ["b"] * 7
    assert table.drop("name").slice(0, 7) == table.drop("name").slice(7)
    assert built / "train.parquet" in probes["b"].files()
    assert probes["a"].files() == []


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_rows_with_only_the_cards_columns_load(suffix, rows, folder, tmp_path):
    write_table(path := tmp_path / f"rows.{suffix}", rows.drop(["id", "family", "split"]))
    loaded = load(path, folder)
    assert loaded["input_ids"] == rows["input_ids"]
    assert set(loaded["family"].to_pylist()) == {"theirs"}


def test_rows_written_as_the_published_sets_are_load(folder, tokenizer, tmp_path):
    """Those have lower-case text, more columns, one variant first, and perhaps a start token."""
    published = [
        row
        | {column: row[column] + 1 for column in ("seq_len", "answer_start", "answer_end", "evidence_end")}
        | {
            "input_ids": [tokenizer.bos_token_id, *row["input_ids"]],
            "labels": [-100, *row["labels"]],
            "attention_mask": [1] * 256,
            "text": row["text"].lower(),
            "n_tokens": 256,
            "meta": '{"n_items": 8}',
        }
        for row in build_rows("bind", folder, {255: 8}).sort_by("variant").to_pylist()
    ]
    write_table(tmp_path / "data" / "test-00000-of-00001.parquet", pa.Table.from_pylist(published))
    loaded = load(tmp_path, folder, count=4)
    assert loaded["variant"].to_pylist() == ["fixed", "fixed", "scaled", "scaled"]
    assert len({json.loads(meta)["fingerprint"] for meta in loaded["meta"].to_pylist()}) == 4


def test_a_lone_file_never_lends_its_rows_to_another_split(rows, folder, tmp_path):
    write_table(tmp_path / "rows.parquet", rows)
    with pytest.raises(UserError, match=r"train split .* has 0 rows of length 256"):
        load(tmp_path / "rows.parquet", folder, "train")
    write_table(tmp_path / "train.parquet", rows.drop("split"))
    assert load(tmp_path / "train.parquet", folder, "train").num_rows == 6
    with pytest.raises(UserError, match="has 0 rows"):
        load(tmp_path / "train.parquet", folder)


@pytest.mark.parametrize(
    ("column", "spoil", "message"),
    [
        ("input_ids", lambda ids: ids[1:], "`seq_len` entries"),
        ("input_ids", lambda ids: [ids[0] + 1, *ids[1:]], "another tokenizer"),
        ("input_ids", lambda ids: [10**9, *ids[1:]], "another tokenizer"),
        ("input_ids", lambda ids: [-1, *ids[1:]], "negative"),
        ("input_ids", lambda ids: [None, *ids[1:]], "'input_ids' has missing values"),
        ("labels", lambda labels: [5, *labels[1:]], "`labels` must repeat"),
        ("gap", lambda gap: gap - 1, "`gap` must be"),
        ("gap", lambda gap: gap + 0.5, "'gap' should hold int64"),
        ("answer_end", lambda end: 999, "`answer_end` <= `seq_len`"),
        ("answer", lambda answer: f"{answer} 1", "one word for each"),
        ("prize_bits", lambda bits: float("nan"), "finite"),
        ("meta", lambda meta: "[1]", "JSON object"),
        ("task", lambda task: None, "'task' has missing values"),
    ],
)
def test_a_faulty_row_is_refused(column, spoil, message, rows, folder, tmp_path):
    spoiled = rows.to_pylist()
    spoiled[3][column] = spoil(spoiled[3][column])
    write_table(tmp_path / "rows.parquet", pa.Table.from_pylist(spoiled))
    with pytest.raises(UserError, match=rf"rows\.parquet.*{message}"):
        load(tmp_path / "rows.parquet", folder)


def test_missing_columns_and_too_few_rows_are_named(rows, folder, tmp_path):
    write_table(tmp_path / "rows.parquet", rows)
    with pytest.raises(UserError, match="6 rows of length 256, and 7 are asked for"):
        load(tmp_path / "rows.parquet", folder, count=7)
    write_table(tmp_path / "rows.parquet", rows.drop(["gap", "labels"]))
    with pytest.raises(UserError, match="need the columns labels, gap"):
        load(tmp_path / "rows.parquet", folder)


def test_training_answers_are_there_when_no_row_is_trained_on(built, folder):
    probes = {"built": ProbeSettings(family="props"), "saved": ProbeSettings(path=built)}
    names = collect_answers(probes, folder, 0)["name"].to_pylist()
    assert (names.count("built"), names.count("saved")) == (8448, 264)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one"),
        ({"family": "bits", "hub": "a/b"}, "exactly one"),
        ({"family": "bits", "revision": "main"}, "needs 'hub'"),
        ({"family": "bits", "lengths": [256, 256]}, "twice"),
        ({"family": "bits", "lengths": [256, 512], "test": [4]}, "1 counts for 2 lengths"),
        ({"family": "bits", "train": 10**9}, "the limit is"),
        ({"family": "bits", "length": [256]}, "nearest valid key is 'lengths'"),
    ],
)
def test_settings_that_cannot_work_are_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        ProbeSettings(**given)
