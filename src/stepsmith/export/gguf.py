"""An exported model as a GGUF file, by llama.cpp's own converter, with a Modelfile for Ollama."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.export.prompting import ollama_template
from stepsmith.models.rendering import Renderer

_SCRIPT = "convert_hf_to_gguf.py"
_ROOM_TO_ASK = 2048


def find_converter(source: Path | None) -> Path:
    """The script in llama.cpp's source, or else on PATH. Neither Debian's build nor conda-forge's has it."""
    script = source / _SCRIPT if source else shutil.which(_SCRIPT)
    if not (script and Path(script).is_file()):
        raise UserError(
            f"--gguf needs llama.cpp's {_SCRIPT}, which is not {f'in {source}' if source else 'on PATH'}. "
            "Fetch it with `git clone --depth 1 https://github.com/ggml-org/llama.cpp`, "
            "and add `--llama-cpp llama.cpp`; nothing needs building"
        )
    return Path(script)


def write_gguf(converter: Path, model: Path, folder: Path) -> None:
    """The weights keep their precision, so that the scores still describe them."""
    import torch
    from transformers import AutoConfig

    precision = "bf16" if AutoConfig.from_pretrained(model).dtype == torch.bfloat16 else "f32"
    folder.mkdir()
    command: list[str | Path] = [
        sys.executable,
        converter,
        model,
        "--outfile",
        folder / "model.gguf",
        "--outtype",
        precision,
    ]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | {"TQDM_DISABLE": "1"}
    )
    if done.returncode:
        raise UserError("llama.cpp's converter failed:\n" + "\n".join(done.stderr.splitlines()[-5:]))


def write_modelfile(student: EvaluatedModel, renderer: Renderer, ends: list[int], context: int, folder: Path) -> None:
    """Ollama's own defaults would sample otherwise than the evaluation did, and cut long reasoning off."""
    parameters = {
        "temperature": student.temperature,
        "top_p": student.top_p,
        "top_k": 0,
        "repeat_penalty": 1,
        "num_predict": student.max_tokens,
        "num_ctx": min(context, student.max_tokens + _ROOM_TO_ASK),
    }
    lines = [
        "FROM ./model.gguf",
        f'TEMPLATE """{ollama_template(renderer, student.instruction, student.system)}"""',
        *(f"PARAMETER {name} {value}" for name, value in parameters.items()),
        *(f'PARAMETER stop "{renderer.decode([token])}"' for token in ends),
    ]
    (folder / "Modelfile").write_text("\n".join(lines) + "\n", encoding="utf-8")
