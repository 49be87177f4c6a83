"""The problems and rejected traces that the page's browser holds. A case is shown whole or not at all."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from typing import Any, NamedTuple

from stepsmith.evaluation.mistakes import Departure, Reading
from stepsmith.evaluation.results import NOT_RUN, Evaluation
from stepsmith.hashing import fraction_of
from stepsmith.models.rendering import question_text
from stepsmith.reasoning import split
from stepsmith.records import Trace
from stepsmith.reporting.outcome import Outcome, deciding_texts
from stepsmith.tables import to_records

# For each kind of case, so that the page opens at once however large the run.
_MOST_CASES, _MOST_CHARACTERS = 500, 1_500_000
_CHANGES = {(False, True): "gained", (True, False): "lost", (False, False): "still wrong", (True, True): "still right"}
_KINDS = (*_CHANGES.values(), "disputed", "wrong", "right")
# Three or more short cells to the end of a line, after any label such as "Frame 1:".
_GRID_ROW = re.compile(r"(?:[^:]{1,24}:)?[ \t]*+(?:(?:\S|-?\d{2,3})(?:[ \t]++|$)){3,}+")


class Text(NamedTuple):
    title: str
    note: str
    text: str
    thinking: str = ""
    mistake: Departure | None = None


class Case(NamedTuple):
    name: str
    labels: dict[str, str]
    """What the browser's menus filter by."""
    question: str
    answer: str
    texts: list[Text]


class Shelf(NamedTuple):
    kind: str
    total: int
    cases: list[Case]


def passages(text: str) -> list[tuple[bool, str]]:
    """The text in runs of lines, each with whether it is a grid, whose rows lose their meaning if they wrap."""
    runs = groupby(text.splitlines(keepends=True), lambda line: bool(_GRID_ROW.fullmatch(line.rstrip())))
    return [(is_grid, "".join(lines)) for is_grid, lines in runs]


def fair_order(rows: Iterable[tuple[int, Hashable]]) -> Iterator[int]:
    """A row of each group in turn, so that no rare group is crowded out. Within a group, a fixed draw."""
    groups: dict[Hashable, list[int]] = {}
    for row, group in rows:
        groups.setdefault(group, []).append(row)
    draws = [sorted(group[:: len(group) // _MOST_CASES or 1], key=fraction_of) for group in groups.values()]
    return (row for row in chain.from_iterable(zip_longest(*draws)) if row is not None)


def _shelf(kind: str, rows: list[tuple[int, Any]], build: Callable[[int], Case]) -> Shelf:
    cases, size = {}, 0
    for row in islice(fair_order(rows), _MOST_CASES):
        cases[row] = case = build(row)
        size += len(case.question) + sum(len(text.text) + len(text.thinking) for text in case.texts)
        if size > _MOST_CHARACTERS:
            break
    return Shelf(kind, len(rows), [cases[row] for row in sorted(cases)])


def _answers(evaluation: Evaluation, readings: Iterable[Reading]) -> Callable[[int], Text]:
    """What the model made of the problem at each position."""
    texts = deciding_texts(evaluation)
    samples = Counter(r.problem_id for r in evaluation.responses if r.finish_reason not in NOT_RUN)

    mistakes = {(r.problem.id, r.response.text): r.mistake for r in readings}

    def answer(position: int) -> Text:
        score = evaluation.scores[position]
        if score["correct"] is None:
            return Text(evaluation.name, "not run", "")
        note, text = "right" if score["correct"] else "wrong", texts[position]
        if text is None:
            return Text(evaluation.name, f"{note}, by likelihood", score["answer"] or "")
        drawn, parts = samples[score["problem_id"]], split(text)
        if score["answer"] is None:
            note += "; its one sample gave no answer" if drawn == 1 else f"; none of its {drawn} samples gave an answer"
        elif drawn > 1 and score["votes"]:
            note += f"; {score['votes']} of the {drawn} samples drawn gave this answer"
        note += "; it ended while thinking" * parts.unfinished
        mistake = mistakes.get((score["problem_id"], text))
        return Text(
            evaluation.name, note, parts.reply, parts.reasoning, mistake if mistake and mistake.blamed else None
        )

    return answer


def _kind(outcome: Outcome, position: int) -> str | None:
    if outcome.student:
        before, after = (model.scores[position]["correct"] for model in (outcome.references[0], outcome.student))
        if before is not None:
            return _CHANGES.get((before, after))
    results = {evaluation.scores[position]["correct"] for evaluation in outcome.evaluations} - {None}
    return None if not results else "disputed" if len(results) > 1 else "right" if True in results else "wrong"


def _problems(outcome: Outcome) -> list[Shelf]:
    answers = [_answers(evaluation, outcome.readings[evaluation.name]) for evaluation in outcome.shown]

    def build(position: int) -> Case:
        problem = outcome.problems[position]
        labels = {"task": problem.task} | (
            {"size": str(problem.size)} if problem.size else {"level": str(problem.level)}
        )
        return Case(problem.id, labels, question_text(problem), problem.answer, [of(position) for of in answers])

    kinds: dict[str | None, list[tuple[int, Any]]] = {}
    for position, problem in enumerate(outcome.problems):
        kinds.setdefault(_kind(outcome, position), []).append((position, (problem.task, problem.level, problem.size)))
    return [_shelf(kind, kinds[kind], build) for kind in _KINDS if kind in kinds]


def _rejected(outcome: Outcome) -> Shelf:
    def build(position: int) -> Case:
        (row,) = (table := outcome.rejected.slice(position, 1)).to_pylist()
        labels = {label: str(row[label]) for label in ("task", "level", "teacher", "reason")}
        options = [f"{choice['label']}. {choice['text']}" for choice in row["choices"] or ()]
        note = ": ".join(filter(None, [row["reason"], row["detail"]]))
        if row["temperature"] is not None:
            note += f" (temperature {row['temperature']:.2f})"
        parts = split(to_records(Trace, table)[0].whole)
        texts = [Text(row["teacher"], note, parts.reply, parts.reasoning)]
        return Case(row["problem_id"], labels, "\n".join([row["question"], *options]), row["answer"], texts)

    groups = zip(*(outcome.rejected[column].to_pylist() for column in ("teacher", "reason", "task")), strict=True)
    return _shelf("rejected", list(enumerate(groups)), build)


def shelves(outcome: Outcome) -> list[Shelf]:
    return [shelf for shelf in (*_problems(outcome), _rejected(outcome)) if shelf.total]
