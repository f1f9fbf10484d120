import pytest

from connected_services.admission.validation import find_mismatch

TEXT, NULL = {"type": "string"}, {"type": "null"}
NAMED = {"type": "object", "required": ["name"], "properties": {"name": TEXT}}


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"type": "integer"}, True, "`x` must be of type integer."),
        ({"enum": ["open", "closed"]}, "x", '`x` must be one of ["open", "closed"].'),
        ({"maximum": 100}, 101, "`x` must be at most 100."),
        ({"minLength": 2}, "a", "`x` must be at least 2 characters long."),
        (NAMED, {}, "`x.name` must be given."),
        ({"items": NAMED}, [{"name": 1}], "`x[0].name` must be of type string."),
        ({"allOf": [NAMED]}, {}, "`x.name` must be given."),
        ({"properties": {"a": False}}, {"a": 1}, "`x.a` must be left out."),
        (
            NAMED | {"additionalProperties": False},
            {"name": "a", "nam": 1},
            "`x.nam` must be left out (known here: name).",
        ),
        ({"additionalProperties": TEXT}, {"a": 1}, "`x.a` must be of type string."),
        ({"anyOf": [NULL, TEXT | {"enum": ["a"]}]}, "b", '`x` must be one of ["a"].'),
        ({"oneOf": [TEXT, NAMED]}, {"name": 1}, "`x.name` must be of type string."),
        (
            {"anyOf": [TEXT, NULL]},
            1,
            "`x` must be one of several shapes: of type string; or of type null.",
        ),
        (
            {"oneOf": [NAMED, {"required": ["id"]}]},
            {},
            "`x` must be one of several shapes: with `name` given; or with `id` given.",
        ),
    ],
)
def test_a_mismatch_names_the_argument_and_the_expectation(schema, value, message):
    assert str(find_mismatch(value, schema, "x")) == message


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (TEXT | {"nullable": True, "enum": ["a"]}, None),
        ({"nullable": True, "allOf": [NAMED]}, None),
        ({"oneOf": [TEXT, TEXT]}, "both"),
        (TEXT | {"format": "email"}, "left to the provider"),
        ({"required": ["id"], "properties": {"id": {"readOnly": True}}}, {}),
        ({"prefixItems": [{}], "items": False}, [1]),
        ({"patternProperties": {"^a": {}}, "additionalProperties": False}, {"ab": 1}),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^a"}}, ["b"]),
        ({"items": {"$schema": {}, "$id": 5}}, [1]),
        ({"enum": [{"$id": "kept"}]}, {"$id": "kept"}),
    ],
    ids=str,
)
def test_what_the_provider_may_accept_is_let_through(schema, value):
    assert find_mismatch(value, schema) is None
