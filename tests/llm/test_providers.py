"""Each provider as a loopback server that answers as its documentation says."""

import itertools
import json
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.api.model_list import list_models
from chatbot.common.config import VARIABLES, load_settings, remember_model
from chatbot.common.errors import ModelError, ReplyCut
from chatbot.common.providers import PROVIDERS
from chatbot.llm.address import address_of
from chatbot.llm.price_list import listed_info
from tests.support.http import Response
from tests.support.model_server import connect, delta, error, event, plan, request, stream, task, whole_stream

HOSTED = [provider for provider in PROVIDERS.values() if provider.key_setting and provider.name != "openai"]
COMPATIBLE = [provider for provider in HOSTED if provider.name != "anthropic"]


@pytest.fixture
def every_key(no_model_set, monkeypatch, model):
    for provider in HOSTED:
        monkeypatch.setenv(VARIABLES[provider.key_setting], f"key-of-{provider.name}")
        monkeypatch.setenv(VARIABLES[provider.url_setting], f"{model.base_url}/{provider.name}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")


def reply_with(**usage):
    return lambda asked: Response(body=whole_stream(["Hello"], **usage), content_type="text/event-stream")


@pytest.mark.parametrize("provider", COMPATIBLE, ids=lambda provider: provider.name)
def test_a_provider_gets_its_own_key_and_nothing_of_anothers(every_key, model, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-of-openai")
    reply = connect(model=f"{provider.name}:some/model:free").complete(request())
    assert (reply.model, model.asked[0].body["model"]) == (f"{provider.name}:some/model:free", "some/model:free")
    for sent in model.requests:
        assert f"/{provider.name}/" in sent.path and "of-openai" not in str(sent.headers)
        assert sent.headers["authorization"] == f"Bearer key-of-{provider.name}"


@pytest.mark.parametrize("provider", [one for one in PROVIDERS.values() if one.model], ids=lambda one: one.name)
def test_each_default_model_has_a_known_price(provider):
    assert listed_info(provider, provider.model).prices.input > 0


def test_a_name_means_the_servers_model_while_a_server_is_set(model, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "key-of-mistral")
    connect(model="mistral:7b").complete(request())
    assert model.asked[0].body["model"] == "mistral:7b" and "key-of-mistral" not in str(model.requests)


def test_a_key_alone_chooses_no_provider(no_model_set):
    assert connect(anthropic_api_key="key-of-anthropic").name == "local"
    assert connect(anthropic_api_key="key-of-anthropic", model="anthropic").name == "anthropic:claude-sonnet-5-6"
    with pytest.raises(UsageError, match="Google Gemini needs GEMINI_API_KEY"):
        connect(anthropic_api_key="key-of-anthropic", api_key="key-of-openai", model="gemini:any")


def test_a_second_model_is_at_the_first_ones_provider(every_key, model):
    model.on("think", "Seen")
    run = Chatbot(model="groq:big", cheap_model="little").run({"tasks": [task("a", "think", "Go")]})
    assert run.model == "groq:little"


def test_a_chosen_provider_is_not_displaced_by_another_key(every_key, home):
    remember_model(home, {"model": "groq:big"})
    assert connect().name == "groq:big"


def test_a_folders_env_cannot_redirect_a_providers_key_and_an_unused_one_does_no_harm(no_model_set, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
    Path(".env").write_text("ANTHROPIC_BASE_URL=http://127.0.0.1:1\nGROQ_BASE_URL=nonsense")
    assert connect().name == "local"
    for settings in ({"model": "anthropic"}, {"cheap_model": "Anthropic:x"}, {"fallback_model": "anthropic:x"}):
        with pytest.raises(UsageError, match="comes from elsewhere"):
            load_settings(settings)


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({"model": "ollama:x", "ollama_host": "box"}, "http://box:11434/v1"),
        ({"model": "ollama:x", "ollama_host": "box:80"}, "http://box:80/v1"),
        ({"model": "azure:x", "azure_openai_endpoint": "https://n.example/"}, "https://n.example/openai/v1"),
        ({"model": "anthropic", "anthropic_base_url": "https://proxy.example"}, "https://proxy.example/v1"),
    ],
)
def test_addresses_are_read_as_the_providers_own_tools_read_them(every_key, settings, url):
    assert address_of(load_settings(settings)).url == url


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_base_url_may_have_a_query(model, ending):
    connect(base_url=f"{model.base_url}{ending}?api-version=2030-01-01").complete(request())
    assert model.requests[-1].path.endswith("/v1/chat/completions?api-version=2030-01-01")
    assert model.requests[-1].headers["api-key"] == "the-tests-own-key"


def test_a_refused_key_is_named_by_its_variable(every_key, model):
    model.on(None, Response(400, json.dumps([{"error": {"code": 400, "message": "Please pass a valid API key"}}])))
    with pytest.raises(UsageError, match=r"Google Gemini refused the key.*GEMINI_API_KEY"):
        connect(model="gemini").complete(request())


OLLAMA = {
    "/v1/models": {"data": [{"id": "m:latest", "owned_by": "library"}]},
    "/api/tags": {"models": [{"name": "m:latest", "details": {"parameter_size": "3.2B"}}]},
    "/api/show": {"capabilities": ["completion", "vision"]},
    "/api/ps": {"models": [{"name": "m:latest", "context_length": 32768}]},
}
PRICED = {"pricing": {"prompt": "0.000002", "completion": "0.00001"}, "architecture": {"input_modalities": ["text"]}}


def listing(**fields):
    return {"/v1/models": {"data": [{"id": "other"}, {"id": "m", **fields}]}}


@pytest.mark.parametrize(
    ("routes", "context", "is_small", "sees", "input_price"),
    [
        (listing(context_window=131072), 131072, False, None, None),
        (listing(max_context_length=262144, capabilities={"vision": True}), 262144, False, True, None),
        (listing(context_length=200000, **PRICED), 200000, False, False, 2),
        (listing(max_model_len=8192, owned_by="vllm"), 8192, False, None, 0),
        (
            {"/v1/models": {"data": [{"id": "x.gguf", "meta": {"n_params": 10**9, "n_ctx": 2048}}]}},
            2048,
            True,
            None,
            None,
        ),
        (OLLAMA, 32768, True, True, 0),
        (OLLAMA | {"/api/ps": {"models": []}}, 4096, True, True, 0),
        (
            {"/api/v0/models": {"data": [{"id": "m", "type": "vlm", "loaded_context_length": 9000}]}},
            9000,
            False,
            True,
            0,
        ),
        (listing(context_window="plenty"), 32000, False, None, None),
        ({"/v1/models": ["odd"], "/api/tags": 7}, 32000, False, None, None),
    ],
    ids=["Groq", "Mistral", "OpenRouter", "vLLM", "llama.cpp", "Ollama", "unloaded", "LM Studio", "odd field", "odd"],
)
def test_the_server_says_what_its_model_is(model, routes, context, is_small, sees, input_price):
    model.routes = routes
    profile = connect(model="m").profile
    assert (profile.context_tokens, profile.is_small, profile.sees_images) == (context, is_small, sees)
    assert (profile.prices and profile.prices.input) == input_price


def groq_with_a_limit_of(limit):
    def reply(asked):
        requested = len(asked.text) // 4 + asked.body["max_completion_tokens"]
        said = f"Request too large for model `m` on tokens per minute (TPM): Limit {limit}, Requested {requested}"
        return error(413, said, "rate_limit_exceeded", type="tokens") if requested > limit else "Hello"

    return reply


def test_groq_is_asked_for_a_reply_that_fits_the_minute_and_the_prompt_stays_whole(every_key, model):
    model.on(None, groq_with_a_limit_of(8000))
    assert connect(model="groq").complete(request("word" * 5000)).text == "Hello"
    sent = [(len(asked.text), asked.body["max_completion_tokens"]) for asked in model.asked]
    assert sent == [(20_000, 4096), (20_000, 3000)]


def test_a_prompt_above_groqs_minute_is_a_rate_limit(every_key, model):
    model.on(None, groq_with_a_limit_of(8000))
    with pytest.raises(ModelError, match="8,000 tokens a minute") as caught:
        connect(model="groq").complete(request("word" * 9000))
    assert (caught.value.label, len(model.asked)) == ("RateLimit", 1)


def test_a_replys_limit_goes_by_the_name_that_the_server_takes(model):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model.on(None, lambda asked: refusal if "max_tokens" in asked.body else "Hello")
    connect().complete(request())
    connect(reply_tokens=500).complete(request())
    limits = [{name: n for name, n in asked.body.items() if name.startswith("max")} for asked in model.asked]
    assert limits == [{}, {"max_tokens": 500}, {"max_completion_tokens": 500}]


def test_only_ollama_is_told_not_to_think_and_only_unless_the_user_says_otherwise(every_key, model):
    for settings in ({"model": "ollama:m"}, {"model": "ollama:m", "reasoning_effort": "high"}, {"model": "groq"}):
        connect(ollama_host=model.base_url, **settings).complete(request())
    assert [asked.body.get("reasoning_effort") for asked in model.asked] == ["none", "high", None]


def test_a_model_that_must_think_is_left_to(every_key, model):
    model.on(
        None, lambda asked: error(400, 'invalid think value: "none"') if "reasoning_effort" in asked.body else "Hi"
    )
    assert connect(model="ollama:m", ollama_host=model.base_url).complete(request()).text == "Hi"
    assert len(model.asked) == 2 and "temperature" in model.asked[1].body


def test_reasoning_without_end_is_cut(model):
    thought = event({"choices": [{"delta": {"content": "", "reasoning": "hm " * 5000}}]})
    model.on(None, Response(body=itertools.repeat(thought), content_type="text/event-stream"))
    with pytest.raises(ReplyCut):
        connect().complete(request())


def test_settings_override_what_is_known(model):
    profile = connect(
        model="gpt-6-luna", context_tokens=5000, input_price=7, output_price=8, model_images="off"
    ).profile
    assert (profile.context_tokens, profile.prices[:2], profile.sees_images) == (5000, (7, 8), False)


def test_a_plan_of_scripts_never_contacts_the_models_server(run_code, model):
    assert run_code("1").result == 1 and not model.requests


def test_cost_comes_from_the_price_list_with_cached_tokens_at_their_own_rate(model):
    costs = []
    for cached in (0, 80):
        model.on("think", reply_with(prompt_tokens_details={"cached_tokens": cached}))
        usage = Chatbot(model="gpt-6-luna", max_cost=1).run({"tasks": [task("a", "think", "Go")]}).usage
        assert usage.cached_tokens == cached
        costs.append(usage.cost)
    assert (
        costs[0] == pytest.approx(connect(model="gpt-6-luna").profile.prices.cost(100, 10)) and 0 < costs[1] < costs[0]
    )


def test_usage_is_read_in_each_providers_form(every_key, model):
    model.on(None, reply_with(prompt_cache_hit_tokens=64, total_tokens=500, cost=0.25))
    reply = connect(model="openrouter:m").complete(request())
    assert (reply.cached_tokens, reply.output_tokens, reply.cost) == (64, 400, 0.25)


@pytest.mark.parametrize(("behind", "status"), [("gpt-6-luna", "succeeded"), ("unheard-of", "partial")])
def test_an_azure_deployment_is_priced_by_the_model_behind_it(every_key, model, behind, status):
    model.on(None, lambda asked: stream(event({"model": behind, "choices": []}), delta("Hello", "stop")))
    run = Chatbot(model="azure:mine", max_cost=1).run(
        {"tasks": [task("a", "think", "Go"), task("b", "think", "On", "a")]}
    )
    assert (run.status, bool(run.usage.cost)) == (status, status == "succeeded")


def test_a_call_that_would_pass_the_budget_is_not_made(model):
    run = Chatbot(input_price=1e6, output_price=1, max_cost=1).ask("Hi")
    assert "--max-cost" in run.error and not model.asked


def test_a_hosted_fallback_counts_at_its_own_prices(model, tmp_path):
    Path("broken.gguf").write_bytes(b"GGUF")
    model.on("plan", plan())
    settings = {"model": "local:broken.gguf", "max_cost": 1, "cache": tmp_path / "cache"}
    run = Chatbot(**settings, fallback_model="gpt-6-luna").ask("Hi")
    assert run.usage.cost == pytest.approx(connect(model="gpt-6-luna").profile.prices.cost(200, 20))
    with pytest.raises(UsageError, match="--max-cost needs the price"):
        Chatbot(**settings, fallback_model="unlisted").ask("Hi")


def test_a_fallback_is_not_charged_at_the_main_models_prices(model):
    model.on(None, lambda asked: error(402) if asked.body["model"] == "scripted" else "Seen")
    bot = Chatbot(fallback_model="gpt-6-luna", input_price=1000, output_price=1000)
    assert 0 < bot.run({"tasks": [task("a", "think", "Go")]}).usage.cost < 0.001


def test_the_list_has_what_can_be_used_and_contacts_no_hosted_provider(every_key, model, monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY")
    monkeypatch.setenv("OLLAMA_HOST", model.base_url)
    model.routes = OLLAMA
    listed = {one.name: one for one in list_models({})}
    assert listed["ollama:m:latest"].ready and listed["openai:gpt-6-luna"].in_use
    assert "1,000,000 tokens" in listed["anthropic:claude-sonnet-5-6"].detail
    assert listed["groq:openai/gpt-oss-120b"].detail == "needs GROQ_API_KEY" and not listed["lmstudio:NAME"].ready
    assert "key-of" not in str(model.requests) and connect(model="ollama").name == "ollama:m:latest"
