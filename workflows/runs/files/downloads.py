"""Adds the file that a call has downloaded to its run."""

from typing import Any

from connected_services.files import storage
from connected_services.files.storage import Content
from connected_services.models import Call
from foundation.text import compact_json
from workflows.language.actions import Done
from workflows.language.steps.tool_call import NYXID_PROXY
from workflows.models import Run, StepRun
from workflows.models.runs import Source
from workflows.runs.files import records
from workflows.runs.results import Failure, tool_failure


def add_to_run(call: Call, found: dict[str, Any], run: Run, row: StepRun) -> Done | Failure:
    content = Content(**found["content"])
    if not storage.has_room(run.files.all(), content.size):
        message = f"A run may have at most {storage.quota()}."
        return tool_failure(NYXID_PROXY, "WORKFLOW_LIMIT_EXCEEDED", message, is_final=True)
    file = records.add(run, Source.DOWNLOAD, found["name"], found["media_type"], content)
    if file is None:
        message = "The file was deleted before a worker came back for it."
        return tool_failure(NYXID_PROXY, "FILE_NOT_FOUND", message, is_final=not call.is_read)
    output = {
        "success": True,
        "response_mode": "file_artifact",
        "slug": call.service_slug,
        "path": call.path,
        "http_status": call.http_status,
        "source_content_type": file.media_type,
        "source_file_name": file.name,
        "file_ref": file.ref(),
    }
    return Done(compact_json(output).decode())
