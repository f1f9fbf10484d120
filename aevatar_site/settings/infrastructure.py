"""Where data lives and how work travels: data folder, secrets, database, broker, logs."""

from pathlib import Path

import environ

env = environ.Env()

DATA_DIR = Path(env.str("AEVATAR_DATA_DIR", ".data")).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
SECRET_KEY = env.str("SECRET_KEY", "")
VAULT_KEYS = env.list("VAULT_KEYS", default=[])
DATABASES = {"default": env.db("DATABASE_URL", f"sqlite:///{DATA_DIR}/aevatar.sqlite3")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
