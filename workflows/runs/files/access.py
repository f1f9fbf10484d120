"""Lists and fetches a run's files, for its invoker only."""

from uuid import UUID

from connected_services.callers.caller import Caller
from foundation.refusals import Refusal
from workflows.models import Run
from workflows.runs import actions
from workflows.runs.files import records
from workflows.runs.files.records import File


def files_of(caller: Caller, run: Run) -> list[File]:
    """Return the run's files, oldest first, or none if the caller is not its invoker."""
    return records.load(run, run.files.all()) if actions.is_invoker(caller, run) else []


def list_files(caller: Caller, run_id: UUID) -> list[File]:
    return files_of(caller, _own_run(caller, run_id))


def get_file(caller: Caller, run_id: UUID, file_id: UUID) -> File:
    run = _own_run(caller, run_id)
    for file in records.load(run, run.files.filter(stored=file_id)):
        return file
    message = "This run has no such file, or no longer keeps it."
    raise Refusal("FILE_NOT_FOUND", message, "List the run's files.", status=404)


def _own_run(caller: Caller, run_id: UUID) -> Run:
    run = actions.get_run(caller, run_id)
    if not actions.is_invoker(caller, run):
        message = "A run's files are shown only to its invoker."
        raise Refusal("FILE_NOT_FOUND", message, "Ask whoever started the run.", status=404)
    return run
