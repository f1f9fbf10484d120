"""The routes and bodies that real APIs have, as an author spells them."""

import base64
import json
from urllib.parse import parse_qsl

import pytest

from tests.support.files import answer, inline, parts_of, uploaded
from tests.support.studio import call, ending, ok, request, step, steps_of, workflow

pytestmark = pytest.mark.usefixtures("worker")

COMPLETED = ("completed", None)


@pytest.mark.parametrize(
    ("path", "values", "sent"),
    [
        ("/calls/{sid}.json", {"sid": "CA1"}, "/calls/CA1.json"),
        ("/sheets/{id}:batchUpdate", {"id": "a:b"}, "/sheets/a%3Ab:batchUpdate"),
        ("/compare/{base}...{head}", {"base": "main", "head": 7}, "/compare/main...7"),
        ("/issues/", {}, "/issues/"),
    ],
)
def test_a_route_is_sent_as_it_is_spelt(studio, echo, path, values, sent):
    member = studio.bind(workflow(call("get", request(echo, path=path), {"path_params": values})))

    assert ending(member.run()) == COMPLETED
    assert echo.requests()[0]["path"] == sent


def test_slots_cannot_combine_into_a_path_traversal(studio, echo):
    leaving = call("get", request(echo, path="/a/.{b}"), {"path_params": {"b": "${input}"}})

    assert ending(studio.bind(workflow(leaving)).run("."))[0] == "failed"
    assert echo.proxy_requests() == []


def test_a_query_takes_real_names_numbers_and_booleans(studio, echo):
    query = {"$filter": "a eq 'b'", "limit": 1, "open": True, "page[size]": 2.5}
    member = studio.bind(
        workflow(call("get", request(echo, query_parameters=[*query]), {"query": query}))
    )

    assert ending(member.run()) == COMPLETED
    assert parse_qsl(echo.requests()[0]["query"]) == [
        ("$filter", "a eq 'b'"),
        ("limit", "1"),
        ("open", "true"),
        ("page[size]", "2.5"),
    ]


@pytest.mark.parametrize("name", ["_method", "_METHOD[]", "a&b", "a=b"])
def test_a_query_name_that_could_never_be_sent_does_not_bind(studio, echo, name):
    text = workflow(call("get", request(echo, query_parameters=[name])))

    assert "The query parameter" in studio.preview(text).text


def test_a_form_is_bound_as_one_and_keeps_its_digits(studio, echo):
    pay = call("pay", request(echo, "POST", body_mode="form"))
    pay["parameters"]["arguments"] = (
        '{"body": {"sum": 1.000000000000000001, "to": {"id": "${input}"}}}'
    )

    [previewed] = ok(studio.preview(workflow(pay)))["items"]
    detail = studio.bind(workflow(pay), unattended=True).run("a&b")

    assert (previewed["bodyMode"], ending(detail)) == ("form", COMPLETED)
    assert parse_qsl(echo.requests()[0]["body"]) == [
        ("sum", "1.000000000000000001"),
        ("to[id]", "a&b"),
    ]


def attaching(echo, body):
    return call("attach", request(echo, "POST", body_mode="multipart"), {"body": body})


def test_a_download_can_be_sent_on(studio, echo):
    echo.fault(respond=answer(b"a,b", "text/csv"))
    fetch = call("fetch", request(echo, path="/q1.csv", response_mode="file_artifact"))
    attach = attaching(echo, {"docs": [{"$file": "${json(input)}"}, inline()]})

    assert ending(studio.bind(workflow(fetch, attach), unattended=True).run()) == COMPLETED
    assert parts_of(echo.requests("POST")[0]) == {
        "docs": [("q1.csv", "text/csv", b"a,b"), ("notes.txt", "text/plain", b"Hello")]
    }


def test_each_of_a_runs_uploads_can_be_sent(studio, echo):
    each = step(
        "each",
        "foreach",
        {"capability": request(echo, "POST", body_mode="multipart")},
        items_source="input_file_refs",
        sub_step_type="tool_call",
        sub_param_tool="nyxid_proxy",
        sub_param_arguments=json.dumps({"body": {"doc": {"$file": "${json(input)}"}}}),
    )
    files = [{"dataBase64": base64.b64encode(n.encode()).decode(), "name": n} for n in "ab"]

    detail = studio.bind(workflow(each), unattended=True).run(
        inputParts=[{"type": "file", "inlineFile": file} for file in files]
    )

    assert ending(detail) == COMPLETED
    assert sorted(parts_of(sent)["doc"][0][2] for sent in echo.requests()) == [b"a", b"b"]


def test_a_run_sends_its_invokers_file_and_nobody_elses(studio, outsider, echo):
    member = studio.bind(workflow(attaching(echo, {"doc": {"$file": "${input}"}})), unattended=True)

    theirs, own = (member.run(uploaded(api)["$file"]) for api in (outsider, studio.api))

    assert "names no file" in steps_of(theirs)["attach"]["error"]
    assert ending(own) == COMPLETED
    assert len(echo.proxy_requests()) == 1
