"""A registered student as MLflow's `pyfunc`. Every version's MLmodel file names this module, so it must not move."""

from typing import Any

import pandas as pd

from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Backlog, Request
from stepsmith.models.rendering import conversation
from stepsmith.models.sources import trained_format
from stepsmith.records import Problem
from stepsmith.settings import checked


class Student:
    """Answers bare questions, which it puts into the prompt that it was trained with."""

    def __init__(self, settings: EvaluatedModel) -> None:
        self._settings, self._model = settings, LocalModel(settings)

    def predict(self, questions: pd.DataFrame, params: dict[str, Any]) -> list[str]:
        """MLflow has checked both against the signature, and filled in the defaults."""
        decoding = {
            "temperature": params["temperature"],
            "max_tokens": params["max_tokens"] or self._settings.max_tokens,
        }
        settings = checked(EvaluatedModel, self._settings.model_dump() | decoding, "params")
        requests = []
        for number, question in enumerate(questions.iloc[:, 0]):
            problem = Problem(str(number), "asked", "test", 1, question.strip(), "", "text", "")
            messages = conversation(problem, settings.instruction, settings.system)
            requests.append(Request(problem.id, messages, 0, params["seed"], settings.temperature, settings.max_tokens))
        answers = {request.problem_id: done for request, done in self._model.sample(Backlog(requests).pull)}
        for name, done in answers.items():
            if done.finish_reason == "context":
                raise ValueError(f"question {name} has {done.prompt_tokens:,} tokens, more than the student reads")
        return [answers[request.problem_id].text for request in requests]


def _load_pyfunc(folder: str, model_config: dict[str, Any]) -> Student:
    return Student(checked(EvaluatedModel, {"model": folder, **trained_format(folder), **model_config}, "model_config"))
