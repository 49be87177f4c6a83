"""Times OpenVINO GenAI on prompts' ids. It runs in that library's environment, and reads and prints JSON."""

import json
import sys
import time

import numpy as np
import openvino
import openvino_genai as genai


def main() -> None:
    job = json.load(sys.stdin)
    scheduler = genai.SchedulerConfig()
    scheduler.cache_size, scheduler.enable_prefix_caching = 4, True
    scheduler.max_num_seqs, scheduler.max_num_batched_tokens = job["samples_at_once"], job["tokens_at_once"]
    # Its keys and values would otherwise have eight bits.
    exact = dict.fromkeys(("INFERENCE_PRECISION_HINT", "KV_CACHE_PRECISION"), job["precision"])
    pipeline = genai.ContinuousBatchingPipeline(
        job["folder"], scheduler, "CPU", exact | {"INFERENCE_NUM_THREADS": job["threads"]}
    )

    def generate(prompts: list[list[int]], limit: int) -> list[list[int]]:
        together = job["samples"] if job["forked"] else 1
        asked = [prompt for prompt in prompts for _ in range(job["samples"] // together)]
        configs = [
            genai.GenerationConfig(
                do_sample=True,
                temperature=job["temperature"],
                max_new_tokens=limit,
                num_return_sequences=together,
                stop_token_ids=set(job["end_ids"]),
                rng_seed=seed,
            )
            for seed in range(len(asked))
        ]
        results = pipeline.generate([openvino.Tensor(np.array([ids], np.int64)) for ids in asked], configs)
        return [ids for result in results for ids in result.m_generation_ids]

    generate([list(range(100, 164))], 4)
    start = time.perf_counter()
    drawn = generate(job["prompts"], job["max_tokens"])
    print(json.dumps({"seconds": time.perf_counter() - start, "drawn": drawn}))


if __name__ == "__main__":
    main()
