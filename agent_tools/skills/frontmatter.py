"""The YAML at the top of a SKILL.md. Publishers can skip validation, so all of it is optional."""

import re
from dataclasses import dataclass

import yaml

from agent_tools import limits
from agent_tools.skills.errors import SkillError
from connected_services.limits import SUMMARY_CHARS
from foundation.limits import IDENTIFIER_CHARS
from foundation.text import one_line

_OPENING = re.compile(r"\s*+---[ \t]*+(?=\n)")
_CLOSING = re.compile(r"\n---[ \t]*+$", re.MULTILINE)
# The loader leaves YAML's null as it was written.
_NOTHING = (None, "", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Frontmatter:
    name: str = ""
    description: str = ""
    # Each is `<name or id>@<version or tag>`.
    depends_on: tuple[str, ...] = ()


def read_frontmatter(document: str) -> Frontmatter:
    opening = _OPENING.match(document)
    header = _CLOSING.split(document[opening.end() :], maxsplit=1)[0] if opening else ""
    try:
        return _parse(header)
    except (yaml.YAMLError, OverflowError, RecursionError, ValueError) as error:
        # The text is still of use, unless the fault hides what it needs.
        if "depends-on" not in header:
            return Frontmatter()
        cause = one_line(getattr(error, "problem", None) or str(error), SUMMARY_CHARS)
        message = f"The skill's dependencies cannot be read from its frontmatter: {cause}."
        raise SkillError("skill_package_invalid", message) from error


def _parse(header: str) -> Frontmatter:
    if len(header) > limits.FRONTMATTER_CHARS:
        raise ValueError(f"it is longer than {limits.FRONTMATTER_CHARS} characters")
    # This loader builds only strings, lists and mappings.
    fields = yaml.load(header, yaml.BaseLoader)
    if not isinstance(fields, dict):
        raise ValueError("it is not a mapping")
    metadata = fields.get("metadata")
    declared = metadata.get("depends-on") if isinstance(metadata, dict) else None
    needs = [] if declared in _NOTHING else declared
    if not isinstance(needs, list) or not all(isinstance(need, str) for need in needs):
        raise ValueError("depends-on is not a list of name@version")
    return Frontmatter(
        one_line(fields.get("name"), IDENTIFIER_CHARS),
        one_line(fields.get("description"), SUMMARY_CHARS),
        tuple(dict.fromkeys(one_line(need, IDENTIFIER_CHARS) for need in needs)),
    )
