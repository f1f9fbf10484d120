import hashlib
import json
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connected_services import limits
from connected_services.admission.builder import build_delegated
from connected_services.nyxid.proxy import content_of
from tests.support.client import outcome, refusal
from tests.support.contracts import endpoint, probe, refused_unsent
from tests.support.files import FORM, MULTIPART, inline, parts_of, send

INVALID = (400, "NYXID_OPERATION_BODY_INVALID")
APPLIED = ("success", "applied")
ORDER = {
    "amount": 2000,
    "live": False,
    "note": "a b&c=é",
    "coupon": None,
    "metadata": {"order": "6735"},
    "items": [{"price": "p1", "tags": ["x", "y"]}, {"price": "p2"}],
    "expand": ["customer", "invoice"],
}
ORDER_FIELDS = [
    ("amount", "2000"),
    ("live", "false"),
    ("note", "a b&c=é"),
    ("metadata[order]", "6735"),
    ("items[0][price]", "p1"),
    ("items[0][tags]", "x"),
    ("items[0][tags]", "y"),
    ("items[1][price]", "p2"),
    ("expand", "customer"),
    ("expand", "invoice"),
]
PARTS = "--b\r\nContent-Disposition: form-data; {}\r\n\r\nDELETE\r\n--b--\r\n"


def taking(content_type, schema=None, **fields):
    return endpoint(method="POST", body=schema or {}, request_content_type=content_type, **fields)


@pytest.fixture(params=["delegated", "typed"])
def sending(request, agent, echo):
    def delegated(body, content_type, **arguments):
        return send(agent, echo, body, content_type, **arguments)

    def typed(body, content_type, **arguments):
        echo.update(endpoints=[taking(content_type)])
        return probe(agent, echo, {"body": body}, **arguments)

    return {"delegated": delegated, "typed": typed}[request.param]


def test_a_form_nests_in_brackets_repeats_a_list_and_leaves_null_out(sending, echo):
    assert outcome(sending(ORDER, FORM)) == APPLIED

    [sent] = echo.requests()
    assert sent["headers"]["content-type"] == FORM
    assert parse_qsl(sent["body"]) == ORDER_FIELDS


def test_multipart_has_the_same_fields_and_files_too(sending, echo):
    files = [inline("a\r\n--b", "résumé.txt"), {"$file": {"name": "b", "base64": "SG\nk="}}]

    assert outcome(sending(ORDER | {"docs": files}, MULTIPART)) == APPLIED

    parts = parts_of(echo.requests()[0])
    assert parts.pop("docs") == [
        ("résumé.txt", "text/plain", b"a\r\n--b"),
        ("b", "application/octet-stream", b"Hi"),
    ]
    assert [(name, value) for name, values in parts.items() for value in values] == ORDER_FIELDS


@pytest.mark.parametrize(
    ("body", "content_type", "charset"),
    [
        ("<a>é</a>", "application/xml", "utf-8"),
        ("a,b\r\n1,é\r\n", "text/csv; charset=ISO-8859-1", "latin-1"),
        ('{"a":1}\n{"a":2}\n', "application/x-ndjson", "utf-8"),
        ('{"stays": "text"}', "text/plain", "utf-8"),
        ("a=1&b=two+words&a=%FF", FORM, "utf-8"),
        (PARTS.format('name="method"'), "multipart/related; boundary=b", "utf-8"),
    ],
)
def test_text_is_sent_as_written(sending, echo, body, content_type, charset):
    assert outcome(sending(body, content_type)) == APPLIED

    [sent] = echo.requests()
    assert sent["headers"]["content-type"] == content_type
    assert sent["body_sha256"] == hashlib.sha256(body.encode(charset)).hexdigest()


def test_a_file_can_be_the_whole_body(sending, echo):
    file = {"$file": {"name": "dot.png", "media_type": "image/png", "base64": "iVBOR/8A"}}

    assert outcome(sending(file, "application/octet-stream")) == APPLIED

    [sent] = echo.requests()
    assert sent["body_sha256"] == hashlib.sha256(b"\x89PNG\xff\x00").hexdigest()
    assert sent["headers"]["content-type"] == "application/octet-stream"


def test_a_file_has_its_own_type_where_none_is_named(agent, echo):
    echo.update(endpoints=[taking("image/*", {"type": "string", "format": "binary"})])
    file = inline("<svg/>", "a.svg", "image/svg+xml")

    probe(agent, echo, {"body": file})
    send(agent, echo, file)

    assert [each["headers"]["content-type"] for each in echo.requests()] == ["image/svg+xml"] * 2


@pytest.mark.parametrize(
    ("content_type", "sent"), [("application/json", '{"a":[1]}'), (FORM, "a=1")]
)
def test_a_body_given_as_json_text_is_encoded_once(sending, echo, content_type, sent):
    assert outcome(sending(' {"a": [1]}', content_type)) == APPLIED

    assert echo.requests()[0]["body"] == sent


def test_a_string_stays_one_where_it_can_mean_nothing_else(agent, echo):
    echo.update(endpoints=[taking("application/json", {"type": "string"})])

    probe(agent, echo, {"body": '{"a": 1}'})
    send(agent, echo, "[WIP] Fix")

    assert [json.loads(each["body"]) for each in echo.requests()] == ['{"a": 1}', "[WIP] Fix"]


def test_nothing_is_guessed_inside_a_body(agent, echo):
    echo.update(endpoints=[taking(FORM, {"properties": {"amount": {"type": "integer"}}})])

    assert refused_unsent(probe(agent, echo, {"body": {"amount": "20"}}), echo) == INVALID


def test_a_file_fits_where_a_schema_wants_binary_and_nowhere_else(agent, echo):
    fields = {"file": {"type": "string", "format": "binary"}, "n": {"type": "integer"}}
    echo.update(endpoints=[taking(MULTIPART, {"properties": fields, "required": ["file"]})])

    assert refusal(probe(agent, echo, {"body": {"file": inline(), "n": inline()}})) == INVALID
    assert "must be a file" in probe(agent, echo, {"body": {"file": "/tmp/a.pdf"}}).text
    assert outcome(probe(agent, echo, {"body": {"file": inline(), "n": None}})) == APPLIED
    assert len(echo.requests()) == 1


def test_a_files_text_is_written_in_its_charset_even_if_given_as_json_text(agent, echo):
    file = inline("é", "a.csv", "text/csv; charset=iso-8859-1")

    send(agent, echo, json.dumps(file), "text/csv; charset=iso-8859-1")

    assert echo.requests()[0]["body_sha256"] == hashlib.sha256(b"\xe9").hexdigest()


def test_fields_that_take_turns_are_told_apart_by_their_order(agent, echo):
    send(agent, echo, "i[][id]=1&i[][n]=5&i[][id]=2", FORM, idempotency_key="k")

    other = send(agent, echo, "i[][id]=1&i[][id]=2&i[][n]=5", FORM, idempotency_key="k")

    assert refusal(other) == (409, "tool_admission_conflict")


def test_a_profile_can_bracket_lists(agent, person, echo):
    person.post("/api/profiles", json={"name": "Brackets", "brackets_lists": True})

    send(agent, echo, {"expand": ["a", "b"], "items": [{"tags": ["x"]}], "to[]": ["c"]}, FORM)

    names = [name for name, _ in parse_qsl(echo.requests()[0]["body"])]
    assert names == ["expand[]", "expand[]", "items[0][tags][]", "to[]"]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ({"_method": "DELETE"}, FORM),
        ({" _METHOD": ["DELETE"]}, MULTIPART),
        ({".method": "DELETE"}, FORM),
        ({"_method": {"a": "DELETE"}}, FORM),
        ({"": {"_method": "DELETE"}}, FORM),
        ({" ": {"_method": "DELETE"}}, MULTIPART),
        ('{"_method": "DELETE"}', FORM),
        ("a=1&_method=DELETE", FORM),
        ("a=1;%5Fmethod=DELETE", FORM + "; charset=UTF-8"),
        ("+_method=DELETE", FORM.upper()),
        (PARTS.format('name="_method"'), MULTIPART + "; boundary=b"),
        (PARTS.format('name="_me\\thod"'), "multipart/mixed; boundary=b"),
        (PARTS.format("name*=utf-8''%5Fmethod"), MULTIPART + "; boundary=b"),
        (PARTS.format('name="a"'), "multipart/mixed; boundary=b; charset=cp037"),
        (inline("_method=DELETE"), FORM),
        (inline("_method=DELETE", media_type=FORM), None),
    ],
    ids=str,
)
def test_no_body_can_override_the_method(agent, echo, body, content_type):
    assert refused_unsent(send(agent, echo, body, content_type), echo) == INVALID


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        ([1, 2], FORM, "must be an object"),
        ({"tags": []}, FORM, "`body.tags` is empty"),
        ({"a": {"b": {}}}, MULTIPART, "`body.a[b]` is empty"),
        ({"a": {"b]": 1}}, FORM, "holds a bracket"),
        ({"a": None}, MULTIPART, "at least one field"),
        ({'a"\r\n': 1}, MULTIPART, "line break"),
        ({"doc": inline()}, FORM, "multipart/form-data body takes"),
        ({"docs": [inline()]}, None, "JSON cannot carry"),
        ({"a": 1}, "text/csv", "must be a string"),
        ("SGk=", "application/pdf", "must be a file"),
        ("€", "text/plain; charset=latin-1", "charset latin-1"),
        ("¥100", "text/plain; charset=shift_jis", "charset shift_jis"),
        ("\u3164", "text/plain; charset=euc-kr", "charset euc-kr"),
        (inline("€", media_type="text/csv; charset=latin-1"), None, "$file.text` cannot be"),
        ("a", "text/plain; charset=punycode", "charset punycode"),
        ({"a": 1}, "application/json; charset=utf-16", "only in UTF-8"),
        ('{"a": 1', None, "starts as JSON"),
        ("--b--", MULTIPART, "names its boundary"),
        ({"$file": {"name": "a", "base64": "data:,a"}}, None, "standard base64"),
        ({"$file": {"name": "a", "base64": "", "text": ""}}, None, 'one of "base64" and "text"'),
        ({"$file": {"text": "a"}}, None, "$file.name"),
        (inline(name="a\r\nX: y"), None, "$file.name"),
        (inline(media_type="text/plain\r\nX: y"), None, "$file.media_type"),
        (inline() | {"other": 1}, None, "nothing beside $file"),
    ],
    ids=str,
)
def test_a_body_that_cannot_be_encoded_is_refused_by_its_cause(
    agent, echo, body, content_type, cause
):
    response = send(agent, echo, body, content_type)

    assert refused_unsent(response, echo) == INVALID
    assert cause in response.json()["message"]


@pytest.mark.past_limit("FORM_FIELDS", "FORM_CHARS", "FILES_PER_REQUEST")
def test_a_form_is_only_so_large(agent, echo):
    many = {"a": [1] * (limits.FORM_FIELDS + 1)}
    long_names = {"n" * (limits.FORM_CHARS // 1000): [1] * 1001}
    files = {"docs": [inline()] * (limits.FILES_PER_REQUEST + 1)}

    assert refusal(send(agent, echo, many, FORM)) == INVALID
    assert refusal(send(agent, echo, long_names, MULTIPART)) == INVALID
    assert refused_unsent(send(agent, echo, files, MULTIPART), echo) == (413, "FILES_TOO_LARGE")


@pytest.mark.parametrize("content_type", [FORM, MULTIPART])
def test_the_order_of_fields_does_not_disguise_a_duplicate(agent, person, echo, content_type):
    person.add_rule("ask", methods=["POST"])
    send(agent, echo, {"a": 1, "b": 2}, content_type)

    twin = send(agent, echo, {"b": "2", "a": 1}, content_type)

    assert refused_unsent(twin, echo) == (409, "DUPLICATE_OF_UNRESOLVED_CALL")
    assert send(agent, echo, {"a": 1, "b": 3}, content_type).status_code == 202


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_an_empty_optional_body_does_not_drop_an_operation(agent, person, echo, method):
    empty = {"type": "object", "properties": {}, "additionalProperties": False}
    echo.update(endpoints=[taking(FORM, empty, request_body_required=False) | {"method": method}])

    call = probe(agent, echo).json()
    if method == "DELETE":
        person.decide(call)

    assert agent.until(call)["http_status"] == 200
    assert echo.requests()[0]["body"] == ""


NAMES = st.text("abc_. é&=+%", min_size=1, max_size=4)


@given(st.dictionaries(NAMES, st.lists(st.text(max_size=20), min_size=1, max_size=3), min_size=1))
def test_a_provider_reads_back_what_was_given(fields):
    fields = {f"f{name}f": values for name, values in fields.items()}
    form, multipart = (
        build_delegated("POST", "/a", headers={"Content-Type": each}, body=fields)
        for each in (FORM, MULTIPART)
    )
    pieces, headers = content_of(multipart)
    body = b"".join(pieces)

    assert parse_qsl(form.body.decode(), keep_blank_values=True) == [
        (name, value) for name, values in fields.items() for value in values
    ]
    assert parts_of({"body": body.decode(), "headers": headers}) == fields
    assert headers["content-length"] == str(len(body))
