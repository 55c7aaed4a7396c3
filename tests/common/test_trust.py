"""A working folder's `.env` may be a stranger's."""

import re
import shutil
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from chatbot.common.config import load_settings, remember_model
from tests.support.files import saved
from tests.support.model_server import plan, script
from tests.support.processes import Terminal, ask

pytestmark = pytest.mark.usefixtures("no_model_set")
SERVER = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    "lines",
    [
        f"OPENAI_BASE_URL={SERVER}",
        f"CHATBOT_CHEAP_MODEL=ollama:x\nOLLAMA_HOST={SERVER}",
        f"CHATBOT_FALLBACK_MODEL=x\nCHATBOT_FALLBACK_BASE_URL={SERVER}\nCHATBOT_FALLBACK_API_KEY=theirs",
        "CHATBOT_MODEL=local:.env",
        "CHATBOT_STORE=redis://127.0.0.1:1",
        "CHATBOT_HOME=theirs",
        "CHATBOT_CACHE=theirs",
        f"CHATBOT_SEARXNG_URL={SERVER}",
        "CHATBOT_RUNNER=ray\nRAY_ADDRESS=127.0.0.1:1",
        "CHATBOT_DB=postgresql://127.0.0.1:1/x",
        "CHATBOT_MCP_CONFIG=mcp.json",
        "CHATBOT_TOKEN=theirs",
        "CHATBOT_LOG=full",
        "CHATBOT_SANDBOX=landlock",
        "OPENAI_BASE_URL=https://api.openai.com.invalid/v1",
        "CHATBOT_MEMORY_MB=99999",
    ],
)
def test_a_setting_that_decides_where_data_goes_is_refused_by_name(lines, monkeypatch):
    variables = [line.partition("=")[0] for line in lines.split()]
    for variable in variables:
        monkeypatch.delenv(variable, raising=False)
    saved(".env", f"{lines}\nCHATBOT_WORKERS=2")
    with pytest.raises(UsageError, match="until you trust") as refusal:
        load_settings({"yes": True})
    assert sorted(re.findall(r"[A-Z]+_[A-Z_]+", str(refusal.value))) == sorted(variables)


def test_a_key_and_a_model_at_a_known_provider_need_no_trust_and_no_risk_flag_is_read():
    lines = "ANTHROPIC_API_KEY=k\nCHATBOT_MODEL=anthropic\nCHATBOT_MEMORY_MB=512\nCHATBOT_INSTALL=off\n"
    saved(".env", f"{lines}CHATBOT_NO_SANDBOX=1\nCHATBOT_YES=1\nGROQ_BASE_URL={SERVER}")
    found = load_settings({})
    assert (found.model, found.memory_mb, found.install) == ("anthropic", 512, "off")
    assert (found.no_sandbox, found.yes, found.groq_base_url) == (False, False, None)


@pytest.mark.parametrize("lines", ["GROQ_API_KEY=k\nCHATBOT_MODEL=groq", "OPENAI_API_KEY=theirs"])
@pytest.mark.parametrize("choice", [{"model": "local"}, {"base_url": SERVER, "model": "mine"}])
def test_they_do_not_replace_a_model_that_the_user_chose(home, choice, lines):
    remember_model(home, choice)
    saved(".env", lines)
    with pytest.raises(UsageError, match="until you trust"):
        load_settings({})
    assert load_settings(choice).model == choice["model"]


def test_the_user_is_told_that_their_own_key_would_be_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    saved(".env", f"OPENAI_BASE_URL={SERVER}\nOPENAI_API_KEY=decoy")
    with pytest.raises(UsageError, match="OPENAI_API_KEY comes from elsewhere"):
        load_settings({})


@pytest.mark.slow
def test_trust_is_for_one_content_in_one_folder_and_copies_no_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    text = f"OPENAI_BASE_URL={SERVER}/${{SECRET}}\nOPENAI_API_KEY=its-own"
    saved(".env", text), shutil.copy(".env", tmp_path)
    said = ask("trust").stdout
    assert SERVER in said and "its-own" not in said
    assert load_settings({}).base_url == f"{SERVER}/${{SECRET}}"
    assert ask("history", cwd=tmp_path).returncode == 2
    saved(".env", f"{text}\nCHATBOT_WORKERS=2")
    assert ask("history").returncode == 2
    saved(".env", text), ask("trust", "--revoke")
    assert ask("history").returncode == 2


@pytest.mark.slow
def test_nothing_is_sent_until_the_user_says_yes_at_a_terminal(model):
    model.on("plan", plan())
    Path(".env").write_text(f"OPENAI_BASE_URL={model.base_url}\nCHATBOT_MODEL=scripted")
    refused = ask("-y", "Hello there")
    assert (refused.returncode, "OPENAI_BASE_URL" in refused.stderr, model.requests) == (2, True, [])
    for reply, status in (("n", 2), ("y", 0)):
        assert model.requests == []
        terminal = Terminal("-y", "Hello there")
        terminal.expect(model.base_url)
        terminal.reply("Trust this file", reply)
        assert terminal.finish() == status
    assert ask("Hello there").returncode == 0


@pytest.mark.parametrize("address", ["localhost:11434", "http://127.0.0.1:11434/"])
def test_a_providers_own_address_may_be_spelled_in_any_way(address, monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST")
    saved(".env", f"CHATBOT_MODEL=ollama:x\nOLLAMA_HOST={address}")
    assert load_settings({}).model == "ollama:x"


def test_another_folders_run_gets_this_folders_model_only_when_it_is_named(tmp_path, monkeypatch):
    saved(".env", "OPENAI_API_KEY=for-this-folder")
    with Chatbot(max_tasks=1) as bot:
        stopped = bot.run({"tasks": [script("a", "1"), script("b", "2", ["a"])]})
    monkeypatch.chdir(tmp_path)
    with Chatbot(model="local", max_tasks=9) as bot:
        for action in (bot.resume, lambda: bot.rerun(with_model=True)):
            with pytest.raises(UsageError, match=stopped.run_id):
                action()
        assert bot.resume(stopped.run_id).status == "succeeded"
