"""The skills that Ornn holds, and who may read them."""

import hashlib
from dataclasses import dataclass, field

from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.wire import Json


@dataclass(frozen=True)
class Version:
    number: str
    package: bytes
    is_deprecated: bool = False

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.package).hexdigest()


@dataclass
class Skill:
    guid: str
    name: str
    author_id: str
    description: str = ""
    is_private: bool = False
    versions: dict[str, Version] = field(default_factory=dict)

    def newest_first(self) -> list[Version]:
        numbers = sorted(self.versions, key=lambda each: [*map(int, each.split("."))])
        return [self.versions[number] for number in reversed(numbers)]

    def publish(self, version: Version) -> Json:
        """Add a version, and return the reference with which NyxID would recommend it."""
        if version.number in self.versions:
            raise SetupError(f"{self.name} already has a version {version.number}")
        self.versions[version.number] = version
        return {
            "source": "ornn",
            "skill_id": self.guid,
            "name": self.name,
            "version": version.number,
            "sha256": version.hash,
        }


@dataclass
class SkillRegistry:
    by_name: dict[str, Skill] = field(default_factory=dict)

    def readable_by(self, account_id: str) -> list[Skill]:
        return [
            skill
            for skill in self.by_name.values()
            if not skill.is_private or skill.author_id == account_id
        ]
