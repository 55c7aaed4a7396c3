"""The real SDK against a loopback server that misbehaves as real ones do."""

import itertools
import json
import time
from contextlib import nullcontext
from dataclasses import replace

import pytest

from chatbot.common.errors import Deferred, ModelError, ReplyCut, UsageError
from chatbot.llm import faults, shrink
from chatbot.llm.base import Schema
from chatbot.llm.failover import Failover
from tests.support.faults import TRANSIENT
from tests.support.http import Response, unused_port
from tests.support.model_server import connect, delta, error, event, in_turn, request, stream, whole_stream


def failure(llm=None):
    with pytest.raises(ModelError) as caught:
        (llm or connect()).complete(request())
    return caught.value


def test_a_call_streams_with_its_key_and_schema_and_nothing_that_current_models_refuse(model):
    model.on(None, "Hello")
    reply = connect().complete(request(schema=Schema("plan", {"type": "object"}), stop="\n", opening="He"))
    (asked,) = model.asked
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hello", 100, 10)
    assert asked.headers["authorization"] == "Bearer the-tests-own-key"
    assert asked.body["stream"] and asked.body["response_format"]["json_schema"]["name"] == "plan"
    assert not {"max_tokens", "stop"} & asked.body.keys() and asked.body["messages"][-1]["role"] == "user"


@pytest.mark.parametrize("name", TRANSIENT)
def test_a_temporary_fault_is_transient_and_the_client_does_not_retry_it(model, name):
    model.on(None, TRANSIENT[name]())
    assert (failure().kind, len(model.asked)) == ("transient", 1)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (error(401, "Incorrect API key provided: the-tests-own-key"), "Check OPENAI_API_KEY"),
        (error(404, "The model does not exist"), "--model"),
        (error(402), "Add credit"),
        (error(429, code="insufficient_quota"), "Add credit"),
        (error(429, code="credit_balance_exhausted"), "Add credit"),
        (error(429, code="project_spend_limit_exceeded"), "Add credit"),
        (error(200, code=402), "Add credit"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "is out of credit"),
        (error(429, headers={"Retry-After": "7200"}), "wait of 7200 s"),
        (stream(delta("so", "content_filter")), "withheld"),
    ],
)
def test_a_permanent_fault_names_its_remedy_and_no_key(model, response, words):
    model.on(None, response)
    caught = failure()
    assert caught.kind == "permanent" and words in str(caught) and "the-tests-own-key" not in str(caught)


def test_a_server_that_was_never_reached_is_not_waited_for_but_one_that_went_away_is(model):
    assert failure(connect(base_url=f"http://127.0.0.1:{unused_port()}/v1")).kind == "permanent"
    llm = connect()
    llm.complete(request())
    model.close()
    assert failure(llm).kind == "transient"


@pytest.mark.parametrize(
    "response",
    [
        Response(200, json.dumps({"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}, indent=1)),
        stream(event({"choices": []}), b": ping\r\n\r\n", delta("Hello", "stop")),
        stream(event({"choices": [{"delta": {"reasoning_content": "hm", "reasoning": "hm"}}]}), delta("Hello", "stop")),
        stream(delta("<think>hm"), delta("</think>\n\nHello", "stop")),
        stream(delta("no opening tag</think>Hello", "stop")),
        stream(*(bytes([byte]) for byte in delta("Hello", "stop").rstrip())),
        stream(
            delta(
                [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "Hel"}]
            ),
            delta("lo", "stop"),
        ),
    ],
    ids=[
        "plain JSON",
        "no choices or usage",
        "reasoning field",
        "think tags",
        "no opening tag",
        "byte by byte",
        "blocks",
    ],
)
def test_odd_but_whole_replies_are_read(model, response):
    model.on(None, response)
    reply = connect().complete(request())
    assert reply.text == "Hello" and reply.input_tokens > 0 and reply.output_tokens > 0


def test_a_reply_that_quotes_the_think_tag_is_left_whole(model):
    model.on(None, "Split on `</think>` first.")
    assert connect().complete(request()).text == "Split on `</think>` first."


@pytest.mark.parametrize("filler", [b": keep-alive\n\n", b""], ids=["keep-alives", "silence"])
def test_a_server_that_writes_nothing_times_out(model, filler):
    model.on(None, Response(body=(time.sleep(0.02) or filler for _ in range(1000)), content_type="text/event-stream"))
    assert failure(connect(model_timeout=0.3)).label == "Timeout"


@pytest.mark.parametrize("pieces", [["half"], itertools.repeat("again " * 999)], ids=["length", "endless"])
def test_a_reply_that_runs_into_the_limit_is_not_taken_for_whole(model, pieces):
    model.on(None, Response(body=whole_stream(pieces, "length"), content_type="text/event-stream"))
    with pytest.raises(ReplyCut):
        connect().complete(request())


def test_a_rate_limit_holds_back_every_client_of_that_server(model):
    model.on(None, error(429, headers={"Retry-After": "60"}))
    assert failure().retry_after == 60
    with pytest.raises(Deferred) as caught:
        connect().complete(request())
    assert len(model.asked) == 1 and 0 < caught.value.seconds <= 60


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert faults.retry_after(headers) == seconds


@pytest.mark.parametrize(
    ("name", "refusal", "still_sent"),
    [
        ("temperature", error(400, "Unsupported value: 'temperature'"), 2),
        ("stream_options", Response(422, '{"detail": [{"loc": ["body", "stream_options"], "msg": "Extra"}]}'), 2),
        ("response_format", error(400, "This model does not support json_schema"), 2),
        ("response_format", error(400, "Bad request"), 2),
    ],
)
def test_a_refused_parameter_is_dropped_and_remembered(model, name, refusal, still_sent):
    model.on(None, lambda asked: refusal if name in asked.body else "Hello")
    for _ in range(2):
        assert connect().complete(request(schema=Schema("plan", {}))).text == "Hello"
    assert [name in asked.body for asked in model.asked] == [True, False, False]
    assert len({"temperature", "stream_options", "response_format"} & model.asked[-1].body.keys()) == still_sent


def test_a_refusal_that_no_change_mends_is_reported_and_teaches_nothing(model):
    model.on(None, error(400, "Your region is not served"))
    assert "Your region is not served" in str(failure())
    model.on(None, "Hello")
    connect().complete(request())
    assert "temperature" in model.asked[-1].body


@pytest.mark.parametrize(
    "overflow",
    [
        lambda: error(400, code="context_length_exceeded"),
        lambda: Response(400, json.dumps([{"error": {"message": "It exceeds the maximum number of tokens allowed"}}])),
        lambda: error(429, "Request too large for this model"),
        lambda: error(500, "the request exceeds the available context size"),
        lambda: stream(b'error: {"code": 400, "type": "exceed_context_size_error"}\n\n'),
    ],
)
def test_an_overlong_prompt_loses_its_middle_and_is_sent_again(model, overflow):
    model.on(None, lambda asked: overflow() if len(asked.text) > 3000 else "Hello")
    assert connect().complete(request(f"Start {'data ' * 2000} Question")).text == "Hello"
    assert model.asked[-1].text.startswith("Start") and model.asked[-1].text.endswith("Question")


def test_a_prompt_that_cannot_shrink_is_explained(model):
    model.on(None, error(400, code="context_length_exceeded"))
    assert "too long for the model" in str(failure())


def test_a_server_with_a_known_window_never_gets_more(model, monkeypatch):
    connect(context_tokens=1024).complete(request("data " * 2000))
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert shrink.length(model.asked[0].body["messages"]) < 3 * 1024
    assert connect(base_url=None, model="ollama:x", ollama_host=f"127.0.0.1:{unused_port()}").profile.room < 3 * 4096


@pytest.mark.parametrize(("name", "size"), [("gpt-6-luna", "small"), ("llama3.2:3b", "large"), ("local", "large")])
def test_a_setting_overrides_the_models_size(name, size):
    assert connect(model=name, model_size=size).profile.is_small == (size == "small")


def test_settings_pick_the_model(no_model_set):
    assert connect(api_key="some-key").name == "gpt-6-luna"
    assert connect(api_key="some-key", model="local:smollm2-135m").name == "local:SmolLM2-135M-Instruct"
    assert connect().name == "local"
    names = ["llama3.2:3b", "qwen3:1.7b", "qwen3:14b", "qwen3-30b-a3b", "gpt-6-luna"]
    assert [connect(api_key="some-key", model=name).profile.is_small for name in names] == [
        True,
        True,
        False,
        False,
        False,
    ]
    for name, words in (("gpt-6-luna", "needs OPENAI_API_KEY"), ("local:nothing", "no local model")):
        with pytest.raises(UsageError, match=words):
            connect(model=name)


@pytest.mark.parametrize(("reasoning", "text"), [('{"tasks": []}', '{"tasks": []}'), ("Let me think", None)])
def test_json_that_arrives_as_reasoning_is_the_reply(model, reasoning, text):
    model.on(None, stream(event({"choices": [{"delta": {"reasoning_content": reasoning}}]}), delta("", "stop")))
    with nullcontext() if text else pytest.raises(ModelError, match="empty reply"):
        assert connect().complete(request(schema=Schema("plan", {}))).text == text


@pytest.mark.parametrize(
    ("refusal", "is_sent_again"),
    [
        (error(400, "response_format.json_schema.strict: Input should be True"), False),
        (error(400, "Failed to generate JSON", "json_validate_failed", failed_generation="context length"), True),
    ],
    ids=["Anthropic", "Groq"],
)
def test_one_refused_schema_costs_no_other_request_its_schema(model, refusal, is_sent_again):
    llm, users, ours = connect(), Schema("answer", {}, is_strict=False), Schema("plan", {"type": "object"})
    model.on(None, in_turn(refusal, "Hello"))
    for schema in (users, ours, users):
        assert llm.complete(request(schema=schema)).text == "Hello"
    assert ["response_format" in asked.body for asked in model.asked] == [True, False, True, is_sent_again]


def test_a_server_without_schemas_is_asked_for_plain_json(model):
    is_exact = lambda asked: asked.body["response_format"]["type"] == "json_schema"  # noqa: E731
    model.on(
        None, lambda asked: error(400, "This response_format type is unavailable now") if is_exact(asked) else "{}"
    )
    connect().complete(request("Reply in JSON", schema=Schema("plan", {})))
    assert model.asked[-1].body["response_format"] == {"type": "json_object"}


def test_a_wait_in_the_body_of_a_rate_limit_is_kept_and_named(model):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "47s"}]
    model.on(None, Response(429, json.dumps([{"error": {"code": 429, "message": "Quota used", "details": details}}])))
    caught = failure()
    assert (caught.kind, caught.retry_after) == ("transient", 47)
    assert str(caught).endswith("is limiting requests, and asks for a wait of 47 s (Quota used).")


def test_calls_that_meet_one_outage_cause_no_switch_and_a_long_one_is_not_for_good(model):
    now = [0]
    llm = Failover(connect(), connect(model="spare"), lambda event: None, lambda: now[0])
    model.on(None, lambda asked: error(503) if asked.body["model"] == "scripted" else "Hello")
    for key in "abcabc":
        with pytest.raises(ModelError):
            llm.complete(replace(request(), key=key))
    assert [llm.complete(replace(request(), key=key)).model for key in "ad"] == ["spare", "spare"]
    now[0] += 1000
    assert llm.complete(request()).model == "spare"
    model.on(None, "Hello")
    now[0] += 1000
    assert llm.complete(request()).model == "scripted"
