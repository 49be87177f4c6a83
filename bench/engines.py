"""Sampling beside OpenVINO GenAI and llama.cpp, each at its best setting, with the same prompts and precision.

`samples` draws 8 samples of 16 GSM8K questions from the untrained student. `votes` draws 8 of each test problem from
the student in the current folder. A sample ends only at its end token or its limit, and rates count its tokens.
"""

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from bench import public_data
from bench._timing import MODEL, timed
from stepsmith.distributed.cores import cores
from stepsmith.errors import UserError
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.evaluation.voting import possible_requests
from stepsmith.importing.loading import load_file
from stepsmith.models.gguf import find_converter
from stepsmith.models.hardware import dtype_for
from stepsmith.models.inference.engines.model import EngineModel
from stepsmith.models.inference.engines.programs import PROGRAMS
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Backlog
from stepsmith.models.loading import load_model, save_model
from stepsmith.models.rendering import conversation, end_ids
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import StudentInputs
from stepsmith.records import Problem
from stepsmith.workspace import Workspace

DTYPE = dtype_for("auto", torch.device("cpu"))
ROUNDS = int(os.environ.get("STEPSMITH_BENCH_ROUNDS", 2))
MOST_PROBLEMS = int(os.environ.get("STEPSMITH_BENCH_PROBLEMS", 10**9))
ALL_SAMPLES = {"votes": 8, "all_votes": True, "stop": False, "top_p": 1.0, "shots": 0}
# `forked` asks once for all of a prompt's samples, and otherwise they share it through the prefix cache.
OPENVINO_OPTIONS = [
    {"forked": forked, "samples_at_once": samples, "tokens_at_once": 512}
    for forked in (True, False)
    for samples in (64, 256)
]
LLAMA_OPTIONS = [{"batch_size": 16}, {"batch_size": 32}]

Rate = Callable[[], float]
"""Draws every sample, and gives the tokens a second."""


def openvino_programs() -> Path:
    if "STEPSMITH_BENCH_OPENVINO" not in os.environ:
        raise UserError("set STEPSMITH_BENCH_OPENVINO to an environment with openvino-genai and optimum-intel")
    return Path(os.environ["STEPSMITH_BENCH_OPENVINO"], "bin").absolute()


def in_openvino(program: str, *arguments: object, given: str = "") -> str:
    command = [str(part) for part in (openvino_programs() / program, *arguments)]
    environment = os.environ | {"OPENVINO_TELEMETRY_OPTOUT": "1", "HF_HUB_OFFLINE": "1", "PYTHONPATH": ""}
    done = subprocess.run(command, input=given, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise UserError(f"OpenVINO's {program} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def sampled(make: type[LocalModel], settings: EvaluatedModel, problems: Sequence[Problem]) -> float:
    """Ours, or llama.cpp's through our client. Each time has a new model, which remembers no prompt."""
    model = make(settings)

    def tokens(asked: Sequence[Problem], how: EvaluatedModel) -> int:
        return sum(done.tokens for _, done in model.sample(Backlog(possible_requests(asked, how, (), {}, 0)).pull))

    try:
        tokens(problems[-1:], settings.model_copy(update={"max_tokens": 4, "system": "This warms up."}))
        seconds, count = timed(tokens, problems, settings)
    finally:
        model.unload()
    return count / seconds


def openvino(settings: EvaluatedModel, problems: Sequence[Problem], scratch: Path) -> Iterator[tuple[str, Rate]]:
    model, renderer = load_model(settings, DTYPE), load_renderer(settings)
    save_model(model, renderer, scratch / "whole")
    export = ("export", "openvino", "--task", "text-generation-with-past", "--model", scratch / "whole")
    in_openvino("optimum-cli", *export, scratch / "openvino")
    job = {
        "folder": str(scratch / "openvino"),
        "precision": "bf16" if torch.bfloat16 == DTYPE else "f32",
        "threads": cores(),
        "prompts": renderer.prompt_ids([conversation(p, settings.instruction, settings.system) for p in problems]),
        "end_ids": sorted(end_ids(model.generation_config, renderer)),
    } | {name: getattr(settings, name) for name in ("samples", "temperature", "max_tokens")}

    def rate(options: dict[str, int]) -> float:
        printed = in_openvino("python", "-P", Path(__file__).with_name("_openvino.py"), given=json.dumps(job | options))
        found = json.loads(printed.splitlines()[-1])
        if len({tuple(ids) for ids in found["drawn"]}) <= len(problems):
            raise UserError("OpenVINO's samples of a prompt are all the same, so it did not sample")
        return float(sum(map(len, found["drawn"])) / found["seconds"])

    return ((f"OpenVINO GenAI {options}", partial(rate, options)) for options in OPENVINO_OPTIONS)


def llama(settings: EvaluatedModel, problems: Sequence[Problem]) -> Iterator[tuple[str, Rate]]:
    for options in LLAMA_OPTIONS:
        served = settings.model_copy(
            update=options | {"engine": "llama.cpp", "engine_args": ("--threads", str(cores()))}
        )
        yield f"llama.cpp {options}", partial(sampled, EngineModel, served, problems)


def speed_up(case: str, settings: EvaluatedModel, problems: Sequence[Problem]) -> float:
    """Every peer's setting is timed once. The fastest is then timed in turn with ours."""

    def shown(name: str, rate: Rate) -> float:
        print(f"{case}, {len(problems)} problems, {name}: {(found := rate()):,.0f} tokens a second", flush=True)
        return found

    with TemporaryDirectory() as scratch:
        peers = [*openvino(settings, problems, Path(scratch)), *llama(settings, problems)]
        best, ours = max(peers, key=lambda peer: shown(*peer)), partial(sampled, LocalModel, settings, problems)
        own, peer = zip(*((shown("Stepsmith", ours), shown(*best)) for _ in range(ROUNDS)), strict=True)
    return sum(own) / sum(peer)


def cases() -> Iterator[tuple[str, EvaluatedModel, Sequence[Problem]]]:
    questions = load_file(public_data() / "gsm8k/test.jsonl")[:16]
    yield "samples", EvaluatedModel(model=MODEL, max_tokens=128, **ALL_SAMPLES), questions
    if not any((workspace := Workspace()).student.glob("*.json")):
        print("`votes` is left out, since this folder has no student. `make run` trains one.")
        return
    inputs = StudentInputs.read(workspace)
    student = Fit.read(workspace).scored("student", inputs.models["student"], inputs.follows)
    problems = read_evaluation_set(workspace, inputs).problems
    yield "votes", student.model_copy(update=ALL_SAMPLES), problems[:: -(-len(problems) // MOST_PROBLEMS)]


def run() -> dict[str, float]:
    openvino_programs(), PROGRAMS["llama.cpp"].find(), find_converter()  # Before anything is timed.
    return {case: speed_up(case, settings, problems) for case, settings, problems in cases()}
