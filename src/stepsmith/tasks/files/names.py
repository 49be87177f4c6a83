"""The usual names of columns, best first."""

import re

from stepsmith.tasks.files.settings import Role

USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "question": ("question", "problem", "question_text", "prompt", "query", "instruction", "input", "q"),
    "context": ("context", "passage", "input"),
    "answer": (
        *("gold", "gold_answer", "final_answer", "correct_answer", "expected_answer", "ground_truth"),
        *("answer_key", "answer", "target", "label", "expected", "correct_option", "result"),
    ),
    "choices": ("choices", "options", "endings", "answer_choices"),
    "trace": (
        *("trace", "traces", "response", "responses", "solution", "solutions", "references", "completion"),
        *("output", "generation", "generations", "reasoning", "rationale", "explanation", "cot"),
        "chain_of_thought",
    ),
    "messages": ("messages", "conversations", "conversation"),
    "split": ("split",),
    "kind": ("kind",),
}


def name_key(name: str) -> str:
    """What `Final Answer`, `final_answer` and `finalAnswer` have in common."""
    return re.sub(r"[\W_]+", "", name.casefold())
