"""Stored files, uploads, and the reading of documents."""

import json
from contextlib import ExitStack
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone

from connected_services import limits as stored_limits
from connected_services.files import storage
from connected_services.limits import ARGUMENT_BYTES
from connected_services.models import StoredFile
from tests.support.client import refusal
from tests.support.documents import pdf
from tests.support.studio import assign, call, ending, ok, request, step, workflow
from tests.support.timing import messages_lost
from tests.workflows.test_files import EXTRACT, answer, files_url, upload
from workflows import limits
from workflows.api import uploading
from workflows.runs.files import extraction, sweep
from workflows.tasks import advance_run

HELLO = workflow(assign("say", "Hello"))


@pytest.mark.past_limit("INVOCATION_BYTES", "UPLOAD_BYTES")
def test_uploads_past_their_limit_start_no_run(studio):
    member = studio.bind(HELLO)
    url = f"{member.url}/invoke/chat"

    as_json = studio.api.post(url, content=bytes(limits.INVOCATION_BYTES + 1))
    as_form = studio.api.post(url, files={"file": bytes(limits.UPLOAD_BYTES + 1)})

    assert refusal(as_json) == refusal(as_form) == (413, "FILES_TOO_LARGE")
    assert ok(studio.api.get(f"{member.url}/runs"))["runs"] == []


@pytest.mark.past_limit("LARGE_INVOCATIONS", "LARGE_INVOCATION_WAIT")
def test_large_uploads_take_turns(studio, monkeypatch):
    monkeypatch.setattr(limits, "LARGE_INVOCATION_WAIT", 0)
    member, large = studio.bind(HELLO), mock.Mock(META={"CONTENT_LENGTH": str(ARGUMENT_BYTES + 1)})

    with ExitStack() as under_way:
        for _ in range(limits.LARGE_INVOCATIONS):
            under_way.enter_context(uploading.limiting_large_requests(large))
        assert refusal(member.invoke("x" * ARGUMENT_BYTES)) == (429, "TOO_MANY_UPLOADS")
        assert member.invoke("small").is_success


@pytest.mark.past_limit("FILES_HELD", "FILE_BYTES_HELD")
@pytest.mark.parametrize(("limit", "room"), [("FILES_HELD", 1), ("FILE_BYTES_HELD", 3)])
def test_a_run_holds_only_so_much_in_files(studio, echo, monkeypatch, limit, room):
    monkeypatch.setattr(stored_limits, limit, room)
    echo.fault(times=2, respond=answer(b"ab"))
    fetch = request(echo, response_mode="file_artifact")
    run = studio.bind(workflow(call("first", fetch), call("second", fetch))).start()

    assert ending(run.until())[0] == "failed"
    assert len(ok(studio.api.get(files_url(run)))["files"]) == 1


@pytest.mark.past_limit("FILE_NAME_CHARS", "MEDIA_TYPE_CHARS")
def test_a_downloads_name_and_type_are_cut(studio, echo):
    name, media_type = (
        "n" * (stored_limits.FILE_NAME_CHARS + 1),
        "t" * (stored_limits.MEDIA_TYPE_CHARS + 1),
    )
    disposition = f"attachment; filename={name}"
    echo.fault(respond=answer(b"ab", content_type=media_type, content_disposition=disposition))
    run = studio.bind(workflow(call("get", request(echo, response_mode="file_artifact")))).start()

    assert ending(run.until())[0] == "completed"
    listed = studio.api.get(files_url(run)).text
    assert (name in listed, media_type in listed) == (False, False)
    assert name[:-2] in listed


def extracted(studio, chars, **arguments):
    read = step("read", "tool_call", tool="document_extract", arguments=json.dumps(arguments))
    return studio.bind(workflow(read)).run(inputParts=[upload(b"Z" * chars)])


@pytest.mark.past_limit("MAX_CHARS")
def test_a_document_is_read_whole_unless_its_author_asks_for_a_part(studio):
    most = limits.MAX_CHARS

    whole = json.loads(extracted(studio, most)["finalOutput"])
    part = json.loads(extracted(studio, most + 1, maxChars=most)["finalOutput"])

    assert (len(whole["text"]), whole["truncated"]) == (most, False)
    assert (len(part["text"]), part["truncated"]) == (most, True)
    assert ending(extracted(studio, most + 1)) == ("failed", "FILE_TEXT_TOO_LONG")


@pytest.mark.past_limit("MAX_CHARS")
@pytest.mark.parametrize("most", [limits.MAX_CHARS + 1, 0, -1, 2.5, "many", "", True, None])
def test_a_max_chars_that_is_no_whole_number_in_range_fails(studio, most):
    detail = extracted(studio, 1, maxChars=most)

    assert ending(detail) == ("failed", "invalid_arguments")
    assert "maxChars must be a whole number from 1 to 500000, not" in detail["finalError"]


@pytest.mark.past_limit("PARSER_SECONDS")
def test_a_slow_document_is_given_up(studio, monkeypatch):
    monkeypatch.setattr(limits, "PARSER_SECONDS", 0.001)

    detail = studio.bind(workflow(EXTRACT)).run(
        inputParts=[upload(pdf("Hi"), "a.pdf", "application/pdf")]
    )

    assert "takes more than" in detail["finalError"]


@pytest.mark.past_limit("PARSERS", "PARSER_WAIT")
def test_a_document_waits_while_every_parser_is_busy(studio, monkeypatch):
    monkeypatch.setattr(limits, "PARSER_WAIT", 0)

    with ExitStack() as busy:
        for _ in range(limits.PARSERS):
            busy.enter_context(extraction._parsers)
        with messages_lost():
            run = studio.bind(workflow(EXTRACT)).start(
                inputParts=[upload(pdf("Hi"), "a.pdf", "application/pdf")]
            )
        advance_run(run.id)

    assert ending(ok(run.get())) == ("running", None)
    ok(run.stop())


@pytest.mark.past_limit(
    "UNCLAIMED_LIFETIME", "CLAIM_MARGIN", "FILE_SWEEP_BATCH", "FILE_SWEEP_RETRY"
)
def test_unclaimed_files_go_a_batch_at_a_time(db, monkeypatch):
    monkeypatch.setattr(limits, "FILE_SWEEP_BATCH", 1)
    sweep.drop_expired()
    contents = [storage.save([b"a"]) for _ in range(2)]
    rows = StoredFile.objects.filter(pk__in=[content.id for content in contents])
    assert all(row.kept_until <= timezone.now() + stored_limits.UNCLAIMED_LIFETIME for row in rows)
    rows.update(kept_until=timezone.now() + stored_limits.CLAIM_MARGIN)
    assert not storage.keep_until(contents[0], timezone.now() + timedelta(days=1))
    rows.update(kept_until=timezone.now())

    with mock.patch.object(storage, "delete", side_effect=OSError):
        sweep.drop_expired()
    assert rows.filter(kept_until__gt=timezone.now() + limits.FILE_SWEEP_RETRY / 2).count() == 1
    sweep.drop_expired()
    assert rows.count() == 1
