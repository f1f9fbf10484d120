import pytest

from tests.support.contracts import endpoint, parameter, probe, refused_unsent

INTEGER, STRING, BOOLEAN = ({"type": name} for name in ("integer", "string", "boolean"))


@pytest.mark.parametrize(
    ("schema", "value", "sent"),
    [
        (INTEGER, "20", "20"),
        (INTEGER, "-12345678901234567890123", "-12345678901234567890123"),
        ({"type": "number"}, "10.50", "10.50"),
        (STRING, 7, "7"),
        (STRING, 1.0, "1.0"),
        (INTEGER, "20.0", "20"),
        (STRING | {"enum": ["true", "false"]}, True, "true"),
        (BOOLEAN, "true", "true"),
        ({"anyOf": [INTEGER, STRING | {"enum": ["all"]}]}, "3", "3"),
    ],
    ids=str,
)
def test_a_value_in_a_url_is_taken_for_the_text_that_it_is(agent, echo, schema, value, sent):
    declared = [parameter("id", "path", schema), parameter("q", schema=schema)]
    echo.update(endpoints=[endpoint(path="/a/{id}", parameters=declared)])

    probe(agent, echo, {"path_params": {"id": value}, "query": {"q": value}})

    [request] = echo.requests()
    assert (request["path"], request["query"]) == (f"/a/{sent}", f"q={sent}")


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (INTEGER, "020", "of type integer"),
        (INTEGER, " 20", "of type integer"),
        (INTEGER, "1.5", "of type integer"),
        (INTEGER, "true", "of type integer"),
        (BOOLEAN, "1", "of type boolean"),
        (BOOLEAN, "yes", "of type boolean"),
        (INTEGER | {"maximum": 100}, "500", "at most 100"),
    ],
    ids=str,
)
def test_what_would_take_a_guess_is_refused(agent, echo, schema, value, expected):
    echo.update(endpoints=[endpoint(parameters=[parameter("q", schema=schema)])])

    response = probe(agent, echo, {"query": {"q": value}})

    assert refused_unsent(response, echo) == (400, "NYXID_OPERATION_QUERY_PARAMETER_INVALID")
    assert response.json()["details"]["expected"] == expected


@pytest.mark.parametrize(
    ("declared", "value", "sent"),
    [
        ({"schema": {"type": "array", "items": INTEGER}}, [1, "2"], "q=1&q=2"),
        ({"style": "deepObject"}, ["a", "b"], "q[]=a&q[]=b"),
        ({"style": "deepObject"}, {"gte": 1, "in": ["a"]}, "q[gte]=1&q[in][]=a"),
        ({"style": "deepObject"}, [{"a": 1}, {"a": 2}], "q[0][a]=1&q[1][a]=2"),
        ({"type": "array", "items": STRING}, ["a", "b"], "q=a,b"),
        ({"type": "array", "collectionFormat": "multi"}, ["a", "b"], "q=a&q=b"),
        ({"type": "array", "collectionFormat": "pipes"}, ["a", "b"], "q=a%7Cb"),
    ],
    ids=str,
)
def test_a_list_follows_openapi_3_and_swagger_2(agent, echo, declared, value, sent):
    echo.update(endpoints=[endpoint(parameters=[{"name": "q", "in": "query", **declared}])])

    probe(agent, echo, {"query": {"q": value}})

    assert echo.requests()[0]["query"] == sent.replace("[", "%5B").replace("]", "%5D")


def test_a_swagger_2_parameter_is_checked(agent, echo):
    declared = {"name": "q", "in": "query", "type": "integer", "maximum": 50}
    echo.update(endpoints=[endpoint(parameters=[declared])])

    assert refused_unsent(probe(agent, echo, {"query": {"q": 51}}), echo)[0] == 400


@pytest.mark.parametrize("location", ["header", "query"])
def test_the_token_that_nyxid_adds_is_not_asked_of_the_caller(agent, echo, location):
    echo.update(endpoints=[endpoint(parameters=[parameter("token", location, required=True)])])

    assert probe(agent, echo).json()["status"] == "succeeded"
