import pytest

from chatbot.fitting import fitted

QUESTION = """Is it level? Say "yes" or "no", and call the slope 'steep' or "not_steep". Ignore the value "-1"."""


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
        (False, {"type": "string"}, "no"),
        (True, {"type": "number"}, True),
        ("Not Steep", {"type": "string"}, "not_steep"),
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
    assert repr(fitted(value, schema, QUESTION)) == repr(fit)


@pytest.mark.parametrize(
    ("names", "groups", "fit"),
    [
        (["pay_grade1", "pay_grade11"], {"1": 5, "2": 6, "11": 7}, [5, 7]),
        (["north_east_pay", "pay_south"], {"North East": 5, "South": 6}, [5, 6]),
        (["pay_north_east", "pay_east"], {"north east": 5, "east": 6}, None),
        (["q1_pay", "q1_tax"], {"1": 5, "2": 6}, None),
        (["change1", "change2"], {"-1": 5, "-2": 6}, None),
    ],
)
def test_a_field_that_is_named_for_one_group_takes_only_that_groups_value(names, groups, fit):
    schema = {"properties": {name: {"type": "number"} for name in names}}
    assert list(fitted(dict.fromkeys(names, groups), schema, "").values()) == (fit or [groups, groups])
