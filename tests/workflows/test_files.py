"""Uploads, downloads, and the text of a file."""

import base64
import gzip
import hashlib
import io
import json
import zipfile
from datetime import timedelta

import hypothesis
import pytest
from cryptography.exceptions import InvalidTag
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from connected_services.files import storage
from connected_services.models import StoredFile
from tests.support.client import refusal
from tests.support.documents import docx, paragraph, pdf
from tests.support.studio import Run, call, ending, ok, operation, request, step, workflow
from workflows import limits
from workflows.models import Run as RunRow
from workflows.runs.files import sweep

pytestmark = pytest.mark.usefixtures("worker")

EXTRACT = step("read", "tool_call", tool="document_extract")


def upload(content, name="notes.txt", media_type="text/plain", **fields):
    encoded = base64.b64encode(content).decode()
    file = {"dataBase64": encoded, "name": name, "mediaType": media_type, **fields}
    return {"type": "file", "inlineFile": file}


def files_url(run):
    return f"/api/workflow/observatory/runs/{run.id}/files"


def answer(content, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"base64": base64.b64encode(content).decode(), "headers": headers}


@pytest.fixture
def extract(studio):
    member = studio.bind(workflow(EXTRACT))
    return lambda *files, prompt="": member.run(prompt, inputParts=list(files))


def test_each_child_sees_only_its_own_file(studio):
    each = step(
        "each",
        "foreach",
        items_source="input_file_refs",
        sub_step_type="tool_call",
        sub_param_tool="document_extract",
        sub_param_arguments='{"maxChars": 3}',
    )
    parts = [upload(b"one", "a/1.txt"), upload(b"second", "2.md", "application/octet-stream")]

    output = studio.bind(workflow(each)).run(inputParts=parts)["finalOutput"]

    first, second = map(json.loads, output.split("\n---\n"))
    assert [(f["text"], f["truncated"]) for f in (first, second)] == [("one", False), ("sec", True)]
    facts = {"file_name": "a/1.txt", "size_bytes": 3, "sha256": hashlib.sha256(b"one").hexdigest()}
    assert facts.items() <= first["file"].items()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (upload("\ufeffé\r\nb\r\n".encode(), "A.CSV", "application/vnd.ms-excel"), "é\nb\n"),
        (upload("長".encode() * 300_000, "long", "Text/Plain; charset=UTF-8"), "長" * 300_000),
        (upload(pdf("Total 12"), "a.pdf", "application/pdf"), "Total 12"),
        (upload(docx(paragraph("Zażółć")), "A.DOCX", None), "Zażółć"),
    ],
    ids=["csv", "long", "pdf", "docx"],
)
def test_text_is_read_as_people_save_it(extract, file, text):
    assert json.loads(extract(file)["finalOutput"])["text"] == text


@pytest.mark.parametrize(
    ("text", "codec", "name", "media_type"),
    [
        ("Größe: 9 €", "cp1252", "a.csv", "text/csv; charset=windows-1252"),
        ("Größe: 9 €", "cp1252", "a.csv", 'application/vnd.ms-excel;charset="ISO-8859-1"'),
        ("請求書", "shift_jis", "a", "text/plain; charset=Shift_JIS"),
        # These bytes are valid UTF-8 too, for another character.
        ("Ã©", "latin-1", "a", "text/plain; charset=latin-1"),
        ("é", "utf-16-be", "a", "text/plain; charset=utf-16be"),
        ("é", "utf-16", "a.log", None),
        ("é", "utf-32", "a.txt", None),
        ("é", "utf-8-sig", "a", "text/plain; charset=iso-8859-1"),
        ("a: é", "utf-8", "a.yaml", "application/octet-stream"),
        ("a: é", "utf-8", "A.YML", None),
        ("a: é", "utf-8", "a", "application/x-yaml"),
        ("{}\n{}\n", "utf-8", "a.jsonl", "binary/octet-stream"),
        ("{}\n{}\n", "utf-8", "a", "application/x-ndjson"),
    ],
)
def test_text_is_read_in_its_declared_charset(extract, text, codec, name, media_type):
    detail = extract(upload(text.encode(codec), name, media_type))

    assert json.loads(detail["finalOutput"])["text"] == text


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (upload("é".encode("cp1252")), "not UTF-8"),
        (upload("e".encode("utf-16-le")), "not UTF-8"),
        (upload(b"\xff", "a", "text/plain; charset=shift_jis"), "not SHIFT_JIS"),
        (upload(b"a", "a", "text/plain; charset=klingon"), "'klingon', is unknown"),
        (upload(b"61", "a", "text/plain; charset=hex"), "'hex', is unknown"),
        (upload(b"%PDF-", "a.pdf", "application/pdf"), "damaged"),
        (upload(pdf("x", password="secret"), "a.pdf", "application/pdf"), "needs a password"),
        (upload(pdf(""), "a.pdf", "application/pdf"), "a scan is not read"),
        (upload(b"GIF", "a.gif", "image/gif"), "Only text, JSON, PDF and DOCX"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(extract, file, words):
    assert words in extract(file)["finalError"]


@pytest.mark.past_limit("PARSER_BYTES")
def test_a_bomb_is_stopped_outside_the_worker(extract, monkeypatch):
    monkeypatch.setattr(limits, "PARSER_BYTES", 150 * 2**20)
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", b"<a>" + b"a" * 160 * 2**20)

    detail = extract(upload(bomb.getvalue(), "a.docx", None))

    assert ending(detail) == ("failed", "FILE_UNREADABLE")
    assert "too much memory" in detail["finalError"]


def test_a_step_needs_exactly_one_file_of_its_own_run(extract):
    theirs = json.loads(extract(upload(b"theirs"))["finalOutput"])["file"]

    assert ending(extract())[1] == "FILE_NOT_FOUND"
    assert ending(extract(upload(b"a"), upload(b"b")))[1] == "FILE_AMBIGUOUS"
    borrowed = extract(upload(b"mine"), prompt=json.dumps({"fileRef": theirs}))
    assert ending(borrowed)[1] == "FILE_NOT_FOUND"


@pytest.mark.past_limit("UPLOADS", "UPLOAD_BYTES")
def test_bad_uploads_are_refused_and_leave_nothing(studio, monkeypatch):
    member, before = studio.bind(workflow(EXTRACT)), StoredFile.objects.count()
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 5)

    def refused(*parts):
        return refusal(member.invoke(inputParts=list(parts)))

    assert refused(upload(b"", dataBase64="data:;base64,AA==")) == (400, "invalid_arguments")
    assert refused(upload(b"abc", sizeBytes=4)) == (400, "invalid_arguments")
    assert refused(upload(b"abc"), upload(b"def")) == (413, "FILES_TOO_LARGE")
    assert refused(*[upload(b"")] * (limits.UPLOADS + 1)) == (413, "TOO_MANY_FILES")
    assert StoredFile.objects.count() == before


def test_only_its_owner_downloads_a_file_and_only_as_an_attachment(
    shared_studio, colleague, api, sandbox, owner, settings
):
    member, content = shared_studio.bind(workflow(EXTRACT)), b"<script>private</script>" * 99_000
    form = {"file": ("page.html", content, "text/html")}
    started = ok(member.api.post(f"{member.url}/invoke/chat", files=form))
    run = Run(member.api, member.url, started["runId"])
    (file,) = ok(member.api.get(files_url(run)))["files"]
    url = f"{files_url(run)}/{file['file_id']}"

    response = member.api.get(url)

    assert response.content == content
    assert response.headers["Content-Disposition"] == 'attachment; filename="page.html"'
    assert response.headers["Content-Type"] == "application/octet-stream"
    for other in (colleague("admin").api, api(sandbox.key(owner))):
        assert (other.get(url).status_code, other.get(files_url(run)).status_code) == (404, 404)
    (stored,) = settings.DATA_DIR.glob(f"files/*/{file['file_id']}")
    assert b"private" not in stored.read_bytes()


def test_a_file_goes_with_its_runs_data_and_not_before(studio, settings):
    run = studio.bind(workflow(step("hold", "wait"))).start(inputParts=[upload(b"a")])
    stored = StoredFile.objects.filter(pk=ok(run.api.get(files_url(run)))["files"][0]["file_id"])
    (path,) = settings.DATA_DIR.glob(f"files/*/{stored.get().pk}")

    def is_kept():
        stored.update(kept_until=timezone.now())
        sweep.drop_expired()
        return path.exists()

    assert is_kept()
    ok(run.stop())
    assert is_kept()
    RunRow.objects.filter(pk=run.id).update(ended_at=timezone.now() - timedelta(days=8))
    assert not is_kept()


def test_max_chars_alone_reads_the_download_and_not_an_upload(studio, echo):
    echo.fault(respond=answer(b"Downloaded", **{"content-type": "text/plain"}))
    fetch = call("fetch", request(echo, path="/export", response_mode="file_artifact"))
    extract = step("extract", "tool_call", tool="document_extract", arguments={"maxChars": 4})

    detail = studio.bind(workflow(fetch, extract)).run(inputParts=[upload(b"Uploaded")])

    assert json.loads(detail["finalOutput"])["text"] == "Down"


def test_a_download_is_stored_whole_and_can_be_read(studio, echo):
    content = b"line\n" * 1_000_000
    name = "attachment; filename*=UTF-8''r%C3%A9sum%C3%A9.txt"
    headers = {
        "content_disposition": name,
        "content_type": "text/plain",
        "content_encoding": "gzip",
    }
    echo.fault(respond=answer(gzip.compress(content), **headers))
    fetch = call("fetch", request(echo, path="/export", response_mode="file_artifact"))

    start = {"fileRef": "${input}", "maxChars": 5}
    extract = step("extract", "tool_call", tool="document_extract", arguments=start)

    run = studio.bind(workflow(fetch, extract)).start()

    read = json.loads(run.until()["finalOutput"])
    assert (read["text"], read["truncated"]) == ("line\n", True)
    assert (read["file"]["file_name"], read["file"]["source_kind"], read["file"]["sha256"]) == (
        "résumé.txt",
        "ConnectedServiceResource",
        hashlib.sha256(content).hexdigest(),
    )
    assert run.api.get(f"{files_url(run)}/{read['file']['file_id']}").content == content
    assert len(echo.requests()) == 1


@pytest.mark.parametrize(
    ("respond", "code"),
    [
        (answer(bytes(1001)), "file_artifact_too_large"),
        (answer(gzip.compress(bytes(99_000)), content_encoding="gzip"), "file_artifact_too_large"),
        (answer(bytes(900)) | {"cut_after_bytes": 9}, "NYXID_CONNECTED_SERVICE_READ_UNVERIFIED"),
        ({"status": 404, "json": {}}, "NYXID_PROXY_HTTP_404"),
    ],
    ids=["large", "bomb", "cut", "absent"],
)
def test_a_download_that_is_not_whole_stores_nothing(studio, echo, settings, respond, code):
    settings.FILE_ARTIFACT_BYTES, before = 1000, StoredFile.objects.count()
    echo.fault(respond=respond)

    detail = studio.bind(
        workflow(call("fetch", request(echo, response_mode="file_artifact")))
    ).run()

    assert (ending(detail), StoredFile.objects.count()) == (("failed", code), before)


def test_a_published_get_gives_a_file_on_request_and_a_write_never(studio, tracker):
    as_file = {"response_mode": "file_artifact"}
    fetch = call("fetch", operation(tracker, "list_issues"), as_file)
    create = call("create", operation(tracker, "create_issue"), as_file | {"body": {"title": "No"}})

    assert (
        json.loads(studio.bind(workflow(fetch)).run()["finalOutput"])["source_file_name"]
        == "issues"
    )
    assert (
        ending(studio.bind(workflow(create)).run())[1] == "NYXID_OPERATION_RESPONSE_MODE_REJECTED"
    )


@hypothesis.settings(max_examples=25)
@given(st.lists(st.sampled_from([0, 1, storage.BLOCK_BYTES - 1, storage.BLOCK_BYTES]), max_size=4))
def test_an_encrypted_file_decrypts_whole_or_not_at_all(sizes):
    chunks, key = [bytes([index]) * size for index, size in enumerate(sizes)], storage.new_key()
    blocks = list(storage.encrypt(chunks, key))

    assert b"".join(storage.decrypt(io.BytesIO(b"".join(blocks)), key)) == b"".join(chunks)
    with pytest.raises(InvalidTag):
        list(storage.decrypt(io.BytesIO(b"".join(blocks[:-1])), key))


def test_a_cache_never_gives_one_runs_file_to_another(studio, echo):
    tool = {"child_step_type": "tool_call", "sub_param_tool": "document_extract"}
    reading = studio.bind(workflow(step("read", "cache", **tool)))
    fields = {"capability": request(echo, response_mode="file_artifact")}
    fetch = step("fetch", "cache", fields, **tool | {"sub_param_tool": "nyxid_proxy"})
    fetching = studio.bind(workflow(fetch, EXTRACT))

    for text in ("first", "second"):
        assert text in reading.run(inputParts=[upload(text.encode())])["finalOutput"]
        echo.fault(respond={"text": text})
        assert text in fetching.run()["finalOutput"]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("filename=my report.pdf", "my report.pdf"),
        ("filename*", "export"),
        ("filename*=idna''a", "export"),
    ],
)
def test_an_odd_file_name_does_not_lose_the_download(studio, echo, header, name):
    echo.fault(respond=answer(b"a", content_disposition=f"attachment; {header}"))
    fetch = call("fetch", request(echo, path="/export", response_mode="file_artifact"))

    assert json.loads(studio.bind(workflow(fetch)).run()["finalOutput"])["source_file_name"] == name
