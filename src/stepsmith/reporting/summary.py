"""A run's findings as rows of text, for the terminal, the page and the flows alike."""

from collections import Counter
from pathlib import Path
from shlex import quote
from sys import executable
from typing import Any

import pyarrow as pa

from stepsmith.cleaning import clean
from stepsmith.evaluation.comparison import as_text, leaderboard_rows, percent, points
from stepsmith.evaluation.mistakes import fault_rows
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.method import sampling_note
from stepsmith.reporting.outcome import Metrics, Outcome, Rows, groups, scope_name
from stepsmith.workspace import Workspace


def _share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.0f}"


def before_and_after(outcome: Outcome, metrics: Metrics) -> Rows:
    return [
        {
            "problems": name,
            "scope": scope_name(outcome, scope, name),
            "n": str(entry["base"]["problems"] - entry["base"]["not_run"]),
            f"{outcome.references[0].name} %": percent(entry["base"]),
            "student %": percent(entry["student"]),
            "gain": points(entry.get("gain")),
            "shortcut %": _share(max(entry.get("shortcuts", {}).values(), default=None)),
            "no answer %": " → ".join(filter(None, (_share(entry[m].get("no_answer")) for m in ("base", "student")))),
            "cut off %": " → ".join(filter(None, (_share(entry[m].get("cut_off")) for m in ("base", "student")))),
        }
        for name, scope, entry in groups(metrics)
    ]


def size_rows(outcome: Outcome, metrics: Metrics) -> Rows:
    models = {"base": outcome.references[0].name} | ({"student": "student"} if outcome.student else {})
    rows = [
        {
            "task": task,
            "size": size,
            "scope": outcome.sizes[task].scope(int(size)) if outcome.student else "",
            "n": str(entry["base"]["problems"] - entry["base"]["not_run"]),
            **{f"{name} %": percent(entry[role]) for role, name in models.items()},
            "gain": points(entry.get("gain")),
            "shortcut %": _share(max(entry["shortcuts"].values())),
            "cut off %": " → ".join(filter(None, (_share(entry[role].get("cut_off")) for role in models))),
        }
        for task, sizes in metrics.get("sizes", {}).items()
        for size, entry in sizes.items()
    ]
    return [{column: text for column, text in row.items() if any(r[column] for r in rows)} for row in rows]


def _interval(condition: dict[str, Any] | None, measure: str, scale: int = 1) -> str:
    if not condition:
        return "not run"
    mean, low, high = (scale * condition[measure][part] for part in ("mean", "low", "high"))
    return f"{mean:.1f} ({low:.1f} to {high:.1f})"


def probe_rows(outcome: Outcome) -> Rows:
    return [
        {
            "model": evaluation.name,
            "probe": f"{entry['name']} {entry['task']}" + " (control)" * entry["control"],
            "length": f"{entry['seq_len']} {entry['variant']}",
            "n": str(entry["rows"]),
            "tokens right %": _interval(entry["full"], "token_accuracy", 100),
            "exact %": _interval(entry["full"], "exact_match", 100),
            "bits": _interval(entry["full"], "recovered_bits"),
            "bits, blind": _interval(entry["blind"], "recovered_bits"),
            "bits, no evidence": _interval(entry["replaced"], "recovered_bits"),
            "bits, cut view": _interval(entry["cut"], "recovered_bits"),
        }
        for evaluation in outcome.evaluations
        for entry in evaluation.probes
    ]


def tables(outcome: Outcome, metrics: Metrics) -> dict[str, Rows]:
    """The tables of scores that this run has, by title."""
    found = {
        "Before and after": before_and_after(outcome, metrics) if outcome.student else [],
        "By size": size_rows(outcome, metrics),
        "Leaderboard": leaderboard_rows(metrics.get("leaderboard", {})),
        "Probes": probe_rows(outcome),
        "Probes as padded text": [
            {
                "model": e.name,
                "probe and words": entry["name"],
                "n": str(entry["problems"]),
                "exact %": percent(entry),
            }
            for e in outcome.evaluations
            for entry in e.probes_as_text
        ],
    }
    return {title: rows for title, rows in found.items() if rows}


def funnel(kept: pa.Table, rejected: pa.Table) -> Rows:
    """What became of each teacher's traces: those kept, then each reason from the commonest."""
    counts: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for row in clean.funnel(kept, rejected):
        counts[row["teacher"], row["reason"]] += row["count"]
        totals[row["teacher"]] += row["count"]
    return [
        {
            "teacher": teacher,
            "result": reason,
            "traces": f"{count:,}",
            "share %": f"{100 * count / totals[teacher]:.1f}",
        }
        for (teacher, reason), count in sorted(counts.items(), key=lambda c: (c[0][0], c[0][1] != "kept", -c[1]))
    ]


def gate_rows(gates: list[dict[str, Any]]) -> Rows:
    """The gates of data/gates.json, any that failed first, and then those that only report."""
    return [
        {
            "suite": gate["suite"],
            "gate": gate["name"],
            "result": "reported only" if not gate["enforced"] else "passed" if gate["passed"] else "failed",
            "observed": gate["observed"],
            "requires": gate["requires"],
        }
        for gate in sorted(gates, key=lambda gate: (gate["passed"], gate["enforced"]))
    ]


def closing_text(outcome: Outcome, metrics: Metrics, workspace: Workspace, mlflow: str) -> str:
    tools, enter = Path(executable).parent, ""
    if workspace.parent != workspace.root:  # Its output is read in the parent's folder.
        workspace = Workspace(workspace.root.resolve())
        enter = f"cd {quote(str(workspace.root))} && "
    places = {
        "Report": workspace.reports / "index.html",
        "Metrics": workspace.reports / "metrics.json",
        "MLflow": mlflow,
    }
    if outcome.student:
        places |= {
            "Student": workspace.student,
            "Try it": f"{enter}{quote(str(tools / 'stepsmith'))} ask 'QUESTION'",
        }
    parts = [f"{title} (with 95% intervals)\n{as_text(rows)}" for title, rows in tables(outcome, metrics).items()]
    if faults := fault_rows(metrics.get("mistakes", {}).get("student", {})):
        parts.append(f"Where the student goes wrong\n{as_text(faults)}")
    findings = "\n- ".join([conclusion(outcome, metrics), *cautions(outcome, metrics)])
    where = "\n".join(f"{name + ':':9}{place}" for name, place in places.items())
    return "\n\n".join(["", *filter(None, [*parts, sampling_note(outcome)]), findings, where])
