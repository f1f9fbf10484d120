"""The profiles in `built_in/`. They are never stored, so an upgrade updates them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from connected_services.models import OperationProfile

FOLDER = Path(__file__).with_name("built_in")


@dataclass(frozen=True)
class Entry:
    """One entry of a profile file: facts that apply to several paths."""

    name: str
    paths: list[str]
    facts: dict[str, Any]

    @property
    def profile(self) -> OperationProfile:
        return OperationProfile(name=self.name, **self.facts)


@dataclass(frozen=True)
class Service:
    name: str
    # For each catalog slug, what its base URL leaves for the path to begin with.
    slugs: dict[str, str]
    entries: list[Entry]


@cache
def services() -> tuple[Service, ...]:
    found = (_service(**yaml.safe_load(path.read_bytes())) for path in FOLDER.glob("*.yaml"))
    return tuple(sorted(found, key=lambda service: service.name))


@cache
def profiles() -> tuple[OperationProfile, ...]:
    """Return a profile for each slug and path. They are cached, so never change or save them."""
    return tuple(
        OperationProfile(
            name=f"{service.name}: {entry.name}",
            catalog_slug=slug,
            path=prefix + path,
            **entry.facts,
        )
        for service in services()
        for entry in service.entries
        for slug, prefix in service.slugs.items()
        for path in entry.paths
    )


def _service(service: str, slugs: dict[str, str], profiles: list[dict[str, Any]]) -> Service:
    entries = [Entry(each.pop("name"), each.pop("paths", ["*"]), each) for each in profiles]
    return Service(service, slugs, entries)
