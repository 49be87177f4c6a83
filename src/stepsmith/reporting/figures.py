"""The page's figures: scores by task, level and length, training's curves, and the teachers' yield."""

from collections import Counter
from itertools import batched
from math import ceil, log2
from statistics import fmean
from typing import Any, NamedTuple

from stepsmith.cleaning.settings import SURPLUS
from stepsmith.evaluation.comparison import finding, gain, percent, points
from stepsmith.evaluation.results import Evaluation, summarise
from stepsmith.evaluation.statistics import proportion
from stepsmith.reporting.charts import Chart, Line, Point, chart, round_ticks
from stepsmith.reporting.outcome import ALL_TRAINED, SCOPES, Outcome, Rows, by_size, level_summaries, scope_name, scopes
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.training.rl.history import groups_drawn

_STEP_POINTS = 400
_TEMPERATURE_BANDS = 4
_REFERENCE_COLOURS = 5
_VALID = ("kept", *SURPLUS)


class Figure(NamedTuple):
    charts: list[Chart]
    rows: Rows
    """The same figures as text."""


def styles(outcome: Outcome) -> dict[str, str]:
    """Each model's colour throughout the page."""
    baseline, *others = (evaluation.name for evaluation in outcome.shown)
    colours = {name: f"reference-{place % _REFERENCE_COLOURS}" for place, name in enumerate(others)}
    return {baseline: "baseline", **colours, "student": "student"}


def _score(evaluation: Evaluation, baseline: Evaluation, positions: list[int]) -> dict[str, Any]:
    before, after = ([model.scores[at] for at in positions] for model in (baseline, evaluation))
    summary, change = summarise(after), None if evaluation is baseline else gain(before, after)
    partly = f", on {summary['problems'] - summary['not_run']:,}" if 0 < summary["not_run"] < len(after) else ""
    return {
        "model": evaluation.name,
        "summary": summary,
        "accuracy": percent(summary) + partly,
        "gain": points(change),
        "finding": finding(change) if change else "",
    }


def score_groups(outcome: Outcome) -> list[dict[str, Any]]:
    """Every model on every group of problems, after their total if several groups were trained on."""
    found = scopes(outcome)
    groups = [
        (
            name,
            scope_name(outcome, scope, name) if outcome.student else "",
            at,
            shortcut_baselines([outcome.problems[p] for p in at]),
        )
        for scope in SCOPES
        for name, at in found[scope].items()
    ]
    if len(found["tasks"]) > 1:
        everything = [at for group in found["tasks"].values() for at in group]
        groups.insert(0, (ALL_TRAINED if outcome.student else "all tasks", "", everything, {}))
    return [
        {
            "name": name,
            "scope": scope,
            "problems": len(positions),
            "shortcuts": shortcuts,
            "scores": [_score(evaluation, outcome.references[0], positions) for evaluation in outcome.shown],
        }
        for name, scope, positions, shortcuts in groups
    ]


def _accuracy_lines(
    outcome: Outcome, shortcuts: dict[int, float], summaries: dict[str, dict[int, dict[str, float]]]
) -> list[Line]:
    lines = [Line("best shortcut", "shortcut", [Point(x, 100 * share) for x, share in shortcuts.items()])]
    for model, found in summaries.items():
        run = {x: summary for x, summary in found.items() if "accuracy" in summary}
        marks = [Point(x, *(100 * run[x][f"accuracy{end}"] for end in ("", "_low", "_high"))) for x in run]
        lines.append(Line(model, styles(outcome)[model], marks))
    return lines


def size_charts(outcome: Outcome) -> list[Chart]:
    charts = []
    for task, groups in by_size(outcome).items():
        shortcuts = {
            size: max(shortcut_baselines([outcome.problems[at] for at in own]).values()) for size, own in groups.items()
        }
        summaries = {
            model.name: {size: summarise([model.scores[at] for at in own]) for size, own in groups.items()}
            for model in outcome.shown
        }
        known = outcome.sizes[task]
        ticks: dict[float, str] = {size: str(size) + "*" * bool(known.is_beyond(size)) for size in groups}
        lines = _accuracy_lines(outcome, shortcuts, summaries)
        charts.append(chart(f"{task}: accuracy %", known.counts, lines, ticks, 100))
    return charts


def levels(outcome: Outcome) -> Figure:
    scored = {evaluation.name: level_summaries(evaluation) for evaluation in outcome.shown}
    shortcuts = {
        key: max(shortcut_baselines([p for p in outcome.problems if (p.task, p.level) == key and not p.size]).values())
        for key in scored[outcome.references[0].name]
    }
    charts = []
    for task in dict.fromkeys(task for task, _ in shortcuts):
        own = [key for key in shortcuts if key[0] == task]
        summaries = {model: {key[1]: found[key] for key in own} for model, found in scored.items()}
        lines = _accuracy_lines(outcome, {key[1]: shortcuts[key] for key in own}, summaries)
        charts.append(chart(f"{task}: accuracy %", "level", lines, {key[1]: str(key[1]) for key in own}, 100))
    sizes = Counter((problem.task, problem.level) for problem in outcome.problems if not problem.size)
    rows = [
        {"task": key[0], "level": str(key[1]), "n": f"{sizes[key]:,}"}
        | {f"{model} %": percent(found[key]) for model, found in scored.items()}
        | {"best shortcut %": f"{100 * shortcut:.0f}"}
        for key, shortcut in shortcuts.items()
    ]
    return Figure(charts, rows)


def _bits(entries: list[dict[str, Any]], condition: str) -> list[Point]:
    run = [(entry["seq_len"], entry[condition]["recovered_bits"]) for entry in entries if entry[condition]]
    return [Point(log2(length), bits["mean"], bits["low"], bits["high"]) for length, bits in sorted(run)]


def probe_charts(outcome: Outcome) -> list[Chart]:
    """A length that a model cannot read has its place on the axis, and no mark."""
    panels: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for evaluation in outcome.evaluations:
        for entry in evaluation.probes:
            title = f"{entry['name']} {entry['task']}{' (control)' * entry['control']}, {entry['variant']}"
            panels.setdefault(title, {}).setdefault(evaluation.name, []).append(entry)
    charts = []
    for title, models in panels.items():
        widest = max(models.values(), key=lambda entries: sum(entry["run"] for entry in entries))
        lines = [Line("blind guess", "shortcut", [Point(p.x, p.y) for p in _bits(widest, "blind")])]
        lines += [Line(model, styles(outcome)[model], _bits(entries, "full")) for model, entries in models.items()]
        ticks = {log2(length): f"{length:,}" for length in sorted(entry["seq_len"] for entry in widest)}
        prize = max(entry["prize_bits"] for entry in widest)
        charts.append(chart(f"{title}: bits recovered", "tokens in a row", lines, ticks, prize))
    return charts


def _by_step(steps: list[dict[str, Any]], name: str, scale: float = 1) -> list[Point]:
    spans = batched(steps, ceil(len(steps) / _STEP_POINTS), strict=False)
    return [Point(span[-1]["step"], scale * fmean(step[name] for step in span)) for span in spans]


def _step_ticks(steps: int) -> dict[float, str]:
    return {at: f"{at:,.0f}" for at in (*(at for at in round_ticks(max(5, steps)) if at < 0.9 * steps), steps)}


def own_samples(outcome: Outcome) -> Figure:
    """The curves of reinforcement learning, and where its problems came from."""
    if not (steps := outcome.rl_steps):
        return Figure([], [])
    measured = [Point(0, 100 * step["accuracy_before"]) for step in steps if "accuracy_before" in step]
    measured += [Point(s["step"], 100 * s["validation_accuracy"]) for s in steps if "validation_accuracy" in s]

    def line(name: str, key: str, style: str = "student", scale: float = 100) -> Line:
        return Line(name, style, _by_step(steps, key, scale))

    panels = {
        "Reward %": [line("samples' reward", "reward"), Line("greedy validation accuracy", "reference-0", measured)],
        "Groups and samples %": [line("mixed groups", "mixed"), line("samples cut off", "cut_off", "baseline")],
        "Tokens in a sample": [line("length", "length", scale=1)],
        "Entropy, nats a token": [line("entropy", "entropy", scale=1)],
    }
    if outcome.params["rl"]["teacher"]:
        # Its estimate can dip below zero, where the axis ends.
        points = [point._replace(y=max(0, point.y)) for point in _by_step(steps, "loss")]
        panels["Divergence from the teacher, nats a token"] = [Line("divergence", "student", points)]
    ticks = _step_ticks(len(steps))
    charts = [chart(title, "step", lines, ticks, 100 * title.endswith("%")) for title, lines in panels.items()]
    quarter = ceil(len(steps) / 4)
    rows = [
        {"task": task, "level": str(level), "groups": f"{groups:,}"}
        | {
            f"{when} quarter": _level_in(part, task, level)
            for when, part in (("first", steps[:quarter]), ("last", steps[-quarter:]))
        }
        for (task, level), groups in sorted(groups_drawn(steps).items())
    ]
    return Figure(charts, rows)


def _level_in(steps: list[dict[str, Any]], task: str, level: int) -> str:
    entries = [entry for step in steps for entry in step["levels"] if (entry["task"], entry["level"]) == (task, level)]
    if not (groups := sum(entry["groups"] for entry in entries)):
        return "not drawn"
    reward = sum(entry["reward"] * entry["groups"] for entry in entries) / groups
    return f"{groups:,} groups, {sum(entry['mixed'] for entry in entries) / groups:.0%} mixed, reward {reward:.2f}"


def loss(outcome: Outcome) -> Figure:
    if not (steps := outcome.steps):
        return Figure([], [])
    size, training = ceil(len(steps) / _STEP_POINTS), _by_step(steps, "loss")
    held_out = [Point(step["step"], step["validation_loss"]) for step in steps if "validation_loss" in step]
    lines = [
        Line("training" if size == 1 else f"training, mean of {size:,} steps", "student", training),
        Line("validation", "reference-0", held_out),
    ]
    facts = {
        "steps": f"{len(steps):,}",
        "loss at the first and last step": f"{steps[0]['loss']:.3f} → {steps[-1]['loss']:.3f}",
        "last validation loss": f"{held_out[-1].y:.3f}" if held_out else "none measured",
        "tokens a second, mean of steps": f"{fmean(step['tokens_per_second'] for step in steps):,.0f}",
        "peak memory, GB": f"{max(step['memory_gb'] for step in steps):.1f}",
    }
    return Figure(
        [chart("Loss", "step", lines, _step_ticks(len(steps)))], [{"training": k, "": v} for k, v in facts.items()]
    )


def teacher_yield(outcome: Outcome) -> Figure:
    """How many of each sampling teacher's traces were valid and were kept, in equal bands of its temperatures."""
    sampled: dict[str, list[tuple[float, str]]] = {}
    reasons = ["kept"] * outcome.kept.num_rows, outcome.rejected["reason"].to_pylist()
    for table, fates in zip((outcome.kept, outcome.rejected), reasons, strict=True):
        columns = table["teacher"].to_pylist(), table["temperature"].to_pylist(), fates
        for teacher, temperature, fate in zip(*columns, strict=True):
            if temperature is not None:
                sampled.setdefault(teacher, []).append((temperature, fate))
    charts, rows = [], []
    for teacher, traces in sorted(sampled.items()):
        least, most = min(traces)[0], max(traces)[0]
        width = (most - least) / _TEMPERATURE_BANDS
        bands: dict[int, Counter[str]] = {}
        for temperature, fate in traces:
            band = min(int((temperature - least) / width), _TEMPERATURE_BANDS - 1) if width else 0
            bands.setdefault(band, Counter())[fate] += 1
        valid: list[Point] = []
        kept: list[Point] = []
        for band, counts in sorted(bands.items()):
            start, total = least + band * width, counts.total()
            row = {
                "teacher": teacher,
                "temperature": f"{start:.2f} to {start + width:.2f}" if width else f"{start:.2f}",
                "traces": f"{total:,}",
            }
            for name, marks, wanted in (("valid", valid, _VALID), ("kept", kept, ["kept"])):
                mean, low, high = (100 * share for share in proportion(sum(counts[w] for w in wanted), total))
                marks.append(Point(start + width / 2, mean, low, high))
                row[f"{name} %"] = f"{mean:.1f} ({low:.1f} to {high:.1f})"
            rows.append(row | {"commonest fault": next((f for f, _ in counts.most_common() if f not in _VALID), "")})
        ticks = {least + edge * width: f"{least + edge * width:.2f}" for edge in range(_TEMPERATURE_BANDS + 1)}
        lines = [Line("valid", "reference-0", valid), Line("kept", "student", kept)]
        charts.append(chart(f"{teacher}: % of traces", "temperature", lines, ticks, 100))
    return Figure(charts, rows)
