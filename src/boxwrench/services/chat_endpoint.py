"""One exchange with an OpenAI-compatible server, whichever dialect it speaks.

A request has temperature 0 and a small `max_tokens`, until a reply shows that the model needs room
to think, `max_completion_tokens`, no temperature or no limit. It is then sent again. What the user
sets in BOXWRENCH_LLM_OPTIONS is never changed, and `null` there removes a field.
"""

import os
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from boxwrench.errors import BoxwrenchError, require

OPTIONS_VARIABLE = "BOXWRENCH_LLM_OPTIONS"
THINKING_TOKENS = 4_096

Count = Annotated[int, msgspec.Meta(ge=0)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]

# Servers share no codes for these errors, only words.
_TOO_LONG = re.compile(r"context[ _](length|size|window)|model length|prompt is too long", re.I)
_FLAGGED = re.compile(r"content_filter|invalid_prompt|was flagged")
_OUT_OF_TOKENS = "model output limit was reached"
_FAILED_ENDINGS = ("error", "abort", "insufficient_system_resource")
_LIMITS = ("max_tokens", "max_completion_tokens")
# Some servers leave a reasoning model's thoughts in front of its answer.
_THOUGHTS = re.compile(r".*(</think>|\[/THINK])|\s*(<think>|\[THINK]).*", re.S)

Status = Literal[
    "complete", "cut off", "cut off while thinking", "empty", "malformed", "refused", "too long"
]


class Prompt(NamedTuple):
    """Our instruction, then turns that alternate between the user's data and an answer."""

    instruction: str
    turns: Sequence[str]
    max_tokens: int  # for the answer alone


class Reply(msgspec.Struct, frozen=True):
    text: str
    status: Status = "complete"


class _Chunk(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None
    error: Any = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    error: Any = None

    @property
    def failure(self) -> Any:
        for choice in self.choices or ():
            if choice.error or choice.finish_reason in _FAILED_ENDINGS:
                return choice.error or self.error or f"the reply ended in {choice.finish_reason}"
        return self.error


def setting(variable: str, kind: Any, default: Any) -> Any:
    if not (text := os.environ.get(variable, "").strip()):
        return default
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise BoxwrenchError(f"Cannot use the value of {variable}: {error}.") from error


class Endpoint:
    """A model at OPENAI_BASE_URL, which has no default: texts go only where they are told.

    No server lists what a model accepts, or whether it thinks, so the first replies teach that.
    """

    def __init__(self, model: str) -> None:
        self.model = model
        self.url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
        self.host = _host_of(self.url)
        self.options = setting(OPTIONS_VARIABLE, dict[str, Any], {})
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._limit_name, self._thinking_tokens = "max_tokens", 0
        self._temperature: int | None = 0

    def send(self, client: Any, prompt: Prompt) -> Reply:
        """The reply, or why this prompt has none. What would stop any prompt is an error."""
        openai = require("openai", "llm")
        limit: int | None = prompt.max_tokens
        while True:  # a request is sent again only if it changed, and no change is undone
            fields = self._fields(limit)
            try:
                reply = self._post(client, prompt, fields)
            except openai.APIError as error:
                code, complaint = getattr(error, "status_code", None), str(error.body)
                if code in (400, 422):
                    limit = self._adapt(complaint, limit)
                if self._fields(limit) != fields:
                    continue
                if (status := _status_of(code, complaint)) is None:
                    raise self._stopped(error, prompt) from None  # its message may quote the key
                return Reply("", status)
            if reply.status == "cut off while thinking":
                self._thinking_tokens = THINKING_TOKENS
                if self._fields(limit) != fields:
                    continue
            return reply

    def _adapt(self, complaint: str, limit: int | None) -> int | None:
        """Change what the server objects to. Returns the limit for this prompt's next try."""
        if _OUT_OF_TOKENS in complaint:
            self._thinking_tokens = THINKING_TOKENS
        elif re.search(r"unsupported parameter\W*max_tokens", complaint, re.I):
            self._limit_name = "max_completion_tokens"
        elif _TOO_LONG.search(complaint) or any(name in complaint for name in _LIMITS):
            return None  # the limit counts towards the context, or passes the model's ceiling
        elif "temperature" in complaint:
            self._temperature = None
        return limit

    def _fields(self, limit: int | None) -> dict[str, Any]:
        fields = {"temperature": self._temperature}
        if limit and self.options.keys().isdisjoint(_LIMITS):
            fields[self._limit_name] = limit + self._thinking_tokens
        return {name: value for name, value in (fields | self.options).items() if value is not None}

    def _post(self, client: Any, prompt: Prompt, fields: dict[str, Any]) -> Reply:
        messages = [{"role": "system", "content": prompt.instruction}] + [
            {"role": "assistant" if index % 2 else "user", "content": turn}
            for index, turn in enumerate(prompt.turns)
        ]
        response = client.chat.completions.with_raw_response.create(
            model=self.model, messages=messages, extra_body=fields
        )
        return _reply_of(_decoded(response.content))

    def connect(self) -> Any:
        """A client for `send`, which threads can share. Close it, as with `with`."""
        if not (self._key.isascii() and self._key.isprintable()):
            raise BoxwrenchError("OPENAI_API_KEY holds a character that no key has.")
        openai = require("openai", "llm")
        return openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",  # local servers need no key, but the client insists
            timeout=setting("BOXWRENCH_LLM_TIMEOUT", _Seconds, 120),
            max_retries=setting("BOXWRENCH_LLM_RETRIES", Count, 4),
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [_correct_status]}),
        )

    def _stopped(self, error: Any, prompt: Prompt) -> BoxwrenchError:
        status, cause = getattr(error, "status_code", None), error.message
        if status:
            said = _decoded(error.response.content).failure or error.body
            # A router's own message is vague, and its provider's is in the metadata.
            if isinstance(said, dict) and "metadata" not in said:
                said = said.get("message") or said
            cause = f"status {status}, {said!r}"
        cause = cause.replace(self._key, "***") if self._key else cause
        passing = status is None or status in (408, 409, 429) or status >= 500
        return BoxwrenchError(
            f"{self.model} at {self.host} did not answer {prompt.turns[-1][:80]}: "
            f"{cause[:400].rstrip('.')}. "
            + (
                "The answers so far are cached, so running this again resumes."
                if passing
                else f"Check the model's name, the key, OPENAI_BASE_URL and {OPTIONS_VARIABLE}."
            )
        )


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise BoxwrenchError(
        "Set OPENAI_BASE_URL to the address of an OpenAI-compatible server, such as "
        "http://127.0.0.1:8080/v1 or https://api.openai.com/v1, and OPENAI_API_KEY if it needs one."
    )


def _decoded(body: bytes) -> _Completion:
    try:
        return msgspec.json.decode(body, type=_Completion)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _Completion()


def _correct_status(response: Any) -> None:
    """A router sends 200 before its model fails. With the true status, the client retries."""
    if response.status_code == 200 and (failure := _decoded(response.read()).failure):
        code = failure.get("code") if isinstance(failure, dict) else None
        response.status_code = code if isinstance(code, int) and 400 <= code < 600 else 502


def _status_of(code: int | None, complaint: str) -> Status | None:
    """What an error means for its own prompt, if the next one may well be answered."""
    if _OUT_OF_TOKENS in complaint:
        return "cut off while thinking"
    if code == 413 or (code != 429 and _TOO_LONG.search(complaint)):
        return "too long"
    return "refused" if _FLAGGED.search(complaint) else None


def _reply_of(completion: _Completion) -> Reply:
    if not completion.choices:
        return Reply("", "malformed")
    message, ending = completion.choices[0].message, completion.choices[0].finish_reason
    if message.refusal or ending == "content_filter":
        return Reply("", "refused")
    content = message.content or ""
    chunks = [_Chunk("text", content)] if isinstance(content, str) else content
    text = "".join(chunk.text for chunk in chunks if chunk.type == "text")
    thoughts = _THOUGHTS.match(text)
    text = text[thoughts.end() if thoughts else 0 :].lstrip()
    if ending in ("length", "model_length"):
        marks = (thoughts, message.reasoning, message.reasoning_content, len(chunks) > 1)
        # OpenAI hides the thoughts, so an empty answer is their only sign.
        return Reply(text, "cut off while thinking" if any(marks) or not text else "cut off")
    return Reply(text, "complete" if text else "empty")
