"""The Modelfile with which Ollama runs an exported GGUF file."""

from pathlib import Path

from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.export.prompting import ollama_template
from stepsmith.models.rendering import Renderer

_ROOM_TO_ASK = 2048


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
