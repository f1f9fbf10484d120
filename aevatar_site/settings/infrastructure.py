"""Settings for the data folder, secrets, database and broker."""

import re
from pathlib import Path
from typing import Any

from aevatar_site.settings import data_folder, database, environment

DEBUG = False

DATA_DIR = data_folder.prepare()
SECRET_KEY = data_folder.secret_key(DATA_DIR)
VAULT_KEYS = data_folder.vault_keys(DATA_DIR)

# Address, files and processes

# AEVATAR_PUBLIC_URL [from `--host` and `--port`]: The scheme, host and port that people use. Its
#   host is allowed, beside loopback. `https` turns on the TLS settings.
PUBLIC_URL = environment.origin("AEVATAR_PUBLIC_URL", "http://127.0.0.1:8000")
ALLOWED_HOSTS = [re.sub(r"^https?://|:\d+$", "", PUBLIC_URL), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https://")
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    # Browsers' preload lists ask for a year, so joining one stays the operator's own choice.
    # AEVATAR_HSTS_SECONDS: With `https`, how long browsers refuse plain HTTP to that host and its
    #   subdomains, or `off`.
    SECURE_HSTS_SECONDS = environment.cap("AEVATAR_HSTS_SECONDS", 180 * 24 * 3600) or 0
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

WAKEUPS_DIR = DATA_DIR / "wakeups"

DATABASES = {"default": database.configure(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# AEVATAR_FILES_DIR [`files/` in the data folder]: Where files are kept. Hosts must share it.
FILES_DIR = Path(environment.text("AEVATAR_FILES_DIR") or DATA_DIR / "files").expanduser().resolve()
STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {
            "location": FILES_DIR,
            "file_permissions_mode": 0o600,
            "directory_permissions_mode": 0o700,
        },
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# AEVATAR_WEB_WORKERS: Web processes. Use up to one for each core.
WEB_WORKERS = environment.count("AEVATAR_WEB_WORKERS", 1)
# Threads start when they are needed. Reads, waits and streams together cannot take them all.
WEB_THREADS = 1280
WEB_CONNECTIONS = 4096

BROKER_TIMEOUT = 1
# BROKER_URL [the embedded broker]: A `redis://` or `rediss://` URL.
CELERY_BROKER_URL = environment.redis_url("BROKER_URL")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if CELERY_BROKER_URL:
    # AEVATAR_BROKER_PREFIX: The prefix of every Redis key. Deployments that share a Redis database
    #   need one each.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "global_keyprefix": environment.text("AEVATAR_BROKER_PREFIX", "aevatar:"),
        "socket_connect_timeout": BROKER_TIMEOUT,
        "socket_timeout": BROKER_TIMEOUT,
        "max_retries": 0,
    }
else:
    # Unused, but kombu warns about every connection that names no host.
    CELERY_BROKER_URL = "localhost"
    CELERY_BROKER_TRANSPORT = "aevatar_site.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": DATA_DIR / "broker", "max_retries": 0}
# A sweep finds whatever was not published, so a publisher fails at once and never queues
# behind another for a connection. A worker, on the other hand, waits for ever.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_POOL_LIMIT = WEB_THREADS
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_ACCEPT_CONTENT = ["json"]
CELERY_TASK_SERIALIZER = "json"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_POOL = "threads"
# Celery closes a thread's connection after each task. That suits a pool, but SQLite would have to
# read its schema again.
CELERY_DB_REUSE_MAX = None if "pool" in DATABASES["default"]["OPTIONS"] else 1000
# AEVATAR_WORKER_THREADS: Tasks that one worker runs at once. They mostly wait on NyxID.
CELERY_WORKER_CONCURRENCY = environment.count("AEVATAR_WORKER_THREADS", 384)
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
