import os
import threading

import pytest
from chat_server import KEY, Raw, completion, failure

from boxwrench import BoxwrenchError, BoxwrenchWarning, progress
from boxwrench.io.cache import Store, digest
from boxwrench.services.chat import ChatModel, as_data
from boxwrench.services.chat_endpoint import Prompt, Reply
from boxwrench.services.translation import load_translator, translate


def prompts(*texts):
    return [Prompt("Shout.", [as_data({"text": text})], 5) for text in texts]


def ask(*texts, **settings):
    return ChatModel("m", **settings).ask(prompts(*texts))


def in_turn(chat, *answers):
    waiting = iter(answers)
    chat.answer = lambda data: next(waiting)


def test_replies_keep_their_order_and_each_is_asked_for_once(chat):
    assert [reply.text for reply in ask("b", "a", "b")] == ["B", "A", "B"]
    assert [reply.text for reply in ask("a", "c")] == ["A", "C"]
    assert sorted(data["text"] for data in chat.data) == ["a", "b", "c"]
    assert chat.requests[0]["key"] == f"Bearer {KEY}"


def test_another_model_or_other_options_are_asked_anew(chat, monkeypatch):
    ask("a")
    ChatModel("other").ask(prompts("a"))
    monkeypatch.setenv("BOXWRENCH_LLM_OPTIONS", '{"temperature": null, "seed": 1}')
    ask("a")
    sent = [(r["model"], r.get("temperature"), r.get("seed")) for r in chat.requests]
    assert sent == [("m", 0, None), ("other", 0, None), ("m", None, 1)]


def test_the_count_is_shown_before_anything_is_sent(chat):
    class Listener:
        step = staticmethod(lambda *details: progress.nullcontext(lambda count: None))

        def note(self, message):
            shown.append((message, len(chat.requests)))

    shown = []
    ask("a")
    with progress.listening(Listener()):
        ask("a", "b", "c")
    assert shown == [(f"Sending 2 requests to m at 127.0.0.1:{chat.server_port}; 1 cached.", 1)]


def test_a_batch_over_the_cap_sends_nothing_and_cached_replies_are_free(chat):
    with pytest.raises(BoxwrenchError, match=r"needs 3 requests.*leaves 2"):
        ask("a", "b", "c", max_requests=2)
    assert not chat.requests
    ask("a")
    assert len(ask("a", "b", "c", max_requests=2)) == 3


def test_models_share_the_environments_cap(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_MAX_REQUESTS", "3")
    ask("a", "b")
    with pytest.raises(BoxwrenchError, match="leaves 1"):
        ask("c", "d")
    monkeypatch.setenv("BOXWRENCH_MAX_REQUESTS", "4")
    with pytest.raises(BoxwrenchError, match="leaves 2"):
        ask("c", "d", "e")


def test_concurrency_reaches_its_bound_and_no_more(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_LLM_CONCURRENCY", "3")
    together, active, counts = threading.Barrier(3), set(), []

    def answer(data):
        active.add(data["text"])
        together.wait(timeout=60)
        counts.append(len(active))
        active.remove(data["text"])
        return "ok"

    chat.answer = answer
    ask(*"abcdefghijkl")
    assert max(counts) == 3


def test_rate_limits_server_errors_and_broken_connections_are_retried(chat):
    in_turn(chat, Raw(200, b'{"choi', promised=99), failure(429), failure(500), "at last")
    assert ask("a") == [Reply("at last")]


def test_a_timeout_is_retried_and_then_reported(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_LLM_TIMEOUT", "0.3")
    monkeypatch.setenv("BOXWRENCH_LLM_RETRIES", "1")
    released, arrived = threading.Event(), threading.Semaphore(0)
    chat.answer = lambda data: (arrived.release(), released.wait(60), "late")[-1]
    with pytest.raises(BoxwrenchError, match="timed out"):
        ask("a")
    released.set()
    assert arrived.acquire(timeout=60) and arrived.acquire(timeout=60)


def test_a_lasting_error_stops_the_rest_and_a_second_run_resumes(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_LLM_CONCURRENCY", "1")
    chat.answer = lambda data: failure(500) if data["text"] == "c" else "ok"
    with pytest.raises(BoxwrenchError, match=r"500.*resumes"):
        ask(*"abcde")
    assert "".join(data["text"] for data in chat.data) == "abccccc"
    chat.requests.clear()
    chat.answer = lambda data: "ok"
    ask(*"abcde")
    assert "".join(data["text"] for data in chat.data) == "cde"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Raw(200, b"<html>"), "not a chat completion"),
        (completion(""), "chat template"),
        (completion(None, "length"), "cut off while thinking.*max_tokens"),
        (completion("Okay, the user\nwants", "length"), "cut off.*max_tokens"),
    ],
)
def test_a_server_that_answers_nothing_is_left_early_with_the_remedy(chat, response, message):
    chat.answer = lambda data: response
    with pytest.raises(BoxwrenchError, match=message):
        ask(*map(str, range(232)))
    assert len(chat.requests) < 20


def test_texts_that_are_too_long_do_not_stop_those_after_them(chat):
    too_long = failure(400, code="context_length_exceeded")
    chat.answer = lambda data: "ok" if data["text"] == "short" else too_long
    assert ask(*map(str, range(30)), "short")[-1] == Reply("ok")


def test_what_the_first_release_cached_is_not_trusted(chat):
    identity = digest(os.environ["OPENAI_BASE_URL"], "m", {})
    Store("chat", identity).put({digest(*prompts("a")): b'{"text":"half a","status":"complete"}'})
    assert ask("a") == [Reply("A")]


def test_the_key_is_neither_shown_nor_stored(chat, tmp_path):
    ask("a")
    chat.answer = lambda data: failure(401, f"Wrong key {KEY}")
    with pytest.raises(BoxwrenchError, match=r"401.*Wrong key \*\*\*") as raised:
        ask("b")
    assert raised.value.__cause__ is None
    stored = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert stored and not any(KEY.encode() in content for content in stored)


@pytest.mark.parametrize("url", ["", "127.0.0.1/v1", "http://127.0.0.1:port"])
def test_a_model_cannot_be_made_without_an_address(chat, monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(BoxwrenchError, match="Set OPENAI_BASE_URL"):
        ChatModel("m")


def test_a_bad_setting_is_named(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_LLM_CONCURRENCY", "0")
    with pytest.raises(BoxwrenchError, match="BOXWRENCH_LLM_CONCURRENCY"):
        ask("a")


def test_translation_keeps_the_original_where_the_model_fails(chat):
    answers = {"Hund": " dog\n", "Katze": '{"text": "cat"}', "Maus": completion("mo", "length")}
    chat.answer = lambda data: answers[data["text"]]
    with pytest.warns(BoxwrenchWarning, match="1 of 3 texts, such as 'Maus'"):
        done = translate(load_translator("chat:m"), [*answers, " "], "de", "en")
    assert done == ["dog", "cat", "Maus", " "]
    assert "tag is de into the language whose tag is en" in str(chat.requests[0])


def test_a_failed_translation_is_asked_for_again(chat):
    texts = ["Maus", "Hund"]
    chat.answer = lambda data: "mouse" if data["text"] == "Maus" else Raw(200, b'{"choices": []}')
    with pytest.warns(BoxwrenchWarning, match="no whole translation"):
        assert translate(load_translator("chat:m"), texts, "de", "en") == ["mouse", "Hund"]
    chat.answer = lambda data: "dog"
    assert translate(load_translator("chat:m"), texts, "de", "en") == ["mouse", "dog"]


def test_a_long_text_is_translated_in_whole_sentences_under_the_ceiling(chat):
    text = " ".join(f"Am {day}. Mai kam z. B. Paket Nr. 5 nicht wieder." for day in range(200))
    assert translate(load_translator("chat:m"), [text], "de", "en") == [text.upper()]
    assert max(request["max_tokens"] for request in chat.requests) <= 4_096
    assert all(data["text"].endswith("wieder.") for data in chat.data)
