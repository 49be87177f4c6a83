"""A student's prompt, written for the programs that will run it: they get bare questions, and no Stepsmith."""

import json
import re
from typing import Any

from stepsmith.models.rendering import EXPORT_MARK, Renderer, instructed
from stepsmith.records import Message

_QUESTION = "\ufdd1"
# Only what Jinja and llama.cpp's own engine both have. A client that already sends the instruction is left alone.
_INSTRUCTING = """
{%- set trained = namespace(messages=[]) -%}
{%- for turn in messages -%}
  {%- set said = turn['content'] or '' -%}
  {%- set said = said if said is string else said | map(attribute='text') | join('\\n') -%}
  {%- if loop.last and turn['role'] == 'user' and not (said.startswith(PIECES[0]) and said.endswith(PIECES[-1])) -%}
    {%- set said = PIECES | join(said) -%}
  {%- endif -%}
  {%- if loop.first and SYSTEM and turn['role'] != 'system' -%}
    {%- set trained.messages = [{'role': 'system', 'content': SYSTEM}] -%}
  {%- elif loop.first and SYSTEM and not said.startswith(SYSTEM) -%}
    {%- set said = SYSTEM + '\\n\\n' + said -%}
  {%- endif -%}
  {%- set kept = turn if turn['role'] == 'assistant' else {'role': turn['role'], 'content': said} -%}
  {%- set trained.messages = trained.messages + [kept] -%}
{%- endfor -%}
{%- set messages = trained.messages -%}
"""


def _literal(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def exported_template(renderer: Renderer, instruction: str, system: str | None) -> str:
    """The chat template, after one line that gives it the instruction, the system message and its options."""
    values = {"trained_pieces": instructed(_QUESTION, instruction).split(_QUESTION), "trained_system": system or ""}
    given = [f"{{%- set {name} = {_literal(value)} -%}}" for name, value in values.items()]
    given += [
        f"{{%- if {name} is not defined -%}}{{%- set {name} = {_literal(value)} -%}}{{%- endif -%}}"
        for name, value in renderer.options.items()
    ]
    code = re.sub(r"\n *", "", _INSTRUCTING).replace("PIECES", "trained_pieces").replace("SYSTEM", "trained_system")
    # Jinja's `-%}` would also swallow white space with which the template itself begins.
    return EXPORT_MARK + "".join(given) + code.removesuffix("-%}") + "%}\n" + renderer.template


def ollama_template(renderer: Renderer, instruction: str, system: str | None) -> str:
    """The prompt of one question as a Go template. Its text stands in quoted strings, and so stays text."""
    messages = [*[Message("system", str(system))] * bool(system), Message("user", instructed(_QUESTION, instruction))]
    # Ollama adds the beginning token itself.
    prompt = renderer.prompt(messages).removeprefix(renderer.decode(renderer.beginning))
    asking = "{{ .Prompt }}".join(f"{{{{ {_literal(piece)} }}}}" for piece in prompt.split(_QUESTION))
    return f"{asking}{{{{ .Response }}}}{{{{ {_literal(renderer.decode([renderer.end_id]))} }}}}"
