"""How the gateway reaches NyxID, treats calls and tells people."""

from datetime import timedelta

import environ
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import environment


def _names(variable: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, environment.text(variable).split(","))))


def _duration(variable: str, default: timedelta) -> timedelta:
    return timedelta(seconds=environment.seconds(variable, default.total_seconds()))


NYXID_URL = environment.url("NYXID_URL")
NYXID_CONSOLE_URL = environment.url("NYXID_CONSOLE_URL")
MCP_ALLOWED_ORIGINS = environment.origins("AEVATAR_MCP_ORIGINS")
NYXID_CLIENT_ID = environment.text("NYXID_CLIENT_ID")
NYXID_CLIENT_SECRET = environment.text("NYXID_CLIENT_SECRET")
NYXID_BROKER_CLIENT_ID = environment.text("NYXID_BROKER_CLIENT_ID") or NYXID_CLIENT_ID
NYXID_BROKER_CLIENT_SECRET = environment.text("NYXID_BROKER_CLIENT_SECRET") or NYXID_CLIENT_SECRET
NYXID_EXTRA_FORWARDED_HEADERS = frozenset(map(str.lower, _names("NYXID_EXTRA_FORWARDED_HEADERS")))
# NyxID holds a call for up to 300 s while it asks for an approval of its own.
PROXY_TIMEOUT = environment.seconds("AEVATAR_PROXY_TIMEOUT", 360)

LLM_MODEL = environment.text("AEVATAR_LLM_MODEL")
LLM_URL = environment.url("AEVATAR_LLM_URL")
LLM_API_KEY = environment.text("AEVATAR_LLM_API_KEY")
if LLM_API_KEY and not LLM_URL:
    raise ImproperlyConfigured("AEVATAR_LLM_API_KEY is only sent to AEVATAR_LLM_URL. Set that too.")
if not (LLM_API_KEY.isascii() and LLM_API_KEY.isprintable()):
    raise ImproperlyConfigured("AEVATAR_LLM_API_KEY must be one line of ASCII.")

CHAT_CONTEXT_TOKENS = environment.count("AEVATAR_CHAT_CONTEXT_TOKENS", 100_000)
CHAT_ANSWER_TOKENS = environment.count("AEVATAR_CHAT_ANSWER_TOKENS", 8192)
CHAT_TEMPERATURE = environment.number("AEVATAR_CHAT_TEMPERATURE", 0, 2)
CHAT_RETENTION = _duration("AEVATAR_CHAT_RETENTION", timedelta(days=30))
STUDIO_DOCUMENTATION_SERVICES = _names("AEVATAR_STUDIO_DOCUMENTATION_SERVICES")

_file_mib = environment.count("AEVATAR_FILE_ARTIFACT_MIB", 25)
if _file_mib > 100:
    raise ImproperlyConfigured("AEVATAR_FILE_ARTIFACT_MIB must be at most 100.")
FILE_ARTIFACT_BYTES = _file_mib * 2**20

CALLER_RATE_LIMIT = environment.cap("AEVATAR_CALLER_RATE_LIMIT", 100)
CALLER_PENDING_LIMIT = environment.cap("AEVATAR_CALLER_PENDING_LIMIT", 2000)

OPERATORS = _names("AEVATAR_OPERATORS")
TRUSTED_CLIENTS = _names("AEVATAR_TRUSTED_CLIENTS")

APPROVAL_LIFETIME = _duration("AEVATAR_APPROVAL_LIFETIME", timedelta(hours=24))
RESULT_RETENTION = _duration("AEVATAR_RESULT_RETENTION", timedelta(hours=24))
PAYLOAD_RETENTION = _duration("AEVATAR_PAYLOAD_RETENTION", timedelta(days=7))

APPROVAL_WEBHOOK_URL = environment.url("AEVATAR_WEBHOOK_URL")
APPROVAL_WEBHOOK_SECRET = environment.text("AEVATAR_WEBHOOK_SECRET")
if APPROVAL_WEBHOOK_URL and not APPROVAL_WEBHOOK_SECRET:
    raise ImproperlyConfigured("AEVATAR_WEBHOOK_URL needs AEVATAR_WEBHOOK_SECRET to sign with.")

_email_url = environment.url("EMAIL_URL", schemes=("smtp", "smtp+tls", "smtp+ssl"))
APPROVAL_EMAILS = bool(_email_url)
DEFAULT_FROM_EMAIL = environment.text("AEVATAR_EMAIL_FROM", "aevatar@localhost")
EMAIL_TIMEOUT = 10
if APPROVAL_EMAILS:
    vars().update(environ.Env.email_url_config(_email_url))

SWEEPS = [
    "connected_services.execution.sweep.sweep_calls",
    "connected_services.vault.drop_expired",
    "approvals.lifecycle.expire_overdue",
    "approvals.notifications.enqueue_overdue",
    "workflows.runs.engine.sweep_runs",
    "workflows.notices.sweep_notices",
    "workflows.schedules.sweep.sweep_schedules",
    "workflows.schedules.sweep.sweep_keys",
    "workflows.runs.files.sweep.drop_expired",
    "conversations.turns.engine.sweep_turns",
    "conversations.lifecycle.drop_expired",
    "conversations.channels.sweep.sweep_channels",
    "connected_services.audit_chain.sealing.sweep",
    "console.overview.counting.count_new_events",
    "aevatar_site.heartbeat.beat_for_scheduler",
]
