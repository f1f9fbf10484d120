"""Settings for reaching NyxID, making calls and notifying people."""

from datetime import timedelta

import environ
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import environment
from connected_services.llm import providers


def _names(variable: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, environment.text(variable).split(","))))


def _duration(variable: str, default: timedelta) -> timedelta:
    return timedelta(seconds=environment.seconds(variable, default.total_seconds()))


# NyxID

# NYXID_URL: NyxID's base URL.
NYXID_URL = environment.url("NYXID_URL")
# NYXID_CONSOLE_URL [`NYXID_URL`]: Where NyxID's own pages are, for links that ask a person to
#   connect a service or make a key.
NYXID_CONSOLE_URL = environment.url("NYXID_CONSOLE_URL")
# AEVATAR_MCP_ORIGINS: Comma-separated origins of web pages, besides the public URL, that may call
#   MCP.
MCP_ALLOWED_ORIGINS = environment.origins("AEVATAR_MCP_ORIGINS")
# AEVATAR_MCP_METADATA_DOCUMENTS: Whether a host may sign in by a client ID metadata document. Turn
#   it off where the gateway cannot reach the internet, and hosts register instead.
MCP_METADATA_DOCUMENTS = environment.flag("AEVATAR_MCP_METADATA_DOCUMENTS", default=True)
# NYXID_CLIENT_ID: The OAuth client through which people sign in.
NYXID_CLIENT_ID = environment.text("NYXID_CLIENT_ID")
# NYXID_CLIENT_SECRET: Its secret.
NYXID_CLIENT_SECRET = environment.text("NYXID_CLIENT_SECRET")
# NYXID_BROKER_CLIENT_ID [the sign-in client]: The OAuth client through which a bot's senders link
#   their accounts.
NYXID_BROKER_CLIENT_ID = environment.text("NYXID_BROKER_CLIENT_ID") or NYXID_CLIENT_ID
# NYXID_BROKER_CLIENT_SECRET [the sign-in client's]: Its secret.
NYXID_BROKER_CLIENT_SECRET = environment.text("NYXID_BROKER_CLIENT_SECRET") or NYXID_CLIENT_SECRET
# NYXID_EXTRA_FORWARDED_HEADERS: Comma-separated headers, such as `If-Match`, that your NyxID
#   forwards. A call with a header that NyxID would drop is refused.
NYXID_EXTRA_FORWARDED_HEADERS = frozenset(map(str.lower, _names("NYXID_EXTRA_FORWARDED_HEADERS")))
# AEVATAR_PROXY_TIMEOUT: Seconds to wait for a proxied call. NyxID can block one for 300 s for its
#   own approval, so a lower value can leave such a write `uncertain`.
PROXY_TIMEOUT = environment.seconds("AEVATAR_PROXY_TIMEOUT", 360)

# Models and chat

# AEVATAR_LLM_MODEL: The model of conversations, and of a workflow role that names none.
LLM_MODEL = environment.text("AEVATAR_LLM_MODEL")
# AEVATAR_LLM_URL [NyxID's gateway]: Another OpenAI-compatible address, without `/chat/completions`.
LLM_URL = environment.url("AEVATAR_LLM_URL")
# AEVATAR_LLM_API_KEY: Sent to that address as a Bearer token.
LLM_API_KEY = environment.text("AEVATAR_LLM_API_KEY")
if LLM_API_KEY and not LLM_URL:
    raise ImproperlyConfigured("AEVATAR_LLM_API_KEY is only sent to AEVATAR_LLM_URL. Set that too.")
if not (LLM_API_KEY.isascii() and LLM_API_KEY.isprintable()):
    raise ImproperlyConfigured("AEVATAR_LLM_API_KEY must be one line of ASCII.")
# AEVATAR_LLM_PROVIDER [`auto`]: Whose rules that address follows, if the model's name hides it:
#   `openai`, `openai-responses`, `anthropic`, `gemini`, `deepseek`, `mistral`, `ollama`, `generic`
#   or `minimal`.
LLM_PROVIDER = environment.choice("AEVATAR_LLM_PROVIDER", ("auto", *providers.BY_NAME), "auto")
if LLM_PROVIDER != "auto" and not LLM_URL:
    raise ImproperlyConfigured("AEVATAR_LLM_PROVIDER describes AEVATAR_LLM_URL. Set that too.")

# AEVATAR_CHAT_CONTEXT_TOKENS: The most that one request shows the model. With the answer, it must
#   fit the model's window.
CHAT_CONTEXT_TOKENS = environment.count("AEVATAR_CHAT_CONTEXT_TOKENS", 100_000)
# AEVATAR_CHAT_ANSWER_TOKENS: The most that the model may write in one round.
CHAT_ANSWER_TOKENS = environment.count("AEVATAR_CHAT_ANSWER_TOKENS", 8192)
# AEVATAR_CHAT_TEMPERATURE [the server's own]: From 0 to 2. A low one steadies a small model's tool
#   calls. Some models refuse any.
CHAT_TEMPERATURE = environment.number("AEVATAR_CHAT_TEMPERATURE", 0, 2)
# AEVATAR_CHAT_RETENTION: Seconds for which an ended turn is kept.
CHAT_RETENTION = _duration("AEVATAR_CHAT_RETENTION", timedelta(days=30))
# AEVATAR_STUDIO_DOCUMENTATION_SERVICES: Comma-separated catalog slugs of services from which the
#   Studio agent may read documentation. A search by POST needs an `only_reads` profile.
STUDIO_DOCUMENTATION_SERVICES = _names("AEVATAR_STUDIO_DOCUMENTATION_SERVICES")

# Callers and people

# AEVATAR_FILE_ARTIFACT_MIB: The largest download or agent's upload, up to 100.
_file_mib = environment.count("AEVATAR_FILE_ARTIFACT_MIB", 25)
if _file_mib > 100:
    raise ImproperlyConfigured("AEVATAR_FILE_ARTIFACT_MIB must be at most 100.")
FILE_ARTIFACT_BYTES = _file_mib * 2**20

# AEVATAR_CALLER_RATE_LIMIT: One caller's requests a second to the API and MCP, or `off`. Each web
#   process counts separately.
CALLER_RATE_LIMIT = environment.cap("AEVATAR_CALLER_RATE_LIMIT", 100)
# AEVATAR_CALLER_PENDING_LIMIT: One caller's unfinished calls and, counted apart, runs and open
#   turns, or `off`. It applies across hosts, though simultaneous requests can exceed it. A run's
#   calls, a schedule's firings and a trigger's runs are never refused.
CALLER_PENDING_LIMIT = environment.cap("AEVATAR_CALLER_PENDING_LIMIT", 2000)

# AEVATAR_OPERATORS: Comma-separated NyxID subjects who edit the site's rules and profiles and name
#   approvers.
OPERATORS = _names("AEVATAR_OPERATORS")
# AEVATAR_TRUSTED_CLIENTS: Comma-separated OAuth client ids whose access tokens count as the person.
#   `first-party` names tokens that have no client.
TRUSTED_CLIENTS = _names("AEVATAR_TRUSTED_CLIENTS")

# Lifetimes, in seconds

# AEVATAR_APPROVAL_LIFETIME: How long an approval waits for a decision.
APPROVAL_LIFETIME = _duration("AEVATAR_APPROVAL_LIFETIME", timedelta(hours=24))
# AEVATAR_RESULT_RETENTION: How long the result of a read that waited, or had an idempotency key, is
#   kept.
RESULT_RETENTION = _duration("AEVATAR_RESULT_RETENTION", timedelta(hours=24))
# AEVATAR_PAYLOAD_RETENTION: How long a resolved call's request and error message, and an ended
#   run's data and files, are kept.
PAYLOAD_RETENTION = _duration("AEVATAR_PAYLOAD_RETENTION", timedelta(days=7))

# Notifications

# AEVATAR_WEBHOOK_URL: Where approvals and notices are posted.
APPROVAL_WEBHOOK_URL = environment.url("AEVATAR_WEBHOOK_URL")
# AEVATAR_WEBHOOK_SECRET: The secret that signs each post.
APPROVAL_WEBHOOK_SECRET = environment.text("AEVATAR_WEBHOOK_SECRET")
if APPROVAL_WEBHOOK_URL and not APPROVAL_WEBHOOK_SECRET:
    raise ImproperlyConfigured("AEVATAR_WEBHOOK_URL needs AEVATAR_WEBHOOK_SECRET to sign with.")

# EMAIL_URL: The server that emails approvers: `smtp://`, `smtp+tls://` or `smtp+ssl://`, then
#   `USER:PASSWORD@HOST:PORT`.
_email_url = environment.url("EMAIL_URL", schemes=("smtp", "smtp+tls", "smtp+ssl"))
APPROVAL_EMAILS = bool(_email_url)
# AEVATAR_EMAIL_FROM: The sender's address.
DEFAULT_FROM_EMAIL = environment.text("AEVATAR_EMAIL_FROM", "aevatar@localhost")
if APPROVAL_EMAILS:
    vars().update(environ.Env.email_url_config(_email_url))

# AEVATAR_APPRISE_URLS: Apprise URLs, separated by spaces, such as a Slack channel's. Each gets
#   everyone's approvals and notices.
APPRISE_URLS = environment.service_urls("AEVATAR_APPRISE_URLS")

SWEEPS = [
    "connected_services.execution.sweep.sweep_calls",
    "connected_services.vault.drop_expired",
    "approvals.lifecycle.expire_overdue",
    "approvals.notifications.enqueue_overdue",
    "approvals.delivery.enqueue_overdue",
    "workflows.runs.engine.sweep_runs",
    "workflows.notices.sweep_notices",
    "workflows.schedules.sweep.sweep_schedules",
    "workflows.triggers.sweep.sweep_triggers",
    "workflows.unattended.sweep.sweep_keys",
    "console.key_revocation.sweep_keys",
    "host_sign_in.grants.drop_ended",
    "host_sign_in.sweep.drop_unused_clients",
    "workflows.runs.files.sweep.drop_expired",
    "conversations.turns.engine.sweep_turns",
    "conversations.lifecycle.drop_expired",
    "conversations.channels.sweep.sweep_channels",
    "connected_services.audit_chain.sealing.sweep",
    "console.overview.counting.count_new_events",
    "aevatar_site.heartbeat.beat_for_scheduler",
]
