"""The chat-completions protocol as servers really speak it: what to send, and what a reply or error means."""

import json
import re
import time
from collections.abc import Mapping, Set
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, NonNegativeInt

from stepsmith.models.inference.sampling import Request
from stepsmith.reasoning import message_fields

# In the order in which they are given up, where a server refuses two together.
_OPTIONAL = ("stream_options", "seed", "top_p", "temperature")
# Finish reasons that blame the server, and not the model.
BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
_OF_THE_ROW = re.compile(
    r"context[ _](?:length|size|window)|too long|maximum (?:model|prompt|input) length|input.{0,30}exceed"
    r"|content[ _](?:filter|policy|management|exists risk)|moderat|flagged|inappropriate|invalid_prompt",
    re.I,
)
_CLOCKS_DIFFER = 30
_OF_THE_ACCOUNT = "credit|balance|billing|quota|api[ _]key|authoriz|header|verif"
_OUT_OF_RANGE = re.compile(r"range|between|less than|greater than|at most|at least|positive|[<>]=|be in \[", re.I)


_Count = Annotated[NonNegativeInt, BeforeValidator(lambda count: count or 0)]


class Usage(BaseModel):
    prompt_tokens: _Count = 0
    completion_tokens: _Count = 0
    total_tokens: _Count = 0
    reasoning_tokens: _Count = Field(0, validation_alias=AliasPath("completion_tokens_details", "reasoning_tokens"))

    @property
    def generated(self) -> int:
        """Some servers bill hidden reasoning only in the total."""
        return max(self.completion_tokens, self.total_tokens - self.prompt_tokens)

    @property
    def thought(self) -> int:
        return max(self.reasoning_tokens, self.generated - self.completion_tokens if self.completion_tokens else 0)


class _Choice(BaseModel):
    message: dict[str, Any] = Field(validation_alias=AliasChoices("message", "delta"))
    finish_reason: str | None = None


class _Body(BaseModel):
    choices: list[_Choice]
    usage: Usage | None = None
    model: str | None = None
    system_fingerprint: str | None = None


class Failure(NamedTuple):
    """An error, as a server reported it."""

    status: int
    complaint: str
    code: object = None


class Listed(NamedTuple):
    mark: str
    """Differs between weights that the server's list tells apart."""
    proves: bool
    """Whether equal marks mean equal weights. A path or a size may stay the same when they change."""


class Reply(NamedTuple):
    """A whole reply, or one chunk of a streamed one."""

    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    version: str | None = None


def request_body(
    model: str, request: Request, extra: Mapping[str, Any], refused: Set[str], stream: bool
) -> dict[str, Any]:
    """One sample a request: each has its own seed and temperature, so `n` is never sent."""
    body = {
        "model": model,
        "messages": [message._asdict() for message in request.messages],
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        **({"top_p": request.top_p} if request.top_p < 1 else {}),
        "seed": request.seed % 2**31,
    }
    if stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    return {**{name: value for name, value in body.items() if name not in refused}, **extra}


def parse_reply(data: Any) -> Reply:
    """Raises ValueError if `data` is not a chat completion or a chunk of one."""
    body = _Body.model_validate(data)
    usage = body.usage if body.usage and body.usage.prompt_tokens else None
    version = " ".join(filter(None, (body.model, body.system_fingerprint))) or None
    if not body.choices:
        return Reply(usage=usage, version=version)
    message = body.choices[0].message
    thinking, text = message_fields(message | {"content": message.get("content") or message.get("refusal")})
    return Reply(_storable(text), _storable(thinking), body.choices[0].finish_reason, usage, version)


def _storable(text: str) -> str:
    """Half of a surrogate pair is valid JSON, but cannot be stored as UTF-8."""
    return text.encode(errors="replace").decode()


def error_text(body: object) -> str:
    """The server's own words, from whichever field it puts them in, and those of any provider behind it."""
    raw = None
    while isinstance(body, dict):
        raw = metadata.get("raw") if isinstance(metadata := body.get("metadata"), dict) else raw
        if not (inner := body.get("message") or body.get("error") or body.get("detail")):
            break
        body = inner
    words = " ".join((body if isinstance(body, str) else json.dumps(body)).split())
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = json.loads(raw)
    return f"{words}: {error_text(raw)}" if raw else words


def failure_in(data: Any) -> Failure | None:
    """The error in a body that came with status 200. Without a status of its own, it counts as the server's."""
    if not isinstance(data, dict):
        return None
    choices = data.get("choices")
    error = data.get("error") or (choices[0].get("error") if choices and isinstance(choices[0], dict) else None)
    if not (error := error or (data if data.get("object") == "error" else None)):
        return None
    code = error.get("code") if isinstance(error, dict) else None
    status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else None
    complaint = error_text(error)
    return Failure(status or (400 if _OF_THE_ROW.search(f"{code} {complaint}") else 502), complaint, code)


def concerns_one_row(failure: Failure, body: Mapping[str, Any]) -> bool:
    """Whether other problems may still be answered: the fault is in neither the account nor the settings."""
    if failure.status not in (400, 403, 413, 422):
        return False
    if failure.status == 413 or _OF_THE_ROW.search(f"{failure.code} {failure.complaint}"):
        return True
    settings = "|".join(re.escape(name) for name in body if name != "messages")
    return failure.status != 403 and not re.search(rf"{_OF_THE_ACCOUNT}|\b(?:{settings})\b", failure.complaint, re.I)


def refused_parameter(complaint: str, body: Mapping[str, Any]) -> str | None:
    """The parameter of `body` that a 400 or 422 objects to, if the request can do without it."""
    renamed = "max_completion_tokens" in complaint and re.search(r"(?:un|not )supported", complaint, re.I)
    if renamed and "max_tokens" in body:
        return "max_tokens"
    return next((name for name in _OPTIONAL if name in body and re.search(rf"\b{name}\b", complaint, re.I)), None)


def objects_to_value(complaint: str) -> bool:
    """Whether the server takes the parameter, only not that value, so other requests may still send it."""
    return bool(_OUT_OF_RANGE.search(complaint))


def describe_listed(entry: Mapping[str, Any]) -> Listed:
    """Ollama's `created` is when the model was last written. vLLM and llama.cpp give the present time there."""
    told = {name: entry[name] for name in ("root", "parent", "meta", "digest", "revision") if entry.get(name)}
    created = entry.get("created")
    if isinstance(created, int) and abs(time.time() - created) > _CLOCKS_DIFFER:
        told["created"] = created
    ollama = "created" in told and ":" in entry["id"] and "root" not in told
    return Listed(json.dumps(told, sort_keys=True), ollama or bool({"digest", "revision"} & set(told)))


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for, as a number or a date; 0 if it does not say."""
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return 0.0


def join_chunks(chunks: list[Reply]) -> Reply:
    """A streamed reply as one. A stream that names no reason for its end was cut."""
    return Reply(
        "".join(chunk.text for chunk in chunks),
        "".join(chunk.reasoning for chunk in chunks),
        next((chunk.finish_reason for chunk in chunks if chunk.finish_reason), "abort"),
        next((chunk.usage for chunk in reversed(chunks) if chunk.usage), None),
    )
