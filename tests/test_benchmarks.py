"""The accuracy benchmark's scoring, on data of our own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.accuracy.scoring import words_are_right
from tests.support.model_server import plan, script
from tests.support.processes import ROOT


@pytest.mark.slow
def test_scoring_is_strict_and_a_stopped_run_goes_on(model, monkeypatch):
    Path("data/dabench/tables").mkdir(parents=True)
    Path("data/dabench/tables/t.csv").write_text("n\n1\n")
    shared = {"question": "Q", "constraints": "C", "format": "@a[x] @b[y]", "file_name": "t.csv", "level": "easy"}
    expected = [[["a", "1.50"], ["b", "No"]], [["a", "1.51"]], [["a", "1.5"], ["b", "no"]]]
    lines = [json.dumps(shared | {"id": n, "answers": answers}) for n, answers in enumerate(expected)]
    lines = [line for kept in lines for line in (kept, json.dumps(shared | {"id": "held out", "answers": []}))]
    Path("data/dabench/questions.jsonl").write_text("\n".join(lines))
    model.on("plan", plan(script("a", "{'a': 1.5, 'b': 'No'}")))
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'src'}")
    command = [sys.executable, "-m", "benchmarks.accuracy", "data", "results", "dabench-easy"]
    subprocess.run([*command, "--first", "1"], check=True)
    assert (
        "1 of 3 right, 0 wrong and flagged, 2 wrong and not flagged"
        in subprocess.run(command, capture_output=True, text=True).stdout
    )
    assert len(model.asked) == 3 and not any("1.51" in json.dumps(asked.body) for asked in model.asked)


@pytest.mark.parametrize(
    ("answer", "expected", "is_right"),
    [
        ("It is 1,234.57.", [1234.567], True),
        ("Es sind 1.234,57 Euro.", [1234.567], True),
        ("It is 3.", [3.4], False),
        ("**Assumed:** It uses 7 columns.\n\nFees in 2024: **3.4**\n\nHow many? **7**", [3.4, 7], True),
        ("Fees in 2024: **3.4**", [2024], False),
        ("Top 3? **Ann, Bo**", ["Ann", "Bo", "Cy"], False),
        ("Who? **Ann, Bo, Cy**", ["Ann"], False),
        ("Top 3? **7**", [3], False),
        ("| a |\n| --- |\n| Ann |\n| Bo |\n| Cy |", ["Ann"], False),
        ("It is 7.\n\n**Doubt:**\n\n- Another gave `5`.", [5], False),
    ],
)
def test_an_answer_in_words_must_state_the_values_and_little_else(answer, expected, is_right):
    assert words_are_right(answer, expected, "Top 3?") is is_right
