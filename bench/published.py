"""Zero-shot HellaSwag and ARC-Challenge scores on whole files, beside lm-eval's on the same rows."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench import public_data
from bench._lm_eval import FILES, local_task
from bench._timing import MODEL, timed
from stepsmith.evaluation.evaluate import evaluate, load_evaluation_set
from stepsmith.evaluation.harness import run_tasks
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.evaluation.statistics import proportion
from stepsmith.models.inference.serving import Services

_ALL_ROWS = 10**6
_PEER_BATCH = 16


def _score(marks: list[bool]) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(*proportion(sum(marks), len(marks)))


def run() -> dict[str, float]:
    model, speed_ups = EvaluatedModel(model=MODEL), {}
    for name in FILES:
        with TemporaryDirectory() as scratch:
            folder, task = Path(scratch), f"local_{name}"
            evaluation_set = load_evaluation_set(
                str(local_task(name, public_data(), _ALL_ROWS, folder)), score_by=["likelihood"]
            )
            services = Services(folder / "responses.sqlite", folder / "spend.sqlite", {}, "")
            seconds, ours = timed(evaluate, "Stepsmith", model, evaluation_set, services, folder / "ours")
            peer_seconds, theirs = timed(run_tasks, model, [task], folder, _PEER_BATCH)
        print(f"{name}, {len(ours.scores):,} rows: Stepsmith {seconds:.0f} s; lm-eval {peer_seconds:.0f} s")
        for metric in ("acc", "acc_norm"):
            mine = [bool(score[metric]) for score in ours.scores]
            peer = [bool(sample[metric]) for sample in theirs["samples"][task]]
            differing = sum(a != b for a, b in zip(mine, peer, strict=True))
            print(f"  {metric}: Stepsmith {_score(mine)}; lm-eval {_score(peer)}; {differing} rows differ")
        speed_ups[name] = peer_seconds / seconds
    return speed_ups
