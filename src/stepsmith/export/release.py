"""A student as a whole model, and its traces as a dataset, each with a card, ready to upload to the hub."""

import shutil
from pathlib import Path
from typing import Any

import torch
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from tabulate import tabulate

from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.export.modelfile import write_modelfile
from stepsmith.export.prompting import exported_template
from stepsmith.models.architecture import context_length
from stepsmith.models.gguf import convert
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.loading import load_model, save_model
from stepsmith.models.rendering import end_ids
from stepsmith.models.sources import record_origin
from stepsmith.models.tokenizer import load_renderer
from stepsmith.reporting import method
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.outcome import Metrics, Outcome
from stepsmith.reporting.summary import before_and_after
from stepsmith.tables import write_table
from stepsmith.training.lineage import TRAINING_FILE
from stepsmith.training.rl.history import levels_practised


def _sources(outcome: Outcome) -> list[dict[str, Any]]:
    counts = outcome.kept.group_by(["task", "teacher"], use_threads=False).aggregate([([], "count_all")])
    teachers = {name: t.get("model", t["backend"]) for name, t in outcome.params["teachers"].items()}
    return [
        {"task": task, "teacher": teachers.get(teacher, teacher), "traces": count}
        for task, teacher, count in zip(*counts.to_pydict().values(), strict=True)
    ]


def _write_card(folder: Path, template: str, outcome: Outcome, **facts: Any) -> None:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined)
    environment.filters["table"] = lambda rows: tabulate(rows, "keys", "github", disable_numparse=True)
    card = environment.get_template(template).render(params=outcome.params, sources=_sources(outcome), **facts)
    (folder / "README.md").write_text(card + "\n", encoding="utf-8")


def export_model(
    student: EvaluatedModel, outcome: Outcome, metrics: Metrics, folder: Path, converter: Path | None
) -> None:
    """Into `folder`/model and, with llama.cpp's `converter`, `folder`/gguf.

    The weights are merged as they were for evaluation, so the card's scores are this model's.
    """
    folder, gguf = folder / "model", folder / "gguf"
    model, renderer = load_model(student, dtype_for(student.precision, best_device())), load_renderer(student)
    ends = model.generation_config.eos_token_id = end_ids(model.generation_config, renderer)
    renderer.tokenizer.chat_template = exported_template(renderer, student.instruction, student.system)
    save_model(model, renderer, folder)
    record_origin(student, folder, student.max_tokens)
    if (record := Path(student.model, TRAINING_FILE)).is_file():
        shutil.copy(record, folder)
    if converter:
        gguf.mkdir()
        # The weights keep their precision, so that the scores still describe them.
        convert(converter, folder, gguf / "model.gguf", model.dtype == torch.bfloat16)
        write_modelfile(student, renderer, ends, context_length(model.config), gguf)
    base = outcome.params["student"]["model"]
    _write_card(
        folder,
        "model_card.md",
        outcome,
        base=Path(base).name,
        on_hub=None if Path(base).exists() else base,
        student=student,
        unverified=outcome.unverified,
        training=method.training_note(outcome),
        practised=", ".join(f"{task} level {level}" for task, level in sorted(levels_practised(outcome.rl_steps))),
        sampling=method.sampling_note(outcome),
        lineage=method.lineage_rows(outcome),
        cautions=cautions(outcome, metrics),
        conclusion=conclusion(outcome, metrics),
        scores=before_and_after(outcome, metrics),
    )


def export_traces(outcome: Outcome, folder: Path) -> None:
    kept = outcome.kept
    write_table(folder / "train.parquet", kept)
    _write_card(
        folder,
        "dataset_card.md",
        outcome,
        kept=kept.num_rows,
        rejected=outcome.rejected.num_rows,
        unverified=outcome.unverified,
    )
