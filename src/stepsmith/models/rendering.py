"""The one renderer: a problem becomes messages, and messages become ids, the same way everywhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any

from jinja2 import TemplateError

from stepsmith.errors import UserError
from stepsmith.models.templates import ReplyForm, adapted, reply_form
from stepsmith.reasoning import split
from stepsmith.records import Message, Problem

PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for message in messages %}"
    "{% if message.role == 'user' %}Question:\n{% elif message.role == 'assistant' %}Answer:\n{% endif %}"
    "{{ message.content }}{{ eos_token if message.role == 'assistant' else '' }}{{ '\n\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ 'Answer:\n' }}{% endif %}"
)
# Some templates print today's date, which would change every prompt overnight.
_TODAY = date(2025, 1, 1)
# An exported template begins with this line, which adds to a bare question what `conversation` adds here.
EXPORT_MARK = "{#- Stepsmith: the prompt that this model was trained with. -#}"
_EXPORTED = re.compile(rf"\A{re.escape(EXPORT_MARK)}.*\n")
_THINKING_SWITCHES = ("enable_thinking", "thinking")
_ASKS_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def question_text(problem: Problem) -> str:
    return "\n".join([problem.question, *(f"{c.label}. {c.text}" for c in problem.choices)])


def known_solution(problem: Problem) -> str | None:
    return problem.solution or next(iter(problem.references), None)


def instructed(question: str, instruction: str) -> str:
    """The question takes the place of `{question}` in the instruction, or else follows it."""
    if "{question}" in instruction:
        return instruction.replace("{question}", question)
    return "\n\n".join(filter(None, [instruction, question]))


def conversation(
    problem: Problem,
    instruction: str,
    system: str | None = None,
    examples: Sequence[tuple[Problem, str]] = (),
) -> tuple[Message, ...]:
    """The messages that ask `problem`, after worked `examples`.

    The problem's own system message follows `system`, and its earlier turns follow the examples. Examples are shown
    without their reasoning, as templates show every earlier turn.
    """

    def ask(asked: Problem) -> Message:
        return Message("user", instructed(question_text(asked), instruction))

    shown = [
        turn for example, solution in examples for turn in (ask(example), Message("assistant", split(solution).reply))
    ]
    systems = [system, *(message.content for message in problem.history if message.role == "system")]
    opening = [Message("system", text)] if (text := "\n\n".join(filter(None, systems))) else []
    return (*opening, *shown, *(message for message in problem.history if message.role != "system"), ask(problem))


class Renderer:
    """Turns messages into one tokenizer's ids. Control tokens in a message's content stay text."""

    def __init__(self, tokenizer: Any, template: str | None = None, options: dict[str, Any] | None = None) -> None:
        self.tokenizer = tokenizer
        self.options = options or {}
        plain = template == "plain" or not (template or tokenizer.chat_template)
        written = PLAIN_TEMPLATE if plain else _EXPORTED.sub("", tokenizer.get_chat_template(template))
        self.template = adapted(self._apply, _ASKS_DATE.sub(lambda call: repr(_TODAY.strftime(call[2])), written))
        self._control = _any_of(t.content for t in tokenizer.added_tokens_decoder.values() if t.special)

    @cached_property
    def form(self) -> ReplyForm:
        with self._explained():
            return reply_form(self._apply, self.template)

    @cached_property
    def _ending(self) -> tuple[str, int]:
        """What follows a reply up to the token that ends it, and that token. One that also ends reasoning cannot."""
        form, added = self.form, self.tokenizer.added_tokens_encoder
        within = "".join([form.before_reply, *(form.around_reasoning or ())])
        for pattern in (self._control, _any_of(token for token in added if token.strip())):
            for token in pattern.finditer(form.after_reply):
                if token[0] not in within:
                    return form.after_reply[: token.start()], added[token[0]]
        if self.tokenizer.eos_token_id is None:
            raise UserError(f"neither the tokenizer of {self.tokenizer.name_or_path} nor its template has an end token")
        return "", self.tokenizer.eos_token_id

    @property
    def end_id(self) -> int:
        """The token that closes an assistant's turn."""
        return self._ending[1]

    def thinking_options(self) -> dict[str, bool]:
        """The template's switches that would let the model think, of those that the user has not set."""
        asked = [Message("user", "?")]
        unset = [name for name in _THINKING_SWITCHES if name not in self.options]
        return {name: True for name in unset if self.prompt(asked, **{name: True}) != self.prompt(asked)}

    def prompt(self, messages: Sequence[Message], **how: bool) -> Any:
        with self._explained():
            return self._apply(self.template, [message._asdict() for message in messages], True, **how)

    def prompt_ids(self, conversations: Sequence[Sequence[Message]]) -> list[list[int]]:
        encoded = self._encode([self.prompt(messages) for messages in conversations], controls=True)
        for row, messages in enumerate(conversations):
            # Sanitizing is slow, and few conversations need it.
            if any(self._control.search(message.content) for message in messages):
                encoded[row] = self.prompt(messages, tokenize=True, sanitize_control_tokens=True, return_dict=False)
        return encoded

    def response_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """What a student learns to write: each text's reasoning and reply in the template's form, and the end token."""
        rows = [[*self.form.write(split(text)), self._ending[0]] for text in texts]
        encoded = self._continuing(["".join(pieces) for pieces in rows], controls=True)
        for row, pieces in enumerate(rows):
            if any(map(self._control.search, pieces[1::2])):
                apart = (self._continuing([piece], controls=n % 2 == 0)[0] for n, piece in enumerate(pieces))
                encoded[row] = list(chain.from_iterable(apart))
        return [[*ids, self.end_id] for ids in encoded]

    def document_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Texts outside any chat, each after the tokenizer's beginning token if it adds one."""
        return [self.beginning + ids for ids in self._encode(texts, controls=False)]

    @cached_property
    def beginning(self) -> list[int]:
        bos = self.tokenizer.bos_token_id
        return [bos] if self.tokenizer("").input_ids[:1] == [bos] else []

    def row_tokens(self, conversations: Sequence[tuple[Message, ...]], texts: Sequence[str]) -> list[int]:
        """The length of each prompt with its response."""
        distinct = list(dict.fromkeys(conversations))
        lengths = dict(zip(distinct, map(len, self.prompt_ids(distinct)), strict=True))
        return [lengths[c] + len(ids) for c, ids in zip(conversations, self.response_ids(texts), strict=True)]

    def decode(self, ids: Sequence[int]) -> str:
        """Ids as they are, control tokens included."""
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)

    def text(self, ids: Sequence[int]) -> str:
        """What a model wrote, short of its end token, with any reasoning in plain think tags."""
        return self.form.read(self.decode(ids)).removesuffix(self._ending[0].strip())

    def _apply(self, template: str, turns: list[dict[str, Any]], asking: bool, **how: bool) -> Any:
        options = {"tokenize": False, **self.options, "add_generation_prompt": asking, **how}
        return self.tokenizer.apply_chat_template(turns, chat_template=template, **options)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except TemplateError as error:
            raise UserError(f"the chat template of {self.tokenizer.name_or_path} failed: {error}") from error

    @cached_property
    def _lead(self) -> tuple[str, int]:
        """SentencePiece adds a space before a text's first word, so its texts follow a line end that is dropped."""
        spaced = self.decode(self._encode(["a"], False)[0] * 2) == "a a"
        return ("\n", len(self._encode(["\n"], False)[0])) if spaced else ("", 0)

    def _continuing(self, texts: Sequence[str], controls: bool) -> list[list[int]]:
        lead, tokens = self._lead
        return [ids[tokens:] for ids in self._encode([lead + text for text in texts], controls)]

    def _encode(self, texts: Sequence[str], controls: bool) -> list[list[int]]:
        # The tokenizer's own call builds offsets and masks too, which takes as long again.
        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = not controls
        return [encoding.ids for encoding in backend.encode_batch_fast(list(texts), add_special_tokens=False)]


def _any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)")


def end_ids(generation_config: Any, renderer: Renderer) -> list[int]:
    """The token that closes a turn in training, then any others that the tokenizer and the model declare."""
    declared = generation_config.eos_token_id
    ends = [renderer.end_id, renderer.tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])]
    return [token for token in dict.fromkeys(ends) if token is not None]
