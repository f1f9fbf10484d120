"""Search's best matches carry their required arguments."""

import pytest

from agent_tools import limits
from tests.support.client import outcome
from tests.support.contracts import endpoint, parameter, probe, refused_unsent, search

TEXT, NUMBER = "<fill in: string>", "<fill in: integer>"


def object_with(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def best(agent, service, query="probe"):
    return search(agent, query=query, user_service_id=service.id)["operations"][0]


def test_a_match_is_called_without_describing_it(agent, tracker):
    match = best(agent, tracker, "create an issue")
    given = match["operation_arguments"]
    assert given == {"body": {"title": TEXT}}

    given["body"]["title"] = "Fix it"
    receipt = agent.invoke(tracker, operation_id=match["operation_id"], operation_arguments=given)

    assert (outcome(receipt), len(tracker.requests())) == (("success", "applied"), 1)


def test_required_values_are_blanks_and_the_rest_are_named(agent, echo):
    text = {"type": "string"}
    body = {
        "allOf": [
            object_with("id", "state", id=text | {"readOnly": True}, state={"enum": ["on", 1]}),
            object_with(
                "lines",
                "to",
                lines={"type": "array", "items": object_with("n", n={"type": "integer"}, x=text)},
                to={"oneOf": [object_with("email", email=text | {"nullable": True}), text]},
                note=text,
            ),
        ]
    }
    parameters = [parameter("id", "path", {"type": "integer"}, required=True), parameter("page")]
    echo.update(endpoints=[endpoint("probe", "POST", "/probe/{id}", parameters, body)])

    match = best(agent, echo)

    assert match["operation_arguments"] == {
        "path_params": {"id": NUMBER},
        "body": {
            "state": "<fill in: one of 'on', 1>",
            "lines": [{"n": NUMBER}],
            "to": {"email": TEXT},
        },
    }
    assert match["optional_arguments"] == {"query": ["page"], "body": ["note"]}


def test_a_file_is_shown_as_a_caller_passes_it(agent, echo):
    body = object_with("upload", upload={"type": "string", "format": "binary"})
    echo.update(
        endpoints=[endpoint(method="POST", body=body, request_content_type="multipart/form-data")]
    )

    assert list(best(agent, echo)["operation_arguments"]["body"]["upload"]) == ["$file"]


@pytest.mark.past_limit("MATCHES_WITH_ARGUMENTS")
def test_only_a_querys_best_matches_carry_arguments(agent):
    def carrying(**arguments):
        page = search(agent, **arguments)
        return ["operation_arguments" in each for each in page["operations"]], page["next_cursor"]

    first, cursor = carrying(query="issues", limit=2)

    assert first + carrying(query="issues", limit=2, cursor=cursor)[0] == [True] * 3 + [False]
    assert not any(carrying()[0])


@pytest.mark.past_limit("SHOWN_ARGUMENT_BYTES")
@pytest.mark.parametrize("count", [200, 2 * limits.SHOWN_ARGUMENT_BYTES])
def test_arguments_that_do_not_fit_are_left_out_whole(agent, echo, count):
    body = object_with(*(f"field{n}" for n in range(count)), note={})
    echo.update(endpoints=[endpoint(method="POST", body=body)])

    match = best(agent, echo)

    assert (match["operation_arguments"], match["optional_arguments"]) == (None, {"body": ["note"]})


@pytest.mark.past_limit("SHOWN_CHOICE_CHARS")
def test_a_long_list_of_choices_gives_way_to_its_type(agent, echo):
    zones = {"type": "string", "enum": [f"zone{n}" for n in range(100)]}
    echo.update(endpoints=[endpoint(parameters=[parameter("zone", schema=zones, required=True)])])

    assert best(agent, echo)["operation_arguments"] == {"query": {"zone": TEXT}}


def test_a_blank_is_never_sent_though_a_text_like_one_is(agent, echo):
    body = object_with("tags", tags={"type": "array", "items": {"type": "string"}})
    echo.update(endpoints=[endpoint(method="POST", body=body)])

    response = probe(agent, echo, {"body": {"tags": ["bug", TEXT]}})

    assert refused_unsent(response, echo) == (400, "invalid_arguments")
    assert "`body.tags` is still a blank" in response.json()["message"]
    probe(agent, echo, {"body": {"tags": ["<fill in: your name>"], "note": f"{TEXT}?"}})
    assert len(echo.requests()) == 1


@pytest.mark.parametrize(
    "values",
    [
        {"body": {"title": TEXT}},
        {"body": {"title": "A", "labels": ["bug", "<fill in: string or integer>"]}},
        {"body": {"title": "A"}, "query": {"state": "<fill in: one of 'open', 'closed'>"}},
    ],
)
def test_a_blank_is_not_sent_in_a_delegated_request_either(agent, tracker, values):
    route = {"method": "POST", "relative_path": "/issues"}

    response = agent.invoke(tracker, **route, **values)

    assert refused_unsent(response, tracker) == (400, "invalid_arguments")
    assert "still a blank" in response.json()["message"]
    agent.invoke(tracker, **route, body={"title": "<fill in: your name>"})
    assert len(tracker.requests()) == 1


FIELDS = {name: {"type": "string"} for name in ("title", "state", "due_date", "site", "note")}
FILTERS = [
    parameter("title"),
    parameter("labels"),
    parameter("q"),
    parameter("state", schema={"enum": ["open", "closed"]}),
    parameter("type", schema={"enum": ["cards", "notes"]}),
]


@pytest.mark.parametrize(
    ("method", "asked", "blanks"),
    [
        ("GET", "What is the title of the oldest card?", []),
        ("GET", "List the closed cards with the label bug", ["labels", "state"]),
        ("GET", "Which card is about toner?", ["q"]),
        ("GET", "Tell me about card 7", []),
        ("POST", "Add a card named Toner to acme/site", ["title"]),
        (
            "POST",
            "Add a card titled 'State of the note' with the due date Friday",
            ["title", "due_date"],
        ),
        ("POST", "Add a card about the note", []),
        ("PATCH", "Change the title of card 7 in acme/site to 'Note'", ["title"]),
        ("PATCH", "Close card 7", ["state"]),
    ],
)
def test_an_optional_argument_is_a_blank_if_the_request_has_its_value(
    agent, echo, method, asked, blanks
):
    inputs = {"parameters": FILTERS} if method == "GET" else {"body": object_with(**FIELDS)}
    echo.update(endpoints=[endpoint("cards", method, "/cards", **inputs)])

    (match,) = search(agent, user_request=asked, user_service_id=echo.id)["operations"]

    slots = match["operation_arguments"].values()
    assert [name for slot in slots if isinstance(slot, dict) for name in slot] == blanks
    assert not set(blanks).intersection(*match["optional_arguments"].values())


def test_a_body_without_required_fields_is_a_blank_too(agent, tracker):
    given = best(agent, tracker, "update an issue")["operation_arguments"]
    assert given["body"] == "<fill in: object>"

    response = agent.typed(tracker, "update_issue", given | {"path_params": {"id": 1}})

    assert refused_unsent(response, tracker) == (400, "invalid_arguments")


@pytest.mark.parametrize(
    "given", [{}, {"body": {}}, {"body": None}, {"body": "{}"}, {"body": {"status": "closed"}}]
)
def test_an_update_of_nothing_is_refused_with_the_fields(agent, echo, given):
    patch = endpoint(method="PATCH", body=object_with(**FIELDS), request_body_required=False)
    echo.update(endpoints=[patch])

    response = probe(agent, echo, given)

    assert refused_unsent(response, echo) == (400, "invalid_arguments")
    assert "state, title" in response.json()["message"]


@pytest.mark.parametrize(
    ("operation", "given"),
    [
        (endpoint(method="PATCH"), {}),
        (
            endpoint(method="PATCH", body=object_with(**FIELDS) | {"additionalProperties": True}),
            {"body": {"other": 1}},
        ),
        (endpoint(method="PUT", body=object_with(**FIELDS)), {"body": {}}),
        (endpoint(method="PATCH", body=object_with(**FIELDS)), {"body": {"note": "", "other": 1}}),
        (
            endpoint("probe", "PATCH", "/probe", [parameter("read")], object_with(**FIELDS)),
            {"body": {}, "query": {"read": "yes"}},
        ),
    ],
)
def test_a_write_that_may_act_without_fields_is_sent(agent, echo, operation, given):
    echo.update(endpoints=[operation])

    assert outcome(probe(agent, echo, given)) == ("success", "applied")
