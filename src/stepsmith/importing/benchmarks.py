"""The layouts of GSM8K, ARC and HellaSwag, the same on the hub as from their authors, and their prompts."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from stepsmith.importing.choices import parse_choices
from stepsmith.importing.columns import cells, find_column, require_column, text_column
from stepsmith.importing.faults import BadRow
from stepsmith.importing.folders import split_in
from stepsmith.importing.rows import Row
from stepsmith.records import FINAL_ANSWER, Problem

CALCULATOR_NOTE = re.compile(r"<<[^<>\n]*>>")
_GSM8K_ENDING = re.compile(r"(?:^|\s)#### ?(-?[\d,]*\.?\d+)\s*\Z")
_WIKIHOW_TAG = re.compile(r"\[[^\]\n]{0,1000}\]")


def recognise(table: pa.Table, path: Path) -> str | None:
    """The benchmark in whose layout the table is, if any."""

    def has(*names: str) -> bool:
        return all(find_column(table, [name], path) for name in names)

    if has("activity_label", "ctx_a", "ctx_b", "endings"):
        return "hellaswag"
    # AI2's own layout nests the options in the question, and has no other column.
    if has("id", "question", "answerKey", "choices") or set(table.column_names) == {
        "id",
        "question",
        "answerKey",
    }:
        return "arc-challenge"
    if has("question", "answer"):
        answers = text_column(table, "answer", path)
        if 2 * sum(_GSM8K_ENDING.search((answer or "")[-200:]) is not None for answer in answers) > len(answers):
            return "gsm8k"
    return None


def gsm8k_row(row: Row) -> Row:
    ending = _GSM8K_ENDING.search(row.answer)
    if ending is None:
        return row.faulted("the answer does not end in '#### NUMBER', as the other rows' do")
    answer = re.sub(r",(?=\d{3}\b)", "", ending[1])
    steps = CALCULATOR_NOTE.sub("", row.answer[: ending.start()]).rstrip()
    worked = f"{steps}\n{FINAL_ANSWER} {answer}" if steps else ""
    return replace(row, answer=answer, kind=row.kind or "number", worked=worked)


def hellaswag_rows(table: pa.Table, path: Path) -> list[Row]:
    """Its test labels are secret, so everyone reports on its validation set, which is our test split."""

    def column(name: str) -> list[str]:
        if find_column(table, [name], path) is None:
            return [""] * table.num_rows
        return [text or "" for text in text_column(table, name, path)]

    columns = map(column, ("activity_label", "ctx_a", "ctx_b", "label", "split", "ind"))
    rows = []
    for number, (options, activity, first, second, label, split, index) in enumerate(
        zip(cells(table, require_column(table, "endings", path)), *columns, strict=True), 1
    ):
        try:
            endings = parse_choices(options)
            labels = {str(position): ending.label for position, ending in enumerate(endings)}
            if label and label not in labels:
                raise BadRow(f"the label '{label:.40}' is not the index of an ending")
        except BadRow as error:
            rows.append(Row(path, number, "", "", fault=str(error)))
            continue
        rows.append(
            Row(
                path,
                number,
                question=_without_tags(f"{activity}: {first} {second.capitalize()}"),
                answer=labels.get(label, ""),
                choices=tuple(replace(ending, text=_without_tags(ending.text)) for ending in endings),
                split=split_in(split),
                meta={"id": index, "continuation": True},
            )
        )
    return rows


def _without_tags(text: str) -> str:
    """WikiHow's markup as published scores treat it: a title opens a sentence, and other tags go."""
    return _WIKIHOW_TAG.sub("", text.strip().replace(" [title]", ". ")).replace("  ", " ")


def likelihood_prompt(problem: Problem) -> tuple[str, list[str]]:
    """The zero-shot context and its continuations, as lm-eval words them. A space goes between the two."""
    continues = json.loads(problem.meta).get("continuation") is True
    context = problem.question if continues else f"Question: {problem.question}\nAnswer:"
    return context, [choice.text for choice in problem.choices]
