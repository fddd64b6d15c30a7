"""A chat model behind any OpenAI-compatible endpoint. Each reply is asked for once, and kept."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Event
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, require
from boxwrench.io.cache import Store, digest

CAP_VARIABLE = "BOXWRENCH_MAX_REQUESTS"

_MALFORMED_TO_STOP = 10
_Count = Annotated[int, msgspec.Meta(ge=0)]
_Threads = Annotated[int, msgspec.Meta(ge=1, le=256)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]
# With these, a server turns down one text, and may well answer for the next.
_REFUSAL_CODES = ("content_filter", "context_length_exceeded", "invalid_prompt")


class Prompt(NamedTuple):
    """Our instruction, then turns that alternate between the user's data and an answer."""

    instruction: str
    turns: Sequence[str]
    max_tokens: int


class Reply(msgspec.Struct, frozen=True):
    text: str
    status: Literal["complete", "cut off", "refused", "malformed"] = "complete"


class CapReachedError(BoxwrenchError):
    """Some requests were not sent, because they would have passed the cap."""


@dataclass
class Allowance:
    """How many more requests may be sent; None is any number."""

    left: int | None

    def spend(self, count: int, plan: str) -> None:
        if self.left is None:
            return
        if count > self.left:
            raise CapReachedError(
                f"This needs {plan}, and the cap leaves {self.left:,}. None of them was sent. "
                f"Raise the cap (--max-requests where a command has it, or {CAP_VARIABLE})."
            )
        self.left -= count


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


def as_data(value: object) -> str:
    """Users' text for a prompt. It is JSON, so no text can close its own delimiters."""
    return msgspec.json.encode(value).decode()


def _setting(variable: str, kind: Any, default: Any) -> Any:
    if not (text := os.environ.get(variable, "").strip()):
        return default
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise BoxwrenchError(f"Cannot use the value of {variable}: {error}.") from error


@cache
def _process_allowance(cap: int | None) -> Allowance:
    # Shared, so that several rules or batches cannot each spend the whole cap.
    return Allowance(cap)


class ChatModel:
    """The model `name` at OPENAI_BASE_URL, which has no default: texts go only where they are told.

    With `needs_cap`, nothing is sent until the user has set a cap. That is for a model named by a
    file, which someone else may have written.
    """

    def __init__(self, name: str, max_requests: int | None = None, needs_cap: bool = False) -> None:
        self._url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
        self._host = _host_of(self._url)
        if not name.strip():
            raise BoxwrenchError("The chat model needs a name, as its server knows it.")
        self.name, self._needs_cap = name, needs_cap
        self._options = _setting("BOXWRENCH_LLM_OPTIONS", dict[str, Any], {})
        self._allowance = (
            _process_allowance(_setting(CAP_VARIABLE, _Count, None))
            if max_requests is None
            else Allowance(max_requests)
        )

    @property
    def identity(self) -> str:
        return digest(self._url, self.name, self._options)

    def ask(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """A reply to each prompt. After an error, asking again sends only what is still missing."""
        store = Store("chat", self.identity)
        keys = [digest(prompt) for prompt in prompts]
        stored = store.get(keys)
        replies = {key: msgspec.json.decode(value, type=Reply) for key, value in stored.items()}
        if missing := {k: p for k, p in zip(keys, prompts, strict=True) if k not in replies}:
            self._announce(len(missing), len(replies))
            replies |= self._send_all(missing, store)
        self._require_completions(list(replies.values()))
        return [replies[key] for key in keys]

    def _require_completions(self, replies: Sequence[Reply]) -> None:
        if replies and all(reply.status == "malformed" for reply in replies):
            raise BoxwrenchError(
                f"What {self._host} sends is not a chat completion. Check OPENAI_BASE_URL, which "
                "usually ends in /v1."
            )

    def _announce(self, count: int, cached: int) -> None:
        plan = f"{count:,} request{'s' * (count != 1)} to {self.name} at {self._host}"
        if self._needs_cap and self._allowance.left is None:
            raise BoxwrenchError(
                f"This would send your texts in {plan}. Nothing was sent. To allow it, set "
                f"{CAP_VARIABLE} to the most requests that one process may make."
            )
        self._allowance.spend(count, plan)
        progress.note(f"Sending {plan}" + (f"; {cached:,} cached." if cached else "."))

    def _send_all(self, prompts: dict[str, Prompt], store: Store) -> dict[str, Reply]:
        client, stop, replies = self._client, Event(), {}

        def fetch(key: str) -> None:
            if stop.is_set():
                return
            try:
                replies[key] = reply = self._send(client, prompts[key])
                if len(replies) >= _MALFORMED_TO_STOP and reply.status == "malformed":
                    self._require_completions(list(replies.values()))
            except BoxwrenchError:
                stop.set()
                raise
            if reply.status != "malformed":
                store.put({key: msgspec.json.encode(reply)})

        with (
            progress.step(f"Asking {self.name}", len(prompts)) as advance,
            ThreadPoolExecutor(_setting("BOXWRENCH_LLM_CONCURRENCY", _Threads, 4)) as threads,
        ):
            try:
                for finished in as_completed([threads.submit(fetch, key) for key in prompts]):
                    finished.result()
                    advance(1)
            finally:
                stop.set()
        return replies

    @cached_property
    def _client(self) -> Any:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise BoxwrenchError("OPENAI_API_KEY holds a character that no key has.")
        return require("openai", "llm").OpenAI(
            base_url=self._url,
            api_key=key or "none",  # local servers need no key, but the client insists on one
            timeout=_setting("BOXWRENCH_LLM_TIMEOUT", _Seconds, 120),
            max_retries=_setting("BOXWRENCH_LLM_RETRIES", _Count, 4),
        )

    def _send(self, client: Any, prompt: Prompt) -> Reply:
        openai = require("openai", "llm")
        messages = [{"role": "system", "content": prompt.instruction}] + [
            {"role": "assistant" if index % 2 else "user", "content": turn}
            for index, turn in enumerate(prompt.turns)
        ]
        options = {"temperature": 0, "max_tokens": prompt.max_tokens} | self._options
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=messages,
                extra_body={name: value for name, value in options.items() if value is not None},
            )
        except openai.APIError as error:
            if error.code in _REFUSAL_CODES:
                return Reply("", "refused")
            key = os.environ.get("OPENAI_API_KEY", "").strip()
            cause = error.message.replace(key, "***") if key else error.message
            raise BoxwrenchError(
                f"{self.name} at {self._host} did not answer: {cause[:300].rstrip('.')}. "
                "The replies so far are cached, so running this again resumes."
            ) from None  # the server's own message may quote the key
        return _reply_of(response.content)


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


def _reply_of(body: bytes) -> Reply:
    try:
        choice = msgspec.json.decode(body, type=_Completion).choices[0]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Reply("", "malformed")
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Reply("", "refused")
    # Some servers leave a reasoning model's thoughts in front of its answer.
    text = (choice.message.content or "").rpartition("</think>")[2].lstrip()
    return Reply(text, "cut off" if choice.finish_reason == "length" else "complete")
