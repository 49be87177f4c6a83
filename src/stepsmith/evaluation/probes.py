"""Scoring token rows by teacher forcing, beside the controls that show whether a model read the facts."""

from collections.abc import Callable, Iterable, Sequence
from math import inf, log
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from stepsmith.evaluation.statistics import Interval, mean_interval, proportion
from stepsmith.tasks.probes.guessing import BlindGuesser
from stepsmith.tasks.probes.rows import LEAST_FILLER, Row, check_tokenizer, each_row
from stepsmith.tasks.probes.vocabulary import load_tokenizer

CONDITIONS = ("full", "blind", "replaced", "cut")
_CONTROL_TASK = "eval"
_GROUP = ("name", "family", "task", "seq_len", "variant")
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("name", "id", "family", "task", "variant", "condition"), pa.string()),
        "seq_len": pa.int64(),
        "prize_bits": pa.float64(),
        "run": pa.bool_(),
        "tokens": pa.int64(),
        "correct_tokens": pa.int64(),
        "loss_bits": pa.float64(),
        "recovered_bits": pa.float64(),
    }
)


class Scorer(Protocol):
    """What is needed of a model. Each score has `logprobs` and `greedy`, as a `Likelihood` does."""

    @property
    def context(self) -> int: ...

    @property
    def folder(self) -> Path: ...

    def score(self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Sequence[Any]: ...


def _views(row: Row) -> dict[str, np.ndarray]:
    """The ids before the answer, as each of the model's conditions shows them."""
    full = row["input_ids"][: row["answer_start"]]
    # All that lies `gap` or more before the answer. That is every queried fact, whoever made the row.
    evidence = len(full) - row["gap"] + 1
    query_start = len(full) - len(row["query"].split()) - 1
    filler = np.resize(full[query_start - LEAST_FILLER : query_start], evidence)
    return {"full": full, "replaced": np.concatenate([filler, full[evidence:]]), "cut": full[evidence:]}


def _guessers(train: pa.Table) -> dict[tuple[str, str], BlindGuesser]:
    examples: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for row in each_row(train, "name", "task", "query", "answer"):
        examples.setdefault((row["name"], row["task"]), []).append((row["query"], row["answer"]))
    return {key: BlindGuesser(pairs) for key, pairs in examples.items()}


def _result(row: Row, condition: str, logprobs: Sequence[float], greedy: Sequence[bool]) -> Row:
    loss = -sum(logprobs) / log(2)
    return {
        "condition": condition,
        "run": True,
        "tokens": len(greedy),
        "correct_tokens": sum(greedy),
        "loss_bits": loss,
        "recovered_bits": max(0.0, row["prize_bits"] - loss),
    }


def _model_results(scorer: Scorer, row: Row) -> list[Row]:
    """Empty if the row is longer than the model reads."""
    if row["seq_len"] > scorer.context:
        return []
    views, answer = _views(row), row["input_ids"][row["answer_start"] : row["answer_end"]].tolist()
    scores = scorer.score([(view.tolist(), answer) for view in views.values()])
    return [_result(row, name, score.logprobs, score.greedy) for name, score in zip(views, scores, strict=True)]


def _with_blind(row: Row, results: list[Row], guesser: BlindGuesser | None) -> list[Row]:
    if not results:
        return [{"condition": condition, "run": False} for condition in CONDITIONS]
    if not guesser:
        return [*results, {"condition": "blind", "run": False}]
    return [*results, _result(row, "blind", *guesser.score(row["query"], row["answer"]))]


def score_probes(
    test: pa.Table,
    train: pa.Table,
    scorer: Scorer,
    apply: Callable[..., Iterable[tuple[Row, list[Row]]]] | None = None,
) -> pa.Table:
    """One result for each row of `test` and each of `CONDITIONS`.

    `test` comes from `collect_rows`, and `train`, which only the blind guesser sees, from `collect_answers`.
    `run` is false for a row longer than the model's context, and for a guesser without training answers.
    `apply` is a `LocalModel`'s, through which copies on a cluster can do the scoring.
    """
    if not test.num_rows:
        return _SCHEMA.empty_table()
    check_tokenizer(test, load_tokenizer(scorer.folder), "probes")
    guessers = _guessers(train)
    labels = (*_GROUP, "id", "prize_bits")
    rows = each_row(test, *labels, "input_ids", "answer_start", "answer_end", "gap", "query", "answer")
    rows = (row | {"place": place} for place, row in enumerate(rows))
    scored = apply(_model_results, rows) if apply else ((row, _model_results(scorer, row)) for row in rows)
    results = {
        row["place"]: [
            {label: row[label] for label in labels} | result
            for result in _with_blind(row, found, guessers.get((row["name"], row["task"])))
        ]
        for row, found in tqdm(scored, desc="probes", total=test.num_rows, unit="row", delay=1)
    }
    return pa.Table.from_pylist([result for place in sorted(results) for result in results[place]], _SCHEMA)


def _token_accuracy(results: list[Row]) -> Interval:
    """Correct tokens over all tokens. One row's tokens are not independent, so rows set the interval."""
    correct, tokens = (np.array([r[column] for r in results]) for column in ("correct_tokens", "tokens"))
    # Wilson's interval takes the tokens as independent, so it is only the least width.
    pooled = proportion(int(correct.sum()), int(tokens.sum()))
    by_row = mean_interval((pooled.mean + (correct - pooled.mean * tokens) / tokens.mean()).tolist(), 0.0, 1.0)
    return Interval(pooled.mean, min(pooled.low, by_row.low), max(pooled.high, by_row.high))


def _scores(results: list[Row], prize: float) -> dict[str, dict[str, float | None]] | None:
    if not all(result["run"] for result in results):
        return None
    exact = sum(result["correct_tokens"] == result["tokens"] for result in results)
    scores = {"token_accuracy": _token_accuracy(results), "exact_match": proportion(exact, len(results))}
    for column, most in (("recovered_bits", prize), ("loss_bits", inf)):
        scores[column] = mean_interval([result[column] for result in results], 0.0, most)
    # JSON has no infinity.
    return {name: {k: None if v == inf else v for k, v in found._asdict().items()} for name, found in scores.items()}


def _summary(results: list[Row]) -> dict[str, Any]:
    under = {condition: [r for r in results if r["condition"] == condition] for condition in CONDITIONS}
    prize = max(result["prize_bits"] for result in results)
    scores = {condition: _scores(under[condition], prize) for condition in CONDITIONS}
    beyond_blind = None
    if scores["full"] and scores["blind"]:
        pairs = zip(under["full"], under["blind"], strict=True)
        gains = [full["recovered_bits"] - blind["recovered_bits"] for full, blind in pairs]
        beyond_blind = mean_interval(gains, -prize, prize)._asdict()
    return {label: results[0][label] for label in _GROUP} | {
        "control": results[0]["task"] == _CONTROL_TASK,
        "rows": len(under["full"]),
        "run": scores["full"] is not None,
        "prize_bits": fmean(result["prize_bits"] for result in under["full"]),
        **scores,
        "bits_beyond_blind": beyond_blind,
    }


def summarise_probes(results: pa.Table) -> list[dict[str, Any]]:
    """Scores with 95% intervals for each entry, family, task, length and variant, ready for JSON.

    Each of `CONDITIONS` holds `token_accuracy`, `exact_match`, `recovered_bits` and `loss_bits`, or is None
    if it was not run. `bits_beyond_blind` is the paired difference in recovered bits.
    """
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for result in results.to_pylist():
        groups.setdefault(tuple(result[label] for label in _GROUP), []).append(result)
    return [_summary(groups[key]) for key in sorted(groups)]
