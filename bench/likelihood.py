"""Scoring options by likelihood, beside lm-eval at its best batch size. Both times include tokenizing."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench import public_data
from bench._lm_eval import FILES, local_task, requests_of
from bench._timing import MODEL, timed
from stepsmith.errors import UserError
from stepsmith.evaluation.choices import option_likelihoods
from stepsmith.evaluation.evaluate import load_evaluation_set
from stepsmith.evaluation.harness import harness_model
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.settings import ModelSettings

ROWS = 120
BATCH_SIZES = (4, 8, 16, 32)


def run() -> dict[str, float]:
    settings = ModelSettings(model=MODEL)
    ours, peer = LocalModel(settings), harness_model(settings, 1)
    speed_ups = {}
    for name in FILES:
        with TemporaryDirectory() as scratch:
            problems = load_evaluation_set(str(local_task(name, public_data(), ROWS, Path(scratch)))).problems
            requests = requests_of(name, Path(scratch))
        option_likelihoods(ours, problems[:8])
        peer.loglikelihood(requests[:8], True)
        times = {}
        for size in BATCH_SIZES:
            peer.batch_size_per_gpu = size
            times[size], theirs = timed(peer.loglikelihood, requests, True)
        seconds, found = timed(option_likelihoods, ours, problems)
        values = [value for options in found for value in options]
        gap = sum(abs(a - b) for a, (b, _) in zip(values, theirs, strict=True)) / len(values)
        if gap > 1:
            raise UserError(f"{name}: log-likelihoods differ by {gap:.1f} on average, which is more than rounding")
        batches = ", ".join(f"{time:.1f} s at batch {size}" for size, time in times.items())
        print(f"{name}, {ROWS} rows, {ours.precision}: Stepsmith {seconds:.1f} s; lm-eval {batches}")
        print(f"  log-likelihoods differ by {gap:.3f} on average")
        speed_ups[name] = min(times.values()) / seconds
    return speed_ups
