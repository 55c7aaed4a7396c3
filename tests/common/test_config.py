import re
from pathlib import Path

import pytest

from chatbot import UsageError
from chatbot.common import config
from chatbot.common.config import VARIABLES, Settings, load_settings, remember_model
from tests.support.processes import ROOT


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "_CHECKOUT", tmp_path)
    (tmp_path / "ask.py").touch()
    return tmp_path


def test_each_source_yields_to_the_one_above(checkout, monkeypatch):
    (checkout / ".env").write_text("CHATBOT_WORKERS=1\nCHATBOT_RETRIES=1\nCHATBOT_TIMEOUT=1\nCHATBOT_REPLANS=1")
    Path(".env").write_text("CHATBOT_WORKERS=2\nCHATBOT_RETRIES=2\nCHATBOT_TIMEOUT=2")
    monkeypatch.setenv("CHATBOT_WORKERS", "3")
    monkeypatch.setenv("CHATBOT_RETRIES", "3")
    settings = load_settings({"workers": 4, "retries": None})
    assert (settings.workers, settings.retries, settings.timeout, settings.replans) == (4, 3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_env_files_are_read_as_editors_save_them(encoding, no_model_set):
    Path(".env").write_bytes('OPENAI_API_KEY = "quoted-key"\r\nexport CHATBOT_WORKERS=2 # two\r\n'.encode(encoding))
    settings = load_settings({})
    assert (settings.api_key.get_secret_value(), settings.workers) == ("quoted-key", 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CHATBOT_WORKERS", "many"),
        ("CHATBOT_TIMEOUT", "nan"),
        ("CHATBOT_WEB", "maybe"),
        ("OPENAI_BASE_URL", "localhost:11434"),
        ("OPENAI_BASE_URL", "http://localhost:port"),
        ("OPENAI_API_KEY", "sk-with…ellipsis"),
        ("CHATBOT_STORE", "postgres://user:hunter2@db"),
        ("CHATBOT_INPUT_PRICE", "1"),
    ],
)
def test_a_bad_setting_is_named_without_showing_a_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name) as caught:
        load_settings({})
    assert "hunter2" not in str(caught.value) and "ellipsis" not in str(caught.value)


def test_the_remembered_choice_holds_until_a_key_or_server_is_set(no_model_set, home, monkeypatch):
    path = remember_model(home, {"base_url": "http://127.0.0.1:1/v1", "api_key": "it's #1\\", "model": "m"})
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_settings({}).api_key.get_secret_value() == "it's #1\\"
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert (load_settings({}).base_url, load_settings({}).model) == (None, None)


def test_the_example_lists_every_setting_with_its_default():
    listed = dict(re.findall(r"^# (\w+)=(.*)$", (ROOT / ".env.example").read_text(), re.MULTILINE))
    assert listed.keys() == set(VARIABLES.values())
    for name, variable in VARIABLES.items():
        field = Settings.model_fields[name]
        assert listed[variable] == ("" if field.default_factory or field.default is None else str(field.default))


def test_an_env_file_that_is_not_text_is_refused():
    Path(".env").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(UsageError, match="binary"):
        load_settings({})
