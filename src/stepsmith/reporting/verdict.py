"""What a run found, in a sentence, and what that sentence leaves out."""

from stepsmith.evaluation.results import Evaluation
from stepsmith.reporting.metrics import Metrics, groups
from stepsmith.reporting.outcome import Outcome

# The share of a baseline's samples without an answer from which that is worth a caution.
_OFTEN = 0.1


def _change(gain: Metrics) -> str:
    mean, low, high = (100 * gain[part] for part in ("mean", "low", "high"))
    return f"{mean:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def _called(name: str) -> str:
    return f"the {name}" if name in ("base", "student") else name


def _benchmark_finding(outcome: Outcome, metrics: Metrics) -> str | None:
    # The first entry is the total if there are several tasks, and it ranks the models.
    for entries in list(metrics.get("leaderboard", {}).values())[:1]:
        name, best = next(iter(entries.items()))
        if "accuracy" in best:
            problems = f"{best['problems'] - best['not_run']:,} {outcome.params['evaluate']['split']} problems"
            score = f"{best['accuracy']:.1%} on {problems}"
            if "gain" in best:
                baseline = _called(outcome.references[0].name)
                return f"{_called(name)} leads with {score}, {_change(best['gain'])} from {baseline}"
            interval = f"95% interval {best['accuracy_low']:.1%} to {best['accuracy_high']:.1%}"
            return f"{_called(name)} {'leads with' if len(entries) > 1 else 'scores'} {score} ({interval})"
    return None


def _probe_finding(evaluation: Evaluation) -> str | None:
    margins = [e["bits_beyond_blind"] for e in evaluation.probes if e["bits_beyond_blind"] and not e["control"]]
    if not margins:
        return None
    return (
        f"{_called(evaluation.name)} recovers clearly more bits than a blind guess on "
        f"{sum(margin['low'] > 0 for margin in margins)} of the {len(margins)} probe tasks and lengths that it ran"
    )


def verdict(outcome: Outcome, metrics: Metrics) -> str:
    split, baseline = outcome.params["evaluate"]["split"], outcome.references[0]
    if not outcome.student:
        finding = _benchmark_finding(outcome, metrics) or _probe_finding(baseline)
        return f"Nothing was trained: {finding}." if finding else "Nothing was trained, and there is no overall score."
    if "gain" not in metrics:
        if findings := [finding for model in (outcome.student, baseline) if (finding := _probe_finding(model))]:
            return f"After training, {'; '.join(findings)}."
        return f"No {split} problem comes from a trained task and level, so there is no overall gain to give."
    change = metrics["gain"]
    finding = (
        "is better than" if change["low"] > 0 else "is worse than" if change["high"] < 0 else "cannot be told from"
    )
    return (
        f"The student {finding} {_called(baseline.name)}: "
        f"{metrics['student']['accuracy']:.1%} against {metrics['base']['accuracy']:.1%} on "
        f"{metrics['student']['problems']:,} {split} problems of the trained tasks, a change of {_change(change)}."
    )


def cautions(outcome: Outcome, metrics: Metrics) -> list[str]:
    """What a reader of the verdict alone would miss."""
    if not outcome.student:
        return []
    found = [(name, scope, entry) for name, scope, entry in groups(metrics) if "shortcuts" in entry and "gain" in entry]
    named = {
        "The student is clearly worse on": [name for name, _, entry in found if entry["gain"]["high"] < 0],
        "The student does not clearly beat a shortcut on": [
            name
            for name, scope, entry in found
            if scope == "trained" and entry["student"]["accuracy_low"] <= max(entry["shortcuts"].values())
        ],
        "No clear gain carries over to the untrained": [
            name for name, scope, entry in found if scope != "trained" and entry["gain"]["low"] <= 0
        ],
    }
    notes = [f"{words} {', '.join(names)}." for words, names in named.items() if names]
    if "gain" in metrics and metrics["gain"]["mean"] > 0 and (silent := metrics["base"].get("no_answer", 0)) >= _OFTEN:
        notes.append(
            f"{silent:.0%} of {_called(outcome.references[0].name)}'s samples give no answer that can be read, "
            "so part of the gain may be in form alone."
        )
    return notes
