"""How the gateway reaches NyxID and treats calls."""

import environ

env = environ.Env()

NYXID_URL = env.str("NYXID_URL", "").rstrip("/")
NYXID_EXTRA_FORWARDED_HEADERS = frozenset(
    name.strip().lower() for name in env.list("NYXID_EXTRA_FORWARDED_HEADERS", default=[])
)
# NyxID holds a call for up to 300 s while it asks for an approval of its own.
PROXY_TIMEOUT = env.float("AEVATAR_PROXY_TIMEOUT", 360)
