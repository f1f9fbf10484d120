"""The headers that the proxy forwards. All others are silently dropped."""

from collections.abc import Mapping

from yarl import URL

from nyxid_sandbox.proxy.target import SLUG_PREFIX
from nyxid_sandbox.services import Service

FORWARDED = frozenset(
    {
        *("accept", "accept-encoding", "accept-language", "content-type", "user-agent"),
        *("range", "range-unit", "if-range", "if-none-match", "if-modified-since"),
        *("x-request-id", "x-correlation-id", "x-trace-id", "traceparent", "tracestate"),
        *("idempotency-key", "last-event-id", "prefer", "accept-profile", "content-profile"),
        *("git-protocol", "http-referer", "x-title"),
        *("linkedin-version", "x-restli-protocol-version"),
    }
)
FORWARDED_PREFIXES = ("x-openclaw-", "x-amz-", "x-goog-", "x-openrouter-")

RETURNED = frozenset(
    {
        *("content-type", "content-encoding", "content-language", "content-disposition"),
        *("cache-control", "etag", "last-modified", "accept-ranges", "content-range"),
        *("x-request-id", "x-correlation-id", "retry-after"),
        *("preference-applied", "content-profile", "range-unit", "content-length"),
    }
)
LOCATIONS = frozenset({"location", "operation-location", "content-location"})


def forwarded(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name.lower(): value
        for name, value in headers.items()
        if name.lower() in FORWARDED or name.lower().startswith(FORWARDED_PREFIXES)
    }


def returned(headers: dict[str, str], service: Service, request_url: URL) -> dict[str, str]:
    kept = {name: value for name, value in headers.items() if name in RETURNED}
    for name in LOCATIONS & headers.keys():
        if path := _proxy_path(headers[name], service, request_url):
            kept[name] = path
    return kept


def _proxy_path(location: str, service: Service, request_url: URL) -> str | None:
    try:
        url = request_url.join(URL(location))
    except ValueError:
        return None
    base_path = service.provider.base_url.raw_path.rstrip("/")
    if not service.provider.is_own(url) or not url.raw_path.startswith(f"{base_path}/"):
        return None
    return SLUG_PREFIX + service.slug + url.raw_path_qs.removeprefix(base_path)
