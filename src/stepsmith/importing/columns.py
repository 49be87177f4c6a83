"""Finding a table's columns by their usual names, and reading their cells."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.importing.settings import Role

# What a model wrote outranks a chat's reply, which outranks a person's solution.
RESPONSES = (
    *("trace", "traces", "response", "responses", "generation", "generations", "completion", "completions"),
    *("output", "outputs", "generated_text", "model_answer", "prediction", "predictions", "resps"),
)
# These may as well be a counter or a flag.
RESPONSES_IF_PROSE = ("attempt", "chosen")
SOLUTIONS = ("solution", "solutions", "references")
REMARKS = ("rationale", "explanation", "cot_content")
# Columns of these names may as well hold a label or a number, so they count only if they hold prose.
PASSAGES = (
    *("body", "article", "story", "paragraph", "document", "background", "scenario", "premise", "premises"),
    *("facts", "pre_text", "table", "post_text", "schema", "sql_context"),
)
USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "question": (
        *("question", "problem", "question_text", "prompt", "query", "instruction", "input", "q"),
        *("question_stem", "problem_statement", "problem_text", "sql_prompt", "doc.question", "doc.problem"),
    ),
    "context": ("context", "passage", "input"),
    "system": ("system", "system_prompt", "system_message"),
    "history": ("history",),
    "messages": ("messages", "conversations", "conversation"),
    "choices": ("choices", "options", "endings", "answer_choices"),
    "answer": (
        *("gold", "gold_answer", "final_answer", "correct_answer", "expected_answer", "ground_truth"),
        *("answer_key", "answer", "target", "label", "expected", "correct_option", "result"),
        *("reward_model.ground_truth", "reference_answer", "ground_truth_answer", "true_answer", "right_answer"),
        *("gt_answer", "gt", "answer_letter", "answer_index", "answer_idx", "cop", "correct"),
    ),
    "reasoning": (
        *("reasoning_content", "reasoning", "thinking", "think", "thought", "thoughts", "reasoning_trace"),
        *("cot", "chain_of_thought", "complex_cot", "long_cot", "thinking_trajectory", "thinking_trajectories"),
    ),
    "split": ("split",),
    "kind": ("kind",),
}
# `r1_solution_2` and `deepseek_thinking_trajectory`, as keys.
AUTHORED = re.compile(
    r"(?P<author>.*?)(?:(?P<thought>thinkingtrajectory|trajectory|reasoningcontent|reasoning|thinking|thought|cot)"
    r"|solution|response|generation|completion|output|attempt|trace)s?(?P<number>\d*)"
)
_ABOUT_THE_ROW = re.compile(
    r"(?:id|url|source|licen[cs]e|notes?|comments?|detail|reason|meta(?:data)?|info|extracted)$"
)
NO_HEADER_HINT = "If the file's first row is data, pass --no-header or set `header: false`"


@lru_cache(4096)
def name_key(name: str) -> str:
    """What `Final Answer`, `final_answer` and `finalAnswer` have in common."""
    return re.sub(r"[\W_]+", "", name.casefold())


HEADER_NAMES = {name_key(name) for names in (*USUAL_NAMES.values(), RESPONSES, SOLUTIONS, REMARKS) for name in names}


def is_about_the_row(name: str) -> bool:
    return _ABOUT_THE_ROW.search(name_key(name)) is not None


def find_column(table: pa.Table, names: Iterable[str], path: Path) -> str | None:
    """The column with the first of `names` that the table has, whatever its case, spaces or underscores."""
    for name in names:
        matches = [column for column in table.column_names if column == name] or [
            column for column in table.column_names if name_key(column) == name_key(name)
        ]
        if len(matches) > 1:
            raise UserError(f"{path}: the columns {' and '.join(map(repr, matches))} could both be '{name}'")
        if matches:
            return matches[0]
    return None


def locate(table: pa.Table, name: str, path: Path) -> str | None:
    """The column, or the dotted path into one, that `name` stands for. `3` is the third of unnamed columns."""
    if found := find_column(table, [name, f"column_{name}"], path):
        return found
    head, _, rest = name.partition(".")
    if rest and (found := find_column(table, [head], path)):
        inside = f"{found}.{rest}"
        return inside if any(cell is not None for cell in cells(table, inside)) else None
    return None


def require_column(table: pa.Table, name: str, path: Path) -> str:
    found = locate(table, name, path)
    if found is None:
        raise UserError(f"{path}: no column '{name}'; its columns are {', '.join(table.column_names):.500}")
    return found


def cells(table: pa.Table, name: str) -> list[Any]:
    """The values of a column that was found, or at a dotted path."""
    column, *steps = [name] if name in table.column_names else name.split(".")
    values = table[column]
    if pa.types.is_float32(values.type):
        # Widening would turn 0.1 into 0.10000000149.
        values = values.cast(pa.string()).cast(pa.float64())
    found = values.to_pylist()
    for step in steps:
        found = [_within(nested(cell), step) for cell in found]
    return found


def _within(cell: Any, step: str) -> Any:
    if isinstance(cell, list):
        return dict(enumerate(cell)).get(int(step)) if step.isdecimal() else [_within(item, step) for item in cell]
    return cell.get(step) if isinstance(cell, dict) else None


def is_blank(cell: Any) -> bool:
    """pandas writes NaN for an empty cell."""
    return not cell.strip() if isinstance(cell, str) else cell is None or cell != cell or cell == []


def as_text(value: Any) -> str | None:
    """A cell as text: a number as one would write it, a list or an object as JSON, and None for no value."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f").removesuffix(".0")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def text_column(table: pa.Table, name: str, path: Path) -> list[str | None]:
    return list(map(as_text, cells(table, require_column(table, name, path))))


def nested(cell: Any) -> Any:
    """The list or object that a text cell spells in JSON or as Python prints it; any other cell as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for parse in (partial(json.loads, strict=False), ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):  # Python warns of LaTeX's backslashes.
                    return parse(cell.strip())
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                continue
    return cell
