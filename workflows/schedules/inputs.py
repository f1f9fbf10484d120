"""The input that a schedule gives its runs. It is the creator's data, so it is in the vault."""

import json
from dataclasses import asdict, dataclass, field

from connected_services import vault
from workflows.models import Schedule


@dataclass(frozen=True)
class Input:
    prompt: str = ""
    # Aevatar's clients send these. No step reads them.
    headers: dict[str, str] = field(default_factory=dict)


def keep(schedule: Schedule, given: Input) -> None:
    vault.put(schedule.vault_name("input"), json.dumps(asdict(given)).encode(), None)


def input_of(schedule: Schedule) -> Input:
    return Input(**json.loads(vault.get(schedule.vault_name("input")) or "{}"))
