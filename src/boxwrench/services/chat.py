"""A chat model that is asked many things at once, within a cap. Each answer is asked for once.

Answers are cached by server, model, options and prompt. A failure never is: a text that is refused
or too long, or whose reply is empty, malformed or cut off, is counted and asked for again on the
next run. Ten bad replies before any answer stop the run. Retries do not count towards the cap.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from threading import Event
from typing import Annotated

import msgspec

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, counted
from boxwrench.io.cache import Store, digest
from boxwrench.services.chat_endpoint import (
    OPTIONS_VARIABLE,
    Count,
    Endpoint,
    Prompt,
    Reply,
    setting,
)

CAP_VARIABLE = "BOXWRENCH_MAX_REQUESTS"

_CACHE_FORMAT = 2  # the first held failures that cannot be told from answers
_FAILURES_TO_STOP = 10
_Threads = Annotated[int, msgspec.Meta(ge=1, le=256)]
_MORE_TOKENS = (
    "A model that thinks first may need more tokens, or a larger context on its server: "
    f"""set {OPTIONS_VARIABLE}='{{"max_tokens": 16000}}' (at OpenAI, max_completion_tokens)."""
)
REMEDIES = {
    "cut off": _MORE_TOKENS,
    "cut off while thinking": _MORE_TOKENS,
    "empty": "Check that it is a chat model, and that its server has its chat template.",
    "malformed": "What the server sends is not a chat completion. Check OPENAI_BASE_URL, which "
    "usually ends in /v1.",
    "too long": "Give the server a larger context.",
}


class CapReachedError(BoxwrenchError):
    """Some requests were not sent, because they would have passed the cap."""


@dataclass
class Tally:
    """The requests that have counted towards a cap."""

    sent: int = 0


# The environment's cap is on the whole process, or each rule, batch and study could spend it anew.
PROCESS_TALLY = Tally()


def as_data(value: object) -> str:
    """Users' text for a prompt. It is JSON, so no text can close its own delimiters."""
    return msgspec.json.encode(value).decode()


class ChatModel:
    """The model `name` at OPENAI_BASE_URL.

    With `needs_cap`, nothing is sent until the user has set a cap. That is for a model named by a
    file, which someone else may have written.
    """

    def __init__(self, name: str, max_requests: int | None = None, needs_cap: bool = False) -> None:
        self._endpoint = Endpoint(name)
        if not name.strip():
            raise BoxwrenchError("The chat model needs a name, as its server knows it.")
        self.name, self._needs_cap = name, needs_cap
        self._cap, self._tally = max_requests, Tally()
        if max_requests is None:
            self._cap, self._tally = setting(CAP_VARIABLE, Count, None), PROCESS_TALLY

    @property
    def identity(self) -> str:
        return digest(_CACHE_FORMAT, self._endpoint.url, self.name, self._endpoint.options)

    def ask(
        self, prompts: Sequence[Prompt], suffices: Callable[[str], bool] = lambda start: False
    ) -> list[Reply]:
        """A reply to each prompt. Asking again sends only the prompts that have no answer yet.

        A reply that is cut off is an answer if what came of it `suffices`.
        """
        store = Store("chat", self.identity)
        keys = [digest(prompt) for prompt in prompts]
        answers = {k: msgspec.json.decode(v, type=Reply) for k, v in store.get(keys).items()}
        failures: dict[str, Reply] = {}

        def fetch(key: str) -> None:
            reply = self._endpoint.send(client, missing[key])
            if reply.status == "complete" or (reply.text and suffices(reply.text)):
                answers[key] = reply
                store.put({key: msgspec.json.encode(reply)})
            else:
                failures[key] = reply
                if not answers:
                    self._stop_if_hopeless(list(failures.values()), len(missing))

        if missing := {k: p for k, p in zip(keys, prompts, strict=True) if k not in answers}:
            self._announce(len(missing), len(answers))
            with self._endpoint.connect() as client:
                self._run_all(fetch, missing)
        return [answers.get(key) or failures[key] for key in keys]

    def _stop_if_hopeless(self, failures: Sequence[Reply], asked: int) -> None:
        # A text that is refused or too long says nothing about the next one.
        counts = Counter(r.status for r in failures if r.status not in ("refused", "too long"))
        if counts.total() >= _FAILURES_TO_STOP or counts["malformed"] == asked:
            [(status, count)] = counts.most_common(1)
            raise BoxwrenchError(
                f"{self.name} at {self._endpoint.host} gave no answer in {len(failures):,} "
                f"replies: {count:,} {status}. {REMEDIES[status]}"
            )

    def _announce(self, count: int, cached: int) -> None:
        plan = f"{counted(count, 'request')} to {self.name} at {self._endpoint.host}"
        if self._cap is not None:
            if count > (left := max(0, self._cap - self._tally.sent)):
                raise CapReachedError(
                    f"This needs {plan}, and the cap leaves {left:,}. None of them was sent. "
                    f"Raise the cap (--max-requests where a command has it, or {CAP_VARIABLE})."
                )
            self._tally.sent += count
        elif self._needs_cap:
            raise BoxwrenchError(
                f"This would send your texts in {plan}. Nothing was sent. To allow it, set "
                f"{CAP_VARIABLE} to the most requests that one process may make."
            )
        progress.note(f"Sending {plan}" + (f"; {cached:,} cached." if cached else "."))

    def _run_all(self, fetch: Callable[[str], None], keys: Collection[str]) -> None:
        """Fetch in threads. After an error or an interruption, no further request starts."""
        stop = Event()

        def run(key: str) -> None:
            try:
                if not stop.is_set():
                    fetch(key)
            except BoxwrenchError:
                stop.set()
                raise

        with (
            progress.step(f"Asking {self.name}", len(keys)) as advance,
            ThreadPoolExecutor(setting("BOXWRENCH_LLM_CONCURRENCY", _Threads, 4)) as threads,
        ):
            try:
                for finished in as_completed([threads.submit(run, key) for key in keys]):
                    finished.result()
                    advance(1)
            finally:
                stop.set()
