"""The dialects of servers, as their documentation and their users' reports give them."""

import json

import pytest
from chat_server import Raw, completion, failure

from boxwrench import BoxwrenchError
from boxwrench.services.chat import ChatModel, as_data
from boxwrench.services.chat_endpoint import Prompt, Reply

THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "b?"}]}
LLAMA_CPP = "request (1311 tokens) exceeds the available context size (512 tokens)"
VLLM = "This model's maximum context length is 4096 tokens. However, you requested 4268 tokens"
MISTRAL = "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"


def ask(*texts):
    return ChatModel("m").ask([Prompt("Shout.", [as_data({"text": text})], 5) for text in texts])


def body(status, **fields):
    return Raw(status, json.dumps(fields).encode())


@pytest.mark.parametrize(
    "response",
    [
        completion("<think>b?</think>\na"),
        completion("b?</think>a"),
        completion("[THINK]b?[/THINK]a"),
        completion("a", reasoning_content="b?"),
        completion([THINKING, {"type": "text", "text": "a"}]),
        completion("a", None),
    ],
)
def test_the_answer_is_read_without_the_thoughts_and_kept(chat, response):
    chat.answer = lambda data: response
    assert ask("x") == ask("x") == [Reply("a")]
    assert len(chat.requests) == 1


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (completion("half", "length"), "cut off"),
        (completion("half", "model_length"), "cut off"),
        (completion("<think>b\nor", "length"), "cut off while thinking"),
        (completion(None), "empty"),
        (completion(None, refusal="I cannot."), "refused"),
        (completion("", "content_filter"), "refused"),
        (failure(400, code="content_filter"), "refused"),
        (failure(403, 'm requires moderation. Your input was flagged for "x"', 403), "refused"),
        (failure(400, code="context_length_exceeded"), "too long"),
        (failure(400, LLAMA_CPP, 400, type="exceed_context_size_error"), "too long"),
        (body(400, object="error", message=VLLM, type="BadRequestError", code=400), "too long"),
        (failure(400, "The prompt is longer than the maximum model length of 9"), "too long"),
        (body(400, object="error", message=MISTRAL), "too long"),
        (failure(200, "This endpoint's maximum context length is 8192 tokens.", 400), "too long"),
        (Raw(413, b"<html>"), "too long"),
        (completion(7), "malformed"),
        (Raw(200, b"<html>"), "malformed"),
        (Raw(200, b'{"choices": []}'), "malformed"),
        (Raw(200, b'{"choices": [{"message": {"content": "\xff"}}]}'), "malformed"),
    ],
)
def test_one_texts_failure_spares_the_others_and_is_asked_for_again(chat, response, status):
    chat.answer = lambda data: response if data["text"] == "odd" else "ok"
    assert [reply.status for reply in ask("odd", "plain")] == [status, "complete"]
    chat.answer = lambda data: "mended"
    assert ask("odd", "plain") == [Reply("mended"), Reply("ok")]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (completion("half a", "error"), "ended in error"),
        (completion("half a", "abort"), "ended in abort"),
        (failure(200, "Upstream is busy", 429), "429, 'Upstream is busy'"),
        (body(200, error="Model crashed"), "Model crashed"),
        (body(200, choices=[{"error": {"code": 502, "message": "Cut"}}]), "502, 'Cut'"),
    ],
)
def test_an_error_with_status_200_is_retried_shown_and_never_cached(chat, response, message):
    chat.answer = lambda data: response
    with pytest.raises(BoxwrenchError, match=f'"text":"a".*{message}.*resumes'):
        ask("a")
    assert len(chat.requests) == 5
    chat.answer = lambda data: "whole"
    assert ask("a") == [Reply("whole")]


@pytest.mark.parametrize("status", [400, 401, 402, 404, 422])
def test_an_error_that_will_recur_promises_no_resuming(chat, status):
    chat.answer = lambda data: failure(status, "No such thing")
    with pytest.raises(BoxwrenchError, match=r"No such thing'\. Check the model's name"):
        ask("a")
    assert len(chat.requests) == 1


@pytest.mark.parametrize(
    "unfinished",
    [
        completion("", "length"),
        completion(None, "length", reasoning="b?"),
        completion("ha", "length", reasoning_content="b?"),
        completion("<think>b?", "length"),
        completion([THINKING], "length"),
        failure(400, "Could not finish because max_tokens or model output limit was reached."),
    ],
)
def test_a_model_that_thinks_gets_room_from_then_on(chat, monkeypatch, unfinished):
    monkeypatch.setenv("BOXWRENCH_LLM_CONCURRENCY", "1")
    chat.intercept = lambda request: request["max_tokens"] < 1_000 and unfinished
    assert ask("a", "b") == [Reply("A"), Reply("B")]
    assert [request["max_tokens"] for request in chat.requests] == [5, 4_101, 4_101]


def openai_reasoning(request):
    if "max_tokens" in request:
        said = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens'."
        return failure(400, said, "unsupported_parameter", param="max_tokens")
    if "temperature" in request:
        said = "Unsupported value: 'temperature' does not support 0 with this model."
        return failure(400, said, "unsupported_value", param="temperature")
    return request["max_completion_tokens"] < 1_000 and completion("", "length")


def test_openais_reasoning_models_work_with_default_settings(chat):
    chat.intercept = openai_reasoning
    texts = [f"t{n}" for n in range(40)]
    assert ask(*texts) == [Reply(text.upper()) for text in texts]
    assert len(chat.requests) <= 40 + 3 * 4  # three lessons, in each of four threads


@pytest.mark.parametrize("said", [VLLM, "max_tokens is too large: 5. This model supports 4"])
def test_a_limit_that_is_too_high_is_left_to_the_server(chat, said):
    chat.intercept = lambda request: "max_tokens" in request and failure(400, said)
    assert ask("a") == [Reply("A")]


@pytest.mark.parametrize("options", [{"max_tokens": 9}, {"temperature": 0.5}])
def test_the_users_own_options_are_never_changed(chat, monkeypatch, options):
    monkeypatch.setenv("BOXWRENCH_LLM_OPTIONS", json.dumps(options))
    chat.intercept = openai_reasoning
    with pytest.raises(BoxwrenchError, match=r"Unsupported.*BOXWRENCH_LLM_OPTIONS"):
        ask("a")
    assert all(options.items() <= request.items() for request in chat.requests)


def test_the_users_limit_replaces_ours_under_either_name(chat, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_LLM_OPTIONS", '{"max_completion_tokens": 9}')
    ask("a")
    assert "max_tokens" not in chat.requests[0]
