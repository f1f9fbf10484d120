"""Handing a request straight to the executor, for credentials that may not list services."""

from connected_services.admission.admit import admit_delegated
from connected_services.admission.builder import build_delegated
from connected_services.api.authentication import identify
from connected_services.execution import documents, executor
from connected_services.proto.contracts_pb2 import ServiceInstance, View


def submit(client, service, method="POST", path="/things"):
    caller = identify(f"Bearer {client.credential}")
    instance = ServiceInstance(user_service_id=service.id, service_slug=service.slug)
    admission = admit_delegated(caller, instance, build_delegated(method, path), View())
    submission = executor.Submission(caller, "services", admission, arguments_digest="")
    return documents.document(executor.submit(executor.draft(submission), submission).call)
