"""Says which calls are of the same operation, for a standing approval."""

import re

from connected_services.models import Call
from connected_services.proto.contracts_pb2 import Admission
from foundation.digests import digest

# A number, a UUID, or a long run of letters and digits. A name such as `v2` or `main` is not one.
_ID = re.compile(r"\d+|(?=.*\d)(?:[0-9a-f-]{32,36}|[A-Za-z0-9_]{16,})", re.ASCII)


def operation_words(call: Call, admission: Admission) -> str:
    if admission.selector.HasField("published"):
        return f"the operation “{call.operation_label}”"
    segments = ("{id}" if _ID.fullmatch(each) else each for each in call.path.split("/"))
    return f"{call.method} {'/'.join(segments)}"


def operation_digest(call: Call, admission: Admission) -> str:
    facts = [call.owner, call.caller, call.user_service_id, call.selector_digest, call.risk]
    return digest("aevatar.operation.v1", [*facts, operation_words(call, admission)])
