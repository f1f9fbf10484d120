"""Keep a developer's own deployment out of the tests."""

import os

PRODUCT_SETTINGS = (
    "AEVATAR_",
    "BROKER_URL",
    "CELERY_",
    "DATABASE_URL",
    "DJANGO_",
    "EMAIL_URL",
    "NYXID_",
    "SECRET_KEY",
    "VAULT_KEYS",
)


def without_product_settings() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not name.startswith(PRODUCT_SETTINGS)
    }
