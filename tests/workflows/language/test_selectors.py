import hashlib
import re

import pytest

from tests.workflows.language.helpers import READ
from workflows.language.selectors import InvalidSelector, PublishedSelector, parse_selector


def authored(**changes):
    return parse_selector({"nyxid_request": READ | changes})


def test_a_published_operation_is_two_ids():
    selector = parse_selector({"nyxid_operation": {"user_service_id": "us", "endpoint_id": " e "}})
    assert selector == PublishedSelector("us", "e")


def test_the_digest_covers_length_prefixed_fields():
    selector = authored(
        method="post",
        path_template="/{b}/{a}",
        query_parameters=["z", "Y"],
        header_parameters=["If-Match", "accept"],
        body_mode="json",
        body_required=True,
    )
    assert selector.digest == hashlib.sha256(
        b"\0\0\0\x22nyxid-explicit-request-contract.v1\0\0\0\4us-1\0\0\0\0014\0\0\0\x08/{b}/{a}"
        b"\0\0\0\3a\nb\0\0\0\3Y\nz\0\0\0\x0faccept\nif-match\0\0\0\0012\0\0\0\4True\0\0\0\0011"
    ).hexdigest()  # fmt: skip


def test_a_declared_risk_uses_the_second_recipe():
    assert authored(path_template="/a", risk="write").digest == hashlib.sha256(
        b"\0\0\0\x22nyxid-explicit-request-contract.v2\0\0\0\4us-1\0\0\0\0011\0\0\0\2/a"
        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0011\0\0\0\5False\0\0\0\0011\0\0\0\0012"
    ).hexdigest()  # fmt: skip


def test_yaml_strings_and_json_booleans_agree():
    write = {"method": "PUT", "body_mode": "json"}
    assert authored(**write, body_required="True") == authored(**write, body_required=True)
    assert authored(**write, body_required="false") == authored(**write)


@pytest.mark.parametrize(
    ("method", "declared", "risk"),
    [
        ("HEAD", None, "read_only"),
        ("PATCH", None, "write"),
        ("DELETE", None, "destructive"),
        ("GET", "destructive", "destructive"),
        ("POST", "read_only", "read_only"),
    ],
)
def test_risk_follows_the_method_unless_declared(method, declared, risk):
    assert authored(method=method, risk=declared).risk == risk


@pytest.mark.parametrize(
    "path",
    [
        *["a", "/", "/a//b", "/a\\b", "/a?b", "/a#b", "/a\0", "/a b", "/a/../b", "/./a"],
        *["/%2E", "/%2f", "/%5c", "/%00", "/%25", "/%3f", "/%23", "/%7b", "/%7d"],
        *["/x{id", "/{id}}.json", "/{1a}", "/{}", "/{a}/{a}", "/${input}", "/" + "a" * 2048],
    ],
    ids=lambda path: ascii(path[:12]),
)
def test_an_unsafe_path_is_refused(path):
    with pytest.raises(InvalidSelector, match="path_template"):
        authored(path_template=path)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"user_service_id": ""}, "user_service_id is required"),
        ({"user_service_id": "${input}"}, "fixed text"),
        ({"user_service_id": 7}, "must be text"),
        ({"method": "TRACE"}, "method cannot be 'TRACE'"),
        ({"body_mode": None}, "body_mode is required"),
        ({"response_mode": None}, "response_mode is required"),
        ({"body_mode": "json"}, "needs body_mode: none"),
        ({"method": "POST", "body_required": True}, "needs body_mode: json"),
        ({"method": "POST", "response_mode": "file_artifact"}, "needs method: GET"),
        ({"method": "PUT", "risk": "read_only"}, "cannot be below write"),
        ({"method": "DELETE", "risk": "write"}, "cannot be below destructive"),
        ({"query_parameters": "a"}, "list of names"),
        ({"query_parameters": ["a", "a"]}, "twice"),
        ({"query_parameters": ["a&b"]}, "letters, digits"),
        ({"query_parameters": ["_NyxID_via"]}, "reserved"),
        ({"query_parameters": ["Token"]}, "reserved"),
        ({"query_parameters": ["my.api-key"]}, "reserved"),
        ({"header_parameters": ["Cookie"]}, "is not one of"),
        ({"header_parameters": ["Accept", "accept"]}, "twice"),
        ({"slug": "x"}, "no field 'slug'"),
    ],
)
def test_an_invalid_request_says_why(changes, words):
    with pytest.raises(InvalidSelector, match=re.escape(words)):
        authored(**changes)


def test_a_page_token_is_not_a_credential():
    assert authored(query_parameters=["page_token"]).query_parameters == ("page_token",)


@pytest.mark.parametrize("mapping", [{}, [], {"nyxid_request": READ, "nyxid_operation": {}}])
def test_a_selector_is_exactly_one_kind(mapping):
    with pytest.raises(InvalidSelector):
        parse_selector(mapping)
