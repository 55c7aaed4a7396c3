import json
from pathlib import Path

import pytest

from chatbot import Chatbot, UsageError
from tests.support.model_server import in_turn, plan, script
from tests.support.processes import ask

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


@pytest.fixture
def answering():
    bot = Chatbot(retries=0)

    def answer(schema, *codes):
        return bot.run(
            {"question": "How many?", "tasks": [script(n, code) for n, code in enumerate(codes)]}, schema=schema
        )

    return answer


def test_a_result_that_fits_is_the_answer_with_no_model_call(answering, model):
    assert answering(COUNT, "{'count': 1229}").answer == {"count": 1229}
    assert answering({"type": "integer"}, "0").answer == 0 and model.asked == []


@pytest.mark.parametrize("first", ['{"count": "many"}', "No JSON", '{"count": 1292}'])
def test_an_answer_that_does_not_fit_or_is_not_borne_out_is_asked_for_again(answering, model, first):
    model.on("structured", in_turn(first, 'Here:\n```json\n{"count": 1229}\n```'))
    run = answering(COUNT, "1229")
    assert (run.answer, run.notes) == ({"count": 1229}, []) and "was rejected" in model.asked[1].text


def test_what_is_missing_or_unverified_goes_into_the_notes(answering, model):
    model.on("structured", '{"count": 1292}')
    run = answering(COUNT, "1229", "1 / 0")
    assert (run.status, run.answer, [note.split()[0] for note in run.notes]) == (
        "partial",
        {"count": 1292},
        ["Missing:", "Unverified,"],
    )


@pytest.mark.parametrize("reply", ['{"value": ["a", "b"]}', '["a", "b"]'])
def test_a_schema_need_not_be_of_an_object(answering, model, reply):
    model.on("structured", reply)
    schema = {"type": "array", "items": {"$ref": "#/$defs/word"}, "$defs": {"word": {"type": "string"}}}
    assert answering(schema, "'a b'").answer == ["a", "b"]


ROW = {"type": "object", "properties": {"name": {"type": "string"}, "case": {"type": "integer"}}}
ROWS = {"type": "array", "items": ROW}
WRAPPED = {
    "type": "object",
    "properties": {"towns": {"type": "array", "items": {"$ref": "#/$defs/row"}}},
    "required": ["towns"],
    "$defs": {"row": ROW},
}
TOWNS = [{"name": f"town {n}", "case": n * n} for n in range(300)]


@pytest.mark.parametrize(("schema", "expected"), [(ROWS, TOWNS), (WRAPPED, {"towns": TOWNS})])
@pytest.mark.parametrize(
    ("code", "columns"),
    [
        ("{f'town {n}': n * n for n in range(300)}", {"name": "(key)", "case": "Value"}),
        ("{'n': [n * n for n in range(300)], 't': [f'town {n}' for n in range(300)]}", {"name": "t", "case": "n"}),
    ],
)
def test_code_copies_a_long_table_and_the_model_only_names_its_columns(
    answering, model, schema, expected, code, columns
):
    model.on("columns", json.dumps({"columns": columns, "rows": "all"}))
    assert answering(schema, code).answer == expected
    assert [asked.kind for asked in model.asked] == ["columns"] and "town 9" not in model.asked[0].text


@pytest.mark.parametrize(
    ("name", "case", "rows"),
    [("(key)", "Value", "some"), ("(key)", "(none)", "all"), ("Value", "Value", "all"), ("Value", "(key)", "all")],
)
def test_a_table_that_is_not_the_answer_as_it_stands_is_left_to_the_model(answering, model, name, case, rows):
    model.on("columns", json.dumps({"columns": {"name": name, "case": case}, "rows": rows}))
    model.on("structured", json.dumps(TOWNS[9:10]))
    assert answering(ROWS, "{f'town {n}': n * n for n in range(10)}").answer == TOWNS[9:10]


def test_a_doubted_figure_is_not_mended_by_leaving_it_out(answering, model):
    first = [{"name": "Oslo", "case": 1250}]
    model.on("structured", in_turn(json.dumps(first), "[]"))
    run = answering(ROWS, "{'Oslo': 17.5}")
    assert run.answer == first and run.notes[0].startswith("Unverified")


def test_no_value_that_does_not_fit_is_ever_given(answering, model):
    model.on("structured", "[]")
    run = answering(COUNT, "1229")
    assert (run.status, run.answer, len(model.asked)) == ("partial", None, 3) and "fits the schema" in run.error


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "https://example.org/s.json"}, "absent.json"])
def test_a_bad_schema_is_refused_before_any_call(bot, model, schema):
    with pytest.raises(UsageError):
        bot.ask("How many?", schema=schema)
    assert model.asked == []


@pytest.mark.slow
def test_standard_output_holds_the_json_alone(model):
    model.on("plan", plan(script("a", "open('x.txt', 'w').write('x')\n{'count': 3}")))
    Path("s.json").write_text(json.dumps(COUNT))
    done = ask("How many?", "--schema", "s.json")
    assert json.loads(done.stdout) == {"count": 3} and "x.txt" in done.stderr


def test_a_result_is_neither_rounded_nor_respelled_by_the_questions_words(bot, model):
    question = 'Give the slope to 2 decimals. Is it "steep" or "flat"?'
    types = {"slope": "number", "p": "string", "kind": "string"}
    schema = {"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}}
    code = "{'slope': 0.125, 'p': 0.5, 'Kind': 'Flat', 'rows': 9}"
    run = bot.run({"question": question, "tasks": [script("a", code)]}, schema=schema)
    assert (run.answer, model.asked) == ({"slope": 0.125, "p": "0.5", "kind": "Flat"}, [])
