"""reports/index.html: one page that needs no network, in which models' text stays text."""

from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from stepsmith.cleaning.clean import funnel
from stepsmith.models.rendering import question_text
from stepsmith.reporting.metrics import Metrics
from stepsmith.reporting.outcome import Outcome
from stepsmith.reporting.summary import Rows, groups, tables, verdict
from stepsmith.tables import replacing

# Of each kind. Every row is in the Parquet files.
_SHOWN = 100


def _funnel(outcome: Outcome) -> Rows:
    counts: Counter[tuple[str, str]] = Counter()
    for row in funnel(outcome.kept, outcome.rejected):
        counts[row["teacher"], row["reason"]] += row["count"]
    ordered = sorted(counts, key=lambda key: (key[0], key[1] != "kept", -counts[key]))
    return [
        {"teacher": teacher, "outcome": reason, "traces": f"{counts[teacher, reason]:,}"} for teacher, reason in ordered
    ]


def _changed_problems(outcome: Outcome) -> list[dict[str, Any]]:
    """Problems that the student gained, lost or still fails, each with a response behind either model's vote."""
    if not outcome.student:
        return []
    models = (outcome.references[0], outcome.student)
    texts = [{(r.problem_id, r.extracted): r.text for r in reversed(model.responses)} for model in models]
    kinds = {(False, True): "gained", (True, False): "lost", (False, False): "still wrong"}
    cases = []
    for problem, *scores in zip(outcome.problems, *(model.scores for model in models), strict=True):
        if kind := kinds.get((scores[0]["correct"], scores[1]["correct"])):
            parts = {"Question": question_text(problem), "Right answer": problem.answer}
            for model, score, found in zip(models, scores, texts, strict=True):
                parts[model.name.capitalize()] = found.get((problem.id, score["answer"]), score["answer"] or "")
            cases.append({"kind": kind, "title": problem.id, "parts": parts})
    return cases


def _cases(outcome: Outcome) -> list[dict[str, Any]]:
    rejected = [
        {
            "kind": "rejected",
            "title": f"{row['problem_id']} by {row['teacher']}: {row['reason']}",
            "parts": {"Question": row["question"], "Right answer": row["answer"], "Trace": row["text"]},
        }
        for row in outcome.rejected[:: len(outcome.rejected) // _SHOWN + 1].to_pylist()
    ]
    cases = _changed_problems(outcome) + rejected
    by_kind = [
        [case for case in cases if case["kind"] == kind] for kind in ("gained", "lost", "still wrong", "rejected")
    ]
    return [case for same in by_kind for case in same[:: len(same) // _SHOWN + 1]]


def write_page(outcome: Outcome, metrics: Metrics, path: Path) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    html = environment.get_template("page.html").render(
        model=outcome.params["student"]["model"],
        verdict=verdict(outcome, metrics),
        groups=groups(metrics) if outcome.student else [],
        tables=tables(outcome, metrics),
        decoding=outcome.references[0].settings,
        steps=outcome.steps,
        funnel=_funnel(outcome),
        gates=outcome.gates,
        cases=_cases(outcome),
        shown=_SHOWN,
    )
    with replacing(path) as scratch:
        scratch.write_text(html, encoding="utf-8")
