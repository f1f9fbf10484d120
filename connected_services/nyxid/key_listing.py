"""A person's Agent Keys as NyxID lists them. A key cannot ask for its own id."""

import re
from dataclasses import dataclass
from typing import Any

from connected_services import limits
from connected_services.nyxid import management
from connected_services.nyxid.credentials import KEY_PREFIXES, Credential
from foundation.text import is_identifier, one_line

# NyxID shows a key's first eight digits.
KEY = re.compile(rf"(?:{'|'.join(KEY_PREFIXES)})(?P<shown>[0-9a-f]{{8}})[0-9a-f]{{56}}")


@dataclass(frozen=True)
class ListedKey:
    id: str
    name: str
    prefix: str
    callback_url: str
    # None if it reaches every service of its owner's.
    service_count: int | None

    def could_be(self, key: Credential) -> bool:
        match = KEY.fullmatch(key.secret)
        return match is not None and self.prefix.endswith(match["shown"])


def active_keys(owner: Credential) -> list[ListedKey]:
    rows, _ = management.read_list(owner, "list of keys", management.route("api-keys"), "keys")
    return [_listed(r) for r in rows if is_identifier(r.get("id")) and r.get("is_active", True)]


def _listed(row: dict[str, Any]) -> ListedKey:
    services = row.get("allowed_service_ids")
    is_restricted = row.get("allow_all_services") is False
    count = len(services) if isinstance(services, list) else 0
    return ListedKey(
        id=row["id"],
        name=one_line(row.get("name"), limits.LABEL_CHARS),
        prefix=one_line(row.get("key_prefix"), limits.LABEL_CHARS),
        callback_url=one_line(row.get("callback_url"), limits.PATH_CHARS),
        service_count=count if is_restricted else None,
    )
