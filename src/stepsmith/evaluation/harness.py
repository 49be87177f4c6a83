"""Any lm-eval task, on a model or adapter that Stepsmith loads. This needs the `lm-eval` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stepsmith.errors import UserError
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.loading import load_model
from stepsmith.models.settings import ModelSettings
from stepsmith.models.tokenizer import load_renderer

try:
    import lm_eval
    from lm_eval.models.huggingface import HFLM
    from lm_eval.tasks import TaskManager
except ModuleNotFoundError as error:
    raise UserError("lm-eval is not installed; install Stepsmith with its `lm-eval` extra") from error


def harness_model(settings: ModelSettings, batch_size: int) -> HFLM:
    device = best_device()
    model = load_model(settings, dtype_for(settings.precision, device)).to(device)
    return HFLM(model, tokenizer=load_renderer(settings).tokenizer, batch_size=batch_size)


def run_tasks(
    settings: ModelSettings, tasks: Sequence[str], include: Path | None, batch_size: int, **options: Any
) -> dict[str, Any]:
    """lm-eval's results. `include` is a folder of further task files, and `options` go to `simple_evaluate`."""
    manager = TaskManager(include_path=include)
    if unknown := [task for task in tasks if task not in manager.all_tasks]:
        raise UserError(f"lm-eval has no task called {', '.join(unknown)}")
    return lm_eval.simple_evaluate(
        harness_model(settings, batch_size), tasks=list(tasks), task_manager=manager, **options
    )
