"""What an inventory entry says about its skills."""

from typing import Any

from connected_services.proto.contracts_pb2 import ServiceInstance


def document(instance: ServiceInstance) -> dict[str, Any]:
    return {
        "recommended_skill_refs": [
            {field.name: getattr(ref, field.name) for field in ref.DESCRIPTOR.fields}
            for ref in instance.recommended_skill_refs
        ]
    }
