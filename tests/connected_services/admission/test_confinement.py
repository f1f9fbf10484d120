"""No input makes a builder leave the service, add a `_nyxid_*` parameter or set a credential."""

import re
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from yarl import URL

from connected_services.admission.builder import build_delegated
from connected_services.admission.typed import build_typed
from connected_services.nyxid import proxy
from connected_services.nyxid.operations import parse_operation
from connected_services.proto.contracts_pb2 import ServiceInstance
from foundation.refusals import Refusal
from tests.support.contracts import endpoint, parameter, probe

PIECES = [
    *(
        "a",
        "b7",
        "é",
        "文",
        " ",
        ".",
        "..",
        "/",
        "//",
        "\\",
        "?",
        "#",
        "&",
        "=",
        ";",
        ":",
        "@",
        "+",
    ),
    *("%", "%2e", "%2E", "%2f", "%5c", "%25", "%252e", "2e", "2f", "%00", "\r\n", "\t", "http:"),
    *("_nyxid_via", "&_nyxid_via=x", "_NYXID_", "%5fnyxid_"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join) | st.text()
CREDENTIAL_HEADERS = ["Authorization", "COOKIE", "X-Api-Key", "x-goog-api-key", "Host"]
HEADER_NAMES = st.sampled_from([*CREDENTIAL_HEADERS, "Prefer", "x-goog-a"]) | HOSTILE
ENDPOINT = endpoint(
    path="/items/{a}/{b}{c}",
    parameters=[
        *(parameter(name, "path") for name in "abc"),
        parameter("free"),
        parameter("deep", style="deepObject"),
        parameter("flat", explode=False),
        parameter("Prefer", "header"),
        *(parameter(name, "header") for name in CREDENTIAL_HEADERS),
    ],
)


def changing_one(**slots):
    """Sound arguments with one slot hostile: all at once, nearly every example would be refused."""
    sound = {name: value for name, (value, _) in slots.items()}
    return st.one_of(
        hostile.map(lambda value, name=name: sound | {name: value})
        for name, (_, hostile) in slots.items()
    )


def mappings(names, values):
    return st.dictionaries(names, values, min_size=1, max_size=2)


VALUES = HOSTILE | st.lists(HOSTILE, max_size=2)
HEADERS = ({}, mappings(HEADER_NAMES, HOSTILE))
DELEGATED = changing_one(
    relative_path=("/a", HOSTILE), query=({}, mappings(HOSTILE, VALUES)), headers=HEADERS
)
TYPED = changing_one(
    path_params=(
        dict.fromkeys("abc", "x"),
        st.fixed_dictionaries(dict.fromkeys("abc", st.just(".") | st.just("x") | HOSTILE)),
    ),
    query=(
        {},
        mappings(st.sampled_from(["free", "deep", "flat"]), VALUES | mappings(HOSTILE, VALUES)),
    ),
    headers=HEADERS,
)
THROUGH_THE_SANDBOX = settings(
    max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def decodings(text):
    """The text as servers that decode it once, twice and so on would see it."""
    yield text
    decoded = re.sub("%([0-9a-fA-F]{2})", lambda escape: chr(int(escape[1], 16)), text)
    if decoded != text:
        yield from decodings(decoded)


def assert_confined(request):
    instance = ServiceInstance(user_service_id="exact", service_slug="svc")
    target = proxy.target(instance, request)
    url = URL(f"https://nyxid.example.test{target}", encoded=True)

    assert re.fullmatch("[!-~]+", target)
    assert (url.host, url.fragment) == ("nyxid.example.test", "")
    for path in decodings(url.raw_path):
        assert path.startswith("/api/v1/proxy/s/svc/")
        assert path.count("/") == url.raw_path.count("/")
        assert not {".", ".."} & set(path.split("/"))
        assert not re.search(r"[\\?#\x00]|//", path)
    reserved = [pair for pair in url.query.items() if pair[0].lower().startswith("_nyxid_")]
    assert reserved == [("_nyxid_via", "exact")]
    assert not {name.lower() for name in CREDENTIAL_HEADERS} & set(request.headers)
    assert all(f"{name}{value}".isprintable() for name, value in request.headers.items())
    return url


@pytest.mark.parametrize("path", ["/a/../b", "/%252e%252e", "/a%2Fb", "/a?_nyxid_via=x&"])
def test_the_check_itself_notices_an_escape(path):
    request = build_delegated("GET", "/a")
    request.path = path

    with pytest.raises(AssertionError):
        assert_confined(request)


@settings(max_examples=500)
@given(DELEGATED)
def test_a_delegated_request_is_confined_or_refused(arguments):
    try:
        request = build_delegated("GET", **arguments)
    except Refusal:
        return
    query = assert_confined(request).query
    for name, value in arguments["query"].items():
        assert query.getall(name, []) == (value if isinstance(value, list) else [value])


@settings(max_examples=500)
@given(TYPED)
def test_a_typed_request_is_confined_or_refused(arguments):
    try:
        request = build_typed(parse_operation(ENDPOINT), arguments)
    except Refusal:
        return
    a, b, c = (arguments["path_params"][name] for name in "abc")
    past_nyxid = assert_confined(request).parts[6:]
    assert [unquote(part) for part in past_nyxid] == ["items", a, b + c]


@THROUGH_THE_SANDBOX
@given(delegated=DELEGATED, typed=TYPED)
def test_what_is_admitted_reaches_the_provider_and_nothing_else_leaves(
    agent, echo, delegated, typed
):
    echo.update(endpoints=[ENDPOINT])
    before = len(echo.proxy_requests())

    responses = [agent.invoke(echo, method="GET", **delegated), probe(agent, echo, typed)]

    admitted = [response.json() for response in responses if response.status_code != 400]
    assert [projection["status"] for projection in admitted] == ["succeeded"] * len(admitted)
    heard = echo.proxy_requests()[before:]
    assert [(each["slug"], each["via"]) for each in heard] == [(echo.slug, echo.id)] * len(admitted)
    for each in heard:
        assert not {"authorization", "cookie"} & set(each["header_names"])
