"""Which columns hold the traces, and the reasoning that goes before each."""

import re

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.importing.columns import (
    AUTHORED,
    REMARKS,
    RESPONSES,
    RESPONSES_IF_PROSE,
    SOLUTIONS,
    USUAL_NAMES,
    is_about_the_row,
    locate,
    name_key,
)
from stepsmith.importing.roles import Purpose, Roles

_REPLY_WORDS = 10
_MODEL = re.compile(r"model|generated|teacher|assistant|llm|r1|gpt|deepseek|qwen|qwq|gemini|claude|llama")
_NOT_TO_LEARN = re.compile(r"wrong|incorrect|rejected|negative|bad|judge|critic|grade|expected|groundtruth|gold|ref")
_FIELDS_OF_A_SAMPLE = ("response", "solution")


def find_traces(roles: Roles, purpose: Purpose) -> None:
    """`trace` and `reasoning` get as many names each, with "" for a reply that has no reasoning beside it."""
    thoughts = [name for name in roles.free(USUAL_NAMES["reasoning"]) if roles.is_prose(name, 2)][:1]
    solutions = [name for name in roles.free(SOLUTIONS) if roles.sample(name)][:1]
    if "trace" not in roles.names:
        own = ("text", "content") if thoughts or roles["reasoning"] or roles.is_ours else ()
        responses = [*roles.free((*RESPONSES, *own)), *filter(roles.is_prose, roles.free(RESPONSES_IF_PROSE))][:1]
        # A bare `output` or `prediction` beside a whole trace is nothing to learn from, but it can be graded.
        worked = any(map(roles.is_prose, solutions))
        replied = any(any(roles.responses(name)) for name in roles["messages"])
        bare = responses and not roles.is_prose(responses[0]) and (worked or replied or _authored(roles, worked))
        if responses and roles.sample(responses[0]) and (purpose != "problems" or not bare):
            roles.assign("trace", responses)
        elif authored := _authored(roles, worked):
            roles.assign("trace", list(authored))
            roles.assign("reasoning", list(authored.values()))
        elif not replied:
            lone = list(roles["reasoning"]) or thoughts
            if lone and not worked:
                roles.assign("reasoning", lone)
                # An `answer` of whole sentences is the reply that follows the reasoning.
                replies = [] if roles["choices"] else roles.free(("answer",))
                roles.assign("trace", [name for name in replies if roles.is_prose(name, _REPLY_WORDS)])
            else:
                roles.assign("trace", solutions or roles.free((*REMARKS, "reasoning", "cot"))[:1] or responses)
    if len(roles["trace"]) == 1:
        roles.assign("reasoning", [name for name in thoughts if name not in roles["trace"]])
        others = [name for name, (author, _) in _by_author(roles, thought=True).items() if _MODEL.search(author)]
        if len(others) == 1 and not _by_author(roles, thought=False):
            roles.assign("reasoning", others)
    if roles["reasoning"] and len(roles["reasoning"]) != max(1, len(roles["trace"])):
        raise UserError(f"{roles.path}: name as many columns of `reasoning` as of `trace`, in the same order")
    roles.solution = next((name for name in solutions if name not in roles["trace"]), None)


def _by_author(roles: Roles, *, thought: bool) -> dict[str, tuple[str, str]]:
    """The columns of reasoning, or of replies, whose names have an author or a number, with those."""
    named = ((name, AUTHORED.fullmatch(name_key(name))) for name in roles.unused())
    return {
        name: (parts["author"], parts["number"])
        for name, parts in named
        if parts and (parts["author"] or parts["number"]) and not _NOT_TO_LEARN.search(parts["author"])
        if bool(parts["thought"]) == thought and (not thought or roles.is_prose(name))
    }


def _authored(roles: Roles, has_solution: bool) -> dict[str, str]:
    """Columns such as `r1_solution_2` or `deepseek_attempt`, each with its column of reasoning or ""."""
    replies = _by_author(roles, thought=False)
    thoughts = {key: name for name, key in _by_author(roles, thought=True).items()}
    inside = (
        locate(roles.table, f"{name}.{own}", roles.path) for name in _objects(roles) for own in _FIELDS_OF_A_SAMPLE
    )
    return dict.fromkeys(filter(None, inside) if not (replies or has_solution) else (), "") | {
        name: thoughts.get(key, "")
        for name, key in replies.items()
        if key in thoughts or (roles.is_prose(name) and (key[1] or _MODEL.search(key[0]) or not has_solution))
    }


def _objects(roles: Roles) -> list[str]:
    return [
        name for name in roles.unused() if pa.types.is_struct(roles.table[name].type) and not is_about_the_row(name)
    ]
