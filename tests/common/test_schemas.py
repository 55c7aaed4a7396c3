import pytest

from chatbot.common.schemas import fitted


@pytest.mark.parametrize(
    ("value", "schema", "fit"),
    [
        (2.5, {"type": "string"}, "2.5"),
        ("2.5", {"type": "number"}, 2.5),
        ("007", {"type": ["string", "number"]}, "007"),
        ("1.2.3", {"type": "number"}, "1.2.3"),
        ("1", {"type": "string"}, "1"),
        (2.5, {"type": "integer"}, 2.5),
        (True, {"type": "boolean"}, True),
        (False, {"enum": ["yes", "no"]}, "no"),
        (False, {"type": "string"}, False),
        (True, {"type": "number"}, True),
        ("Not Steep", {"type": "string"}, "Not Steep"),
        ("LOW", {"enum": ["low", "high"]}, "low"),
        ([4], {"type": "integer"}, 4),
        ([4], {"type": "array"}, [4]),
        (["a", "b"], {"type": "string"}, "a, b"),
        ([1, 2], {"type": "number"}, [1, 2]),
        (None, {"type": "number"}, None),
        ({"Mean Price": "3", "rows": 9}, {"properties": {"mean_price": {"type": "integer"}}}, {"mean_price": 3}),
        ({"median": 3}, {"properties": {"mean": {"type": "integer"}}}, {"median": 3}),
        ({"a": [1]}, {"properties": {"a": True}}, {"a": [1]}),
    ],
)
def test_only_the_form_changes(value, schema, fit):
    assert repr(fitted(value, schema)) == repr(fit)
