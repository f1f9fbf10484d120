"""The skills under `skills/`, packed as a publisher would upload them."""

import io
import zipfile
from pathlib import Path

import yaml

from nyxid_sandbox.providers.skill_registry import Skill, SkillRegistry, Version
from nyxid_sandbox.wire import Json, stable_id

_FOLDER = Path(__file__).with_name("skills")


def publish(registry: SkillRegistry, author_id: str) -> dict[str, Json]:
    """Publish every demo skill, and return their references by name."""
    pins, needs = {}, {}
    for main in sorted(_FOLDER.glob("*/SKILL.md")):
        header = yaml.safe_load(main.read_text(encoding="utf-8").split("---")[1])
        name = header["name"]
        skill = Skill(stable_id("skill", name), name, author_id, header["description"])
        registry.by_name[name] = skill
        pins[name] = skill.publish(Version(header["version"], _packed(main.parent)))
        needs[name] = [each.partition("@")[0] for each in header["metadata"].get("depends-on", [])]
    return {
        name: pin | {"dependencies": [pins[each] for each in needs[name]]}
        for name, pin in pins.items()
    }


def _packed(folder: Path) -> bytes:
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for path in sorted(folder.rglob("*.md")):
            # A bare ZipInfo has a fixed date, so the hash is the same in every run.
            entry = zipfile.ZipInfo(path.relative_to(folder.parent).as_posix())
            archive.writestr(entry, path.read_bytes())
    return package.getvalue()
