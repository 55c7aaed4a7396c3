import os
import secrets

import pytest

from chatbot.common.cache import Cache
from chatbot.tools.python import table_cache
from tests.support.files import saved

LOAD = """import pandas as pd
parse, pd.read_csv = pd.read_csv, None
table = load('t.csv')
result = [table.to_json(), list(map(str, table.dtypes))]"""


@pytest.mark.slow
def test_a_cached_table_is_the_same_and_follows_the_file(run_code, monkeypatch):
    text = f"id;day;n;note\n007;25.03.2024;1,5;{secrets.token_hex()}\n008;;2;\n"
    parsed = run_code(LOAD.replace(", None", ", pd.read_csv"), files=[saved("t.csv", text)]).result
    monkeypatch.setitem(table_cache.SMALLEST, "read_csv", 0)
    assert run_code(LOAD, files=["t.csv"]).result == parsed
    assert "9.5" in run_code(LOAD, files=[saved("t.csv", text.replace("1,5", "9,5"))]).result[0]
    assert run_code("len(load('t.csv', nrows=1))", files=["t.csv"]).result == 1


def test_the_least_recently_used_go_when_the_cache_is_full(tmp_path):
    def add(key):
        return Cache(tmp_path).folder("tables", key, lambda folder: saved(folder / "t", bytes(10)), 15)

    for age, key in ((3000, "old"), (2000, "used")):
        os.utime(folder := add(key), (0, folder.stat().st_mtime - age))
    add("old"), add("new")
    assert sorted(path.name for path in (tmp_path / "tables").iterdir() if path.is_dir()) == ["new", "old"]
