"""Sampling on GSM8K, beside batched `generate` at its best batch size, with the same model and stop rule.

A useful token is one of a sample up to its end. Padding, and what a batch computes for finished rows, is not.
"""

from collections.abc import Sequence
from typing import Any

import torch

from bench import public_data
from bench._timing import MODEL, timed
from stepsmith.answers.grading import extract
from stepsmith.answers.stopping import answer_end
from stepsmith.answers.voting import vote
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.evaluation.voting import sample_responses
from stepsmith.importing.loading import load_file
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.loading import load_model
from stepsmith.models.rendering import conversation
from stepsmith.models.tokenizer import load_renderer
from stepsmith.records import Problem

SAMPLED = EvaluatedModel(model=MODEL, max_tokens=256, all_votes=True)
GREEDY = SAMPLED.model_copy(update={"temperature": 0})
VOTED = SAMPLED.model_copy(update={"all_votes": False})
SAMPLED_BATCHES, GREEDY_BATCHES = (32, 64, 128), (24, 48, 96)


class Peer:
    def __init__(self) -> None:
        self.renderer = load_renderer(SAMPLED)
        self.model = load_model(SAMPLED, dtype_for("auto", best_device())).to(best_device())
        tokenizer = self.renderer.tokenizer
        self.line_ends = {token for token in range(len(tokenizer)) if "\n" in tokenizer.decode([token])}

    def votes(self, problems: Sequence[Problem], settings: EvaluatedModel, batch_size: int) -> int:
        """Samples and votes on every problem, and returns the number of useful tokens."""
        prompts = self.renderer.prompt_ids([conversation(problem, settings.instruction) for problem in problems])
        # Sorted by length, so that batches need little padding.
        rows = [prompt for prompt in sorted(prompts, key=len) for _ in range(settings.samples)]
        torch.manual_seed(0)
        drawn = [
            ids for at in range(0, len(rows), batch_size) for ids in self._batch(rows[at : at + batch_size], settings)
        ]
        for at in range(0, len(drawn), settings.samples):
            vote([extract(self.renderer.text(ids), "number") for ids in drawn[at : at + settings.samples]], "number")
        return sum(map(len, drawn))

    def _batch(self, prompts: list[list[int]], settings: EvaluatedModel) -> list[list[int]]:
        batch = self.renderer.tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
        start = batch.input_ids.shape[1]
        ends: dict[int, int] = {}

        def finished(ids: torch.Tensor, scores: Any) -> torch.Tensor:
            for row, token in enumerate(ids[:, -1].tolist()):
                asks = row not in ends and token in self.line_ends
                if token == self.renderer.end_id or (
                    asks and answer_end(self.renderer.text(ids[row, start:]), "number")
                ):
                    ends.setdefault(row, ids.shape[1])
            return torch.tensor([row in ends for row in range(len(ids))], device=ids.device)

        sampling = {"do_sample": True, "temperature": settings.temperature, "top_k": 0} if settings.temperature else {}
        output = self.model.generate(
            **batch.to(self.model.device), max_new_tokens=settings.max_tokens, stopping_criteria=[finished], **sampling
        )
        return [ids[start : ends.get(row)] for row, ids in enumerate(output.tolist())]


def run() -> dict[str, float]:
    problems = load_file(public_data() / "gsm8k/test.jsonl")
    local, peer = LocalModel(SAMPLED), Peer()

    def ours(asked: Sequence[Problem], settings: EvaluatedModel) -> tuple[float, int, int]:
        seconds, responses = timed(sample_responses, "Stepsmith", settings, local, asked)
        tokens = sum(response.tokens for response in responses)
        print(f"  Stepsmith: {len(responses)} samples in {seconds:.1f} s, {tokens / seconds:,.0f} tokens a second")
        return seconds, tokens, len(responses)

    def theirs(asked: Sequence[Problem], settings: EvaluatedModel, sizes: Sequence[int]) -> tuple[float, float]:
        runs = [timed(peer.votes, asked, settings, size) for size in sizes]
        for size, (seconds, tokens) in zip(sizes, runs, strict=True):
            print(f"  generate at batch {size}: {seconds:.1f} s, {tokens / seconds:,.0f} tokens a second")
        return min(seconds for seconds, _ in runs), max(tokens / seconds for seconds, tokens in runs)

    warm_up = SAMPLED.model_copy(update={"max_tokens": 4})
    sample_responses("Warming up", warm_up, local, problems[-2:])
    peer.votes(problems[-2:], warm_up, 16)

    print(f"samples: 16 questions, 8 samples each, {local.precision}")
    peer_seconds, peer_rate = theirs(problems[:16], SAMPLED, SAMPLED_BATCHES)
    all_seconds, tokens, drawn = ours(problems[:16], SAMPLED)
    print("maj8: the same questions, leaving out samples that cannot change a vote")
    seconds, _, needed = ours(problems[:16], VOTED)
    print(f"  {peer_seconds / all_seconds:.2f}x with every sample; decided votes save {drawn - needed} of {drawn}")
    speed_ups = {"samples": tokens / all_seconds / peer_rate, "maj8": peer_seconds / seconds}

    print("greedy: 96 questions")
    _, peer_rate = theirs(problems[16:112], GREEDY, GREEDY_BATCHES)
    seconds, tokens, _ = ours(problems[16:112], GREEDY)
    return speed_ups | {"greedy": tokens / seconds / peer_rate}
