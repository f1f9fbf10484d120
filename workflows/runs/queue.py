from uuid import UUID

from connected_services.execution.queue import publish_on_commit


def enqueue(run_id: UUID) -> None:
    publish_on_commit("workflows.tasks.advance_run", run_id)
