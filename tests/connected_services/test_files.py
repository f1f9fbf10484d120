"""An agent's files: uploaded, sent, downloaded, and kept from everyone else."""

import hashlib
import os
import re
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from django.utils import timezone

from connected_services import limits
from connected_services.limits import ARGUMENT_BYTES
from connected_services.models import CallerFile, StoredFile
from foundation.limits import MIB
from tests.support.client import Api, outcome, refusal
from tests.support.contracts import endpoint, probe, refused_unsent
from tests.support.files import MULTIPART, answer, inline, parts_of, send, upload, uploaded
from tests.support.stack import Stack
from workflows.runs.files import sweep

PDF = b"%PDF-1.7\xff\x00"
NOT_FOUND = (404, "FILE_NOT_FOUND")
BINARY = {"content_types": ["application/pdf"], "binary_artifact": True}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def url_of(file):
    return f"/api/files/{file.get('file_id') or file['$file']}"


def test_an_upload_is_described_served_and_sent(agent, echo):
    created = upload(agent, "Zoë".encode(), "résumé.txt")
    file = created.json()

    receipt = send(agent, echo, {"cv": {"$file": file["file_id"]}}, MULTIPART)

    assert created.status_code == 201
    assert file == {
        "file_id": file["file_id"],
        "name": "résumé.txt",
        "media_type": "text/plain",
        "size_bytes": 4,
        "sha256": sha256("Zoë".encode()),
    }
    assert agent.get(url_of(file)).content == "Zoë".encode()
    assert outcome(receipt) == ("success", "applied")
    assert parts_of(echo.requests()[0]) == {"cv": [("résumé.txt", "text/plain", "Zoë".encode())]}


@pytest.mark.parametrize("mode", ["delegated", "typed"])
def test_a_read_whose_answer_is_a_file_gives_the_file(agent, echo, mode):
    echo.update(endpoints=[endpoint(response=BINARY)])
    echo.fault(respond=answer(PDF, content_disposition='attachment; filename="../Q1 <a>.pdf"'))

    projection = (probe(agent, echo) if mode == "typed" else agent.read(echo)).json()
    file = projection["file"]
    served = agent.get(url_of(file))
    send(agent, echo, {"$file": file["file_id"]})

    assert (projection["status"], projection["data"]) == ("succeeded", None)
    assert file.keys() == {"file_id", "name", "media_type", "size_bytes", "sha256"}
    assert (file["media_type"], file["size_bytes"]) == ("application/pdf", len(PDF))
    assert served.content == PDF
    assert served.headers["content-disposition"] == 'attachment; filename="Q1 _a_.pdf"'
    assert served.headers["content-type"] == "application/octet-stream"
    assert echo.requests("POST")[0]["body_sha256"] == file["sha256"] == sha256(PDF)


@pytest.mark.parametrize(
    ("content_type", "is_file"),
    [
        ("image/svg+xml", True),
        ("application/octet-stream", True),
        ("application/pdf; charset=utf-8", True),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", True),
        ("application/x-parquet", True),
        ("text/csv", False),
        ("application/atom+xml", False),
        ("application/x-ndjson", False),
        ("application/vnd.github.v3.diff", False),
        ("application/vnd.ms-excel;charset=ISO-8859-1", True),
        ("application/vnd.oasis.opendocument.text", True),
    ],
)
def test_a_delegated_read_goes_by_the_media_type(agent, echo, content_type, is_file):
    echo.fault(respond=answer(b"abc", content_type))

    projection = agent.read(echo).json()

    assert (bool(projection["file"]), projection["data"]) == (is_file, None if is_file else "abc")


def test_text_that_cannot_be_read_can_be_had_as_a_file(agent, echo):
    names = "attachment; filename=r_s.csv; filename*=UTF-8''r%C3%A9s.csv"
    echo.fault(times=2, respond=answer(b"\xe9", "text/csv", content_disposition=names))

    as_data = agent.read(echo).json()
    as_file = agent.read(echo, headers={"Accept": "application/octet-stream"}).json()

    assert "Accept: application/octet-stream" in as_data["next_action"]
    assert (as_file["file"]["name"], as_file["file"]["sha256"]) == ("rés.csv", sha256(b"\xe9"))


def test_an_echo_of_the_callers_credential_is_in_no_file_and_no_charset(agent, echo):
    echo.fault(respond=answer(bytes(70_000) + agent.credential.encode()))
    echo.fault(respond=answer(agent.credential.encode("utf-16"), "text/plain; charset=utf-16"))

    assert agent.read(echo).json()["error_code"] == "FILE_HOLDS_CREDENTIAL"
    assert agent.read(echo).json()["data"] == "[redacted]"


def test_json_of_no_declared_type_can_still_be_selected_from(agent, echo):
    echo.fault(respond=answer(b'{"a": 1}', "application/octet-stream"))

    assert agent.read(echo, select="@").json()["data"] == {"a": 1}


def test_a_typed_read_gives_a_file_only_as_declared(agent, echo):
    echo.update(endpoints=[endpoint()])
    echo.fault(respond=answer(PDF))
    undeclared = probe(agent, echo).json()
    echo.update(endpoints=[endpoint(response=BINARY)])
    echo.fault(respond={"json": {"error": "not ready"}})

    assert (undeclared["status"], undeclared["file"]) == ("failed", None)
    assert "delegated request" in undeclared["next_action"]
    assert probe(agent, echo).json()["data"] == {"error": "not ready"}


def test_a_write_never_gives_its_answer_as_a_file(agent, owner, echo):
    echo.fault(respond=answer(PDF))

    assert "file" not in agent.write(echo).json()
    assert not CallerFile.objects.filter(owner=owner.id).exists()


def test_a_download_that_waited_for_a_person_is_there_afterwards(agent, person, echo):
    person.add_rule("ask", methods=["GET"])
    echo.fault(respond=answer(PDF))
    held = agent.read(echo).json()

    person.decide(held)

    assert agent.get(url_of(agent.until(held)["file"])).content == PDF


def test_only_its_caller_and_its_owner_reach_a_file(
    api, sandbox, owner, agent, person, outsider, echo
):
    file, sibling = uploaded(agent), api(sandbox.key(owner, services=[echo]))

    assert [each.get(url_of(file)).content for each in (agent, person)] == [b"Hello"] * 2
    for stranger in (sibling, outsider):
        assert refusal(stranger.get(url_of(file))) == NOT_FOUND
        assert refusal(stranger.delete(url_of(file))) == NOT_FOUND
    assert api().get(url_of(file)).status_code == 401
    assert refused_unsent(send(sibling, echo, file), echo) == NOT_FOUND
    assert refused_unsent(send(agent, echo, {"$file": "notes.txt"}), echo) == NOT_FOUND


def test_an_approval_shows_a_file_and_its_digest_covers_the_content(agent, person, echo):
    person.add_rule("ask", methods=["POST"])
    receipt = send(agent, echo, {"doc": inline()}, MULTIPART, idempotency_key="k").json()

    shown = person.get(f"/api/approvals/{receipt['approval_request_id']}").json()
    same = send(agent, echo, {"doc": uploaded(agent)}, MULTIPART, idempotency_key="k")
    other = send(agent, echo, {"doc": inline("Hellp")}, MULTIPART, idempotency_key="k")

    facts = {"name": "notes.txt", "media_type": "text/plain", "size_bytes": 5}
    assert shown["request"]["body"] == {"doc": {"$file": facts | {"sha256": sha256(b"Hello")}}}
    assert same.json()["call_id"] == receipt["call_id"]
    assert refused_unsent(other, echo) == (409, "tool_admission_conflict")


def test_a_file_is_kept_for_a_call_that_waits(agent, person, echo, settings):
    settings.PAYLOAD_RETENTION = timedelta(minutes=5)
    person.add_rule("ask", methods=["POST"])
    file = uploaded(agent)

    send(agent, echo, file)

    kept_until = StoredFile.objects.get(pk=file["$file"]).kept_until
    assert kept_until > timezone.now() + settings.APPROVAL_LIFETIME


def test_a_write_whose_file_has_gone_is_not_sent(agent, person, echo):
    person.add_rule("ask", methods=["POST"])
    file = uploaded(agent)
    receipt = send(agent, echo, file).json()

    assert agent.delete(url_of(file)).status_code == 204
    person.decide(receipt)

    ended = agent.until(receipt)
    assert (*outcome(ended), ended["error_code"]) == ("error", "not_applied", "FILE_NOT_FOUND")
    assert echo.proxy_requests() == []


def test_a_file_goes_with_the_payloads(agent, settings):
    settings.PAYLOAD_RETENTION = timedelta(0)
    file = uploaded(agent)
    StoredFile.objects.filter(pk=file["$file"]).update(kept_until=timezone.now())

    assert refusal(agent.get(url_of(file))) == NOT_FOUND
    sweep.drop_expired()
    assert not CallerFile.objects.filter(pk=file["$file"]).exists()


def test_a_file_over_the_limit_is_refused_and_not_kept(agent, owner, echo, settings):
    settings.FILE_ARTIFACT_BYTES = 4
    echo.fault(respond=answer(PDF))

    assert refusal(upload(agent, b"12345")) == (413, "FILES_TOO_LARGE")
    assert refusal(upload(agent, bytes(ARGUMENT_BYTES + 5))) == (413, "FILES_TOO_LARGE")
    assert agent.read(echo).json()["error_code"] == "file_artifact_too_large"
    assert not CallerFile.objects.filter(owner=owner.id).exists()


@pytest.mark.past_limit("FILE_BYTES_PER_REQUEST")
def test_a_requests_files_are_only_so_large(agent, echo, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES_PER_REQUEST", 9)

    response = send(agent, echo, {"docs": [uploaded(agent)] * 2}, MULTIPART)

    assert refused_unsent(response, echo) == (413, "FILES_TOO_LARGE")


def test_a_caller_makes_room_by_deleting(agent, echo, monkeypatch):
    monkeypatch.setattr(limits, "FILES_HELD", 1)
    file = uploaded(agent)
    echo.fault(respond=answer(PDF))

    assert refusal(upload(agent)) == (409, "TOO_MANY_FILES")
    assert agent.read(echo).json()["error_code"] == "TOO_MANY_FILES"
    agent.delete(url_of(file))
    assert upload(agent).status_code == 201


@pytest.mark.parametrize(
    "sent",
    [
        {},
        {"json": {"name": "a", "text": "b"}},
        {"content": b"raw", "headers": {"Content-Type": MULTIPART}},
        {"files": [("a", ("a.txt", b"a")), ("b", ("b.txt", b"b"))]},
    ],
    ids=str,
)
def test_an_upload_is_one_file_in_a_form(agent, sent):
    response = agent.post("/api/files", **sent)

    assert refusal(response) == (400, "invalid_arguments")
    assert "curl -F" in response.json()["message"]


def peak_memory(processes):
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return [int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024 for status in statuses]


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux keeps a process's peak memory")
def test_the_largest_file_is_never_held_in_memory(sandbox, owner, echo, tmp_path):
    def round_trip(content):
        file = uploaded(agent, content, "big.bin", "application/octet-stream")
        assert outcome(send(agent, echo, file, wait=60)) == ("success", "applied")
        assert echo.requests()[-1]["body_sha256"] == sha256(content)
        assert outcome(send(agent, echo, {"a": file}, MULTIPART, wait=60))[0] == "success"
        echo.fault(respond=answer(content))
        assert agent.get(url_of(agent.read(echo).json()["file"])).content == content

    with Stack(tmp_path, sandbox.url) as stack, Api(sandbox.key(owner), stack.url) as agent:
        stack.wait_ready()
        roles = [psutil.Process(stack.pid(role)) for role in ("web", "worker")]
        processes = [each for role in roles for each in (role, *role.children())]
        round_trip(b"small")
        before = peak_memory(processes)

        round_trip(os.urandom(25 * MIB))

        added = [now - then for now, then in zip(peak_memory(processes), before, strict=True)]
    assert max(added) < 20 * MIB, added
