"""Links to NyxID's own pages, where a person does what no tool may do for them."""

from urllib.parse import urlencode

from django.conf import settings


def connect_url(catalog_slug: str) -> str:
    return _keys_page(tab="services", action="add-service", slug=catalog_slug)


def create_key_url() -> str:
    return _keys_page(tab="nyxid", action="create-key")


def keys_url() -> str:
    return _keys_page(tab="nyxid")


def _keys_page(**query: str) -> str:
    return f"{settings.NYXID_CONSOLE_URL or settings.NYXID_URL}/keys?{urlencode(query)}"
