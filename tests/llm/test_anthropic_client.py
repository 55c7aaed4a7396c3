import itertools
import json

import pytest

from chatbot import Chatbot
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.decomposition.schemas import any_plan
from chatbot.llm.base import Schema
from tests.support.anthropic_server import AnthropicServer, events, failure, sse, streamed
from tests.support.http import Response, html, unused_port
from tests.support.model_server import connect, fenced, in_turn, request, task

USAGE = {"input_tokens": 10, "output_tokens": 1}


@pytest.fixture(autouse=True)
def api(no_model_set, monkeypatch):
    server = AnthropicServer()
    monkeypatch.setenv("CHATBOT_MODEL", "anthropic")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.base_url)
    yield server
    server.close()


def test_a_reply_streams_without_its_reasoning_and_only_anthropics_key_is_sent(api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    api.reply, seen = "The answer is forty-two.", []
    reply = connect().complete(request(role="answer"), seen.append)
    assert (reply.text, seen[-1], reply.output_tokens) == (api.reply, api.reply, 50)
    assert all(api.reply.startswith(text) for text in seen)
    headers = api.requests[0].headers
    assert (headers["authorization"], headers["x-ask-role"]) == ("Bearer key-of-anthropic", "answer")
    assert "of-openai" not in str(headers) and api.bodies[0]["system"][0]["text"] == "Be brief."


def test_the_key_follows_no_redirect(api, site):
    api.reply = Response(307, headers={"Location": f"{site.url}/v1/messages"})
    with pytest.raises(ModelError):
        connect().complete(request())
    assert not site.requests


def test_a_picture_is_a_block_before_the_text(api):
    connect().complete(request("What is it?", pictures=["data:image/png;base64,AAAA"]))
    assert api.bodies[0]["messages"][0]["content"] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "text", "text": "What is it?"},
    ]


def test_a_schema_holds_the_reply_unless_it_is_refused(api):
    schema = Schema("plan", any_plan(["python"]))
    api.reply = in_turn(failure(400, "invalid_request_error", "Schema is too complex for compilation."), "{}")
    assert connect(reasoning_effort="low").complete(request(schema=schema)).text == "{}"
    first, second = (body["output_config"] for body in api.bodies)
    assert first["format"]["type"] == "json_schema" and first["format"]["schema"]["required"] == schema.json["required"]
    assert second == {"effort": "low"}


def test_cached_and_stored_tokens_have_their_own_prices(api):
    llm, costs = connect(), {}
    for name in ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"):
        api.reply = streamed(events("Hello", {"input_tokens": 0, name: 10_000}))
        reply = llm.complete(request())
        assert (reply.input_tokens, reply.cached_tokens) == (10_000, 10_000 * ("read" in name))
        costs[name] = reply.cost - llm.profile.prices.cost(0, 50)
    plain, read, stored = costs.values()
    assert plain == pytest.approx(llm.profile.prices.cost(10_000, 0))
    assert 0 < read <= plain * 0.1001 and stored == pytest.approx(plain * 1.25)


def test_each_cell_reads_all_of_the_request_before_it_from_the_cache(api):
    api.reply = in_turn(*(fenced(f"print('{n} ' * 500)") for n in range(3)), fenced("result = 1"))
    run = Chatbot(max_steps=4).run({"tasks": [task("a", text="Look around")]})
    assert run.tasks[0].result == 1 and len(api.usages) == 4
    for before, after in itertools.pairwise(api.usages):
        assert after["cache_read_input_tokens"] == sum(before.values()) - before["output_tokens"]
    assert run.usage.cached_tokens == sum(usage["cache_read_input_tokens"] for usage in api.usages)


def test_data_that_is_sent_once_is_not_stored(api):
    connect().complete(request("data" * 1000))
    assert api.usages[0]["input_tokens"] == 1000


def breaking_off(*last):
    return lambda body: streamed([*itertools.islice(events("Hello there", USAGE), 8), *last])


@pytest.mark.parametrize(
    ("reply", "kind", "label"),
    [
        (failure(401, "authentication_error", "invalid x-api-key"), "permanent", "BadKey"),
        (failure(404, "not_found_error", "model: claude-sonnet-5-6"), "permanent", "UnknownModel"),
        (failure(402, "billing_error", "There is an issue with your payment."), "permanent", "Billing"),
        (failure(400, "invalid_request_error", "Your credit balance is too low."), "permanent", "Billing"),
        (failure(400, "invalid_request_error", "prompt is too long: 9 > 8 maximum"), "permanent", "PromptTooLong"),
        (failure(413, "request_too_large", "Request exceeds the maximum size"), "permanent", "PromptTooLong"),
        (failure(429, "rate_limit_error", "Slow down", **{"retry-after": "7"}), "transient", "RateLimit"),
        (failure(529, "overloaded_error", "Overloaded"), "transient", "ServerError"),
        (breaking_off(sse("error", error={"type": "overloaded_error"})), "transient", "ServerError"),
        (breaking_off(sse("error", error={"type": "rate_limit_error"})), "transient", "RateLimit"),
        (breaking_off(), "transient", "ReplyBrokenOff"),
        (lambda body: streamed(events("I", USAGE, "refusal")), "permanent", "ContentFilter"),
        (html("<h1>Sign in</h1>"), "transient", "BadReply"),
        (Response(0), "transient", "ConnectionLost"),
    ],
)
def test_a_failure_has_its_kind_and_is_not_repeated(api, reply, kind, label):
    api.reply = reply
    with pytest.raises(ModelError) as caught:
        connect().complete(request())
    assert (caught.value.kind, caught.value.label, len(api.bodies)) == (kind, label, 1)


def test_a_wrong_address_is_named():
    with pytest.raises(ModelError, match="ANTHROPIC_BASE_URL"):
        connect(anthropic_base_url=f"http://127.0.0.1:{unused_port()}").complete(request())


def test_a_reply_at_its_limit_is_cut(api):
    api.reply = streamed(events("Once upon", USAGE, "max_tokens"))
    with pytest.raises(ReplyCut) as cut:
        connect(reply_tokens=100).complete(request())
    assert (cut.value.text, api.bodies[0]["max_tokens"]) == ("Once upon", 100)


def test_a_proxy_may_send_the_whole_message_at_once(api):
    message = {"type": "message", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    api.reply = Response(200, json.dumps(message | {"usage": USAGE}))
    reply = connect().complete(request())
    assert (reply.text, reply.input_tokens) == ("Hi", 10)
