"""What a run found, in a sentence, and what that sentence leaves out."""

from stepsmith.evaluation.comparison import finding, gain, ranking, signed
from stepsmith.evaluation.results import Evaluation
from stepsmith.reporting.outcome import GAINS, Metrics, Outcome, groups
from stepsmith.tasks.task import span
from stepsmith.training.job import kept_step

# The share of a baseline's samples without an answer from which that is worth a caution.
_OFTEN = 0.1


def _change(change: Metrics) -> str:
    mean, low, high = (signed(change[part]) for part in ("mean", "low", "high"))
    return f"{mean} points (95% interval {low} to {high})"


def _called(name: str) -> str:
    return f"the {name}" if name in ("base", "student") else name


def _ran(summary: Metrics) -> int:
    return summary["problems"] - summary["not_run"]


def _benchmark_finding(outcome: Outcome, metrics: Metrics) -> str | None:
    # The first entry is the total if there are several tasks, and it ranks the models.
    entries: Metrics = next(iter(metrics.get("leaderboard", {}).values()), {})
    if not (ranked := [name for name, entry in entries.items() if "accuracy" in entry]):
        return None
    best, scores = entries[ranked[0]], {model.name: model.scores for model in outcome.evaluations}
    score = f"{best['accuracy']:.1%} on {_ran(best):,} {outcome.params['evaluate']['split']} problems"
    if "gain" in best:
        score += f", {_change(best['gain'])} from {_called(outcome.references[0].name)}"
    else:
        score += f" (95% interval {best['accuracy_low']:.1%} to {best['accuracy_high']:.1%})"
    if ranked[1:] and (lead := gain(scores[ranked[1]], scores[ranked[0]])):
        return f"{_called(ranked[0])} leads with {score}. It {ranking(lead)} {_called(ranked[1])}, which comes next"
    return f"{_called(ranked[0])} scores {score}"


def _probe_finding(evaluation: Evaluation) -> str | None:
    margins = [e["bits_beyond_blind"] for e in evaluation.probes if e["bits_beyond_blind"] and not e["control"]]
    if not margins:
        return None
    return (
        f"{_called(evaluation.name)} recovers clearly more bits than a blind guess on "
        f"{sum(margin['low'] > 0 for margin in margins)} of the {len(margins)} probe tasks and lengths that it ran"
    )


def _against(found: Metrics, split: str) -> str:
    return (
        f"{found['student']['accuracy']:.1%} against {found['base']['accuracy']:.1%} on {_ran(found['student']):,} "
        f"{split} problems of the trained tasks, a change of {_change(found['gain'])}"
    )


def _beyond_training(outcome: Outcome, metrics: Metrics) -> list[str]:
    """Every such size is named, since the best of them alone would flatter."""
    notes = []
    for task, sizes in metrics.get("sizes", {}).items():
        scores = [
            f"{entry['student']['accuracy']:.1%} at {size}"
            for size, entry in sizes.items()
            if entry["beyond_training"] and "accuracy" in entry["student"]
        ]
        if scores:
            trained = f"{span(outcome.sizes[task].trained)} {outcome.sizes[task].counts}"
            notes.append(f"Trained on {task} with {trained}, the student scores {', '.join(scores)}.")
    return notes


def conclusion(outcome: Outcome, metrics: Metrics) -> str:
    split, baseline = outcome.params["evaluate"]["split"], outcome.references[0]
    if not outcome.student:
        found = _benchmark_finding(outcome, metrics) or _probe_finding(baseline)
        return f"Nothing was trained: {found}." if found else "Nothing was trained, and there is no overall score."
    if "gain" not in metrics:
        if findings := [found for model in (outcome.student, baseline) if (found := _probe_finding(model))]:
            return f"After training, {'; '.join(findings)}."
        if outcome.sizes and not metrics["tasks"]:
            return (
                " ".join(_beyond_training(outcome, metrics)) or "There is no overall gain: each size is scored apart."
            )
        cause = "was run by both models" if metrics["tasks"] else "comes from a trained task and level"
        return f"No {split} problem {cause}, so there is no overall gain to give."
    return f"The student {ranking(metrics['gain'])} {_called(baseline.name)}: {_against(metrics, split)}."


def _beside_examples(outcome: Outcome, metrics: Metrics) -> list[str]:
    if not (outcome.with_examples and "gain" in (found := metrics["with_examples"])):
        return []
    settings, result = outcome.with_examples.settings, finding(found["gain"])
    shots = f"{settings['shots']} worked example{'s' * (settings['shots'] > 1)}"
    votes = f"{settings['votes']} votes" if settings["temperature"] and settings["votes"] > 1 else "one sample"
    lead = {"better": "beat", "worse": "did worse than", "unclear": "did not clearly beat"}[result]
    return [
        f"Training {lead} prompting the base with {shots} ({votes} a problem): "
        f"{_against(found, outcome.params['evaluate']['split'])}."
    ]


def _inheritance(outcome: Outcome) -> list[str]:
    if not outcome.lineage:
        return []
    parent = outcome.lineage[-1]["adapter"]
    notes = [f"The student was continued from {parent}, so its scores include that earlier training."]
    if unknown := [earlier["adapter"] for earlier in outcome.lineage if earlier["tasks"] is None]:
        notes.append(f"Nothing records what {unknown[0]} was trained on, so a gain elsewhere may not be transfer.")
    return notes


def _choice(outcome: Outcome) -> list[str]:
    if not (step := kept_step(outcome.steps)):
        return []
    who = "Traces left the student at" if outcome.rl_steps else "The student is"
    note = f"{who} step {step:,} of {len(outcome.steps):,}, which did best on the validation problems."
    if outcome.params["evaluate"]["split"] == "validation":
        note += " It is scored on those same problems, which flatters it."
    return [note]


def _own_samples(outcome: Outcome, metrics: Metrics) -> list[str]:
    if not outcome.rl_steps:
        return []
    source = "rewards" if outcome.params["rl"]["objective"] == "grpo" else "on-policy distillation"
    notes = [] if outcome.steps else [f"No traces were trained on: this run's training was all by {source}."]
    if all("gain" in metrics.get(part, {}) for part in GAINS):
        traces, rl = (_change(metrics[part]["gain"]) for part in GAINS)
        notes.append(f"Traces account for {traces}, and {source} for {rl}.")
    return notes + [step["stopped"] for step in outcome.rl_steps[-1:] if "stopped" in step]


def cautions(outcome: Outcome, metrics: Metrics) -> list[str]:
    """What a reader of the conclusion alone would miss."""
    if not outcome.student:
        return []
    found = [(name, scope, entry) for name, scope, entry in groups(metrics) if "shortcuts" in entry and "gain" in entry]
    named = {
        "The student is clearly worse on": [name for name, _, entry in found if finding(entry["gain"]) == "worse"],
        "The student does not clearly beat a shortcut on": [
            name
            for name, scope, entry in found
            if scope == "tasks" and entry["student"]["accuracy_low"] <= max(entry["shortcuts"].values())
        ],
        "No clear gain carries over to the untrained": [
            name for name, scope, entry in found if scope != "tasks" and finding(entry["gain"]) != "better"
        ],
    }
    notes = (
        _own_samples(outcome, metrics) + _beside_examples(outcome, metrics) + _inheritance(outcome) + _choice(outcome)
    )
    notes += [f"{words} {', '.join(names)}." for words, names in named.items() if names]
    if "gain" not in metrics:
        return notes
    notes += _beyond_training(outcome, metrics)
    if left_out := metrics["student"]["not_run"]:
        notes.append(
            f"The conclusion leaves out {left_out:,} of the {metrics['student']['problems']:,} problems, which a model "
            "did not run: the prompt was past its context, or its endpoint refused it or gives no likelihoods."
        )
    if metrics["gain"]["mean"] > 0 and (silent := metrics["base"].get("no_answer", 0)) >= _OFTEN:
        notes.append(
            f"{silent:.0%} of {_called(outcome.references[0].name)}'s samples give no answer that can be read, "
            "so part of the gain may be in form alone."
        )
    return notes
