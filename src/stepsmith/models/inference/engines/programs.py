"""How each engine is started, and how it is asked to continue a prompt's ids."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.models.inference.local.drawing import Job

HOST = "127.0.0.1"
# With more, llama.cpp is no faster on a CPU.
_LLAMA_SLOTS = 32


@dataclass(frozen=True, slots=True)
class Plan:
    """What a server is started for."""

    weights: Path
    bf16: bool
    trust_remote_code: bool
    samples: int
    """The most that are drawn at once."""
    room: int
    """Tokens that each may have, with its prompt."""


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    variable: str
    """The environment variable that names it, where it is not on PATH."""
    install: str
    key_variable: str
    environment: dict[str, str]
    arguments: Callable[[Plan], list[str]]
    route: str
    options: Callable[[Job], dict[str, Any]]
    """A request's fields, beyond those that all engines share."""
    tokens: Callable[[Any], list[int]]
    slots: int | None = None
    """The most samples at once, if it divides its memory among them as it starts."""
    reads_gguf: bool = False

    def find(self) -> Path:
        named = os.environ.get(self.variable)
        if not (found := shutil.which(named or self.name)):
            where = f"at {named}, which {self.variable} names" if named else "on PATH"
            raise UserError(
                f"there is no {self.name} {where}. Install it in an environment of its own, as by `{self.install}`, "
                f"and set {self.variable} to the program's path"
            )
        return Path(found).absolute()


def _vllm_arguments(plan: Plan) -> list[str]:
    return [
        *("serve", str(plan.weights), "--dtype", "bfloat16" if plan.bf16 else "float32"),
        *("--max-num-seqs", str(plan.samples)),
        # Otherwise the model's own top-k, penalties and token limit would apply.
        *("--generation-config", "vllm"),
        *["--trust-remote-code"] * plan.trust_remote_code,
    ]


def _llama_arguments(plan: Plan) -> list[str]:
    return [
        *("--model", str(plan.weights), "--parallel", str(plan.samples), "--ctx-size", str(plan.samples * plan.room)),
        *("--cache-ram", "0", "--offline", "--no-webui", "--no-slots"),
    ]


PROGRAMS = {
    "vllm": Program(
        name="vllm",
        variable="STEPSMITH_VLLM",
        install="uv tool install vllm",
        key_variable="VLLM_API_KEY",
        # Its workers would otherwise meet at the machine's outer address.
        environment={"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": HOST},
        arguments=_vllm_arguments,
        route="/v1/completions",
        options=lambda job: {
            "max_tokens": job.max_tokens,
            "stop_token_ids": sorted(job.end_ids),
            "return_token_ids": True,
        },
        tokens=lambda reply: reply["choices"][0]["token_ids"],
    ),
    "llama.cpp": Program(
        name="llama-server",
        variable="STEPSMITH_LLAMA_SERVER",
        install="micromamba create -n llama -c conda-forge llama.cpp",
        key_variable="LLAMA_API_KEY",
        environment={},
        arguments=_llama_arguments,
        route="/completion",
        # By default it would add top-k and min-p, and find the nucleus before it applies the temperature.
        options=lambda job: {"n_predict": job.max_tokens, "samplers": ["temperature", "top_p"], "return_tokens": True},
        tokens=lambda reply: reply["tokens"],
        slots=_LLAMA_SLOTS,
        reads_gguf=True,
    ),
}
