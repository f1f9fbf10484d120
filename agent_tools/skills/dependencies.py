"""Checking a reference's pins against what its packages say that they need.

The pins decide every version. Ornn's live closure is not asked, because a tag can move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from agent_tools import limits
from agent_tools.skills import recommendations
from agent_tools.skills.errors import TELL_MAINTAINER, SkillError
from agent_tools.skills.frontmatter import Frontmatter
from agent_tools.skills.references import label, require_loadable
from connected_services.proto.contracts_pb2 import SkillRef
from foundation.refusals import Refusal

CONFLICT = "skill_dependency_conflict"
CYCLE = "skill_dependency_cycle"


@dataclass(frozen=True)
class Member:
    ref: SkillRef
    frontmatter: Frontmatter

    @property
    def id(self) -> str:
        return self.ref.skill_id.lower()


def pins_of(root: SkillRef) -> list[SkillRef]:
    """Return a reference's distinct pins. Refuse the conflicts and cycles that it alone shows."""
    pins: dict[str, SkillRef] = {}
    for pin in root.dependencies:
        require_loadable(pin)
        if pin.skill_id.lower() == root.skill_id.lower():
            code = CYCLE if _release(pin) == _release(root) else CONFLICT
            raise _refusal(code, f"{label(root)} is pinned to depend on {label(pin)}, itself.")
        first = pins.setdefault(pin.skill_id.lower(), pin)
        if _release(pin) != _release(first):
            message = f"{label(root)} pins one skill twice: as {label(first)} and {label(pin)}."
            raise _refusal(CONFLICT, message)
    if len(pins) > limits.SKILL_DEPENDENCIES:
        message = (
            f"{label(root)} has {len(pins)} dependencies; the limit is {limits.SKILL_DEPENDENCIES}."
        )
        raise _refusal("skill_dependency_limit", message)
    return list(pins.values())


def resolve(
    root: Member, pins: list[SkillRef], verify: Callable[[SkillRef], Frontmatter]
) -> list[Member]:
    """Verify the dependencies, and return them in topological order."""
    members = {root.id: root}
    for pin in pins:
        try:
            member = Member(pin, verify(pin))
        except SkillError as error:
            raise SkillError(
                error.code,
                f"{label(root.ref)} needs {label(pin)}. {error}",
                error.next_action,
                dependency=recommendations.summary(pin),
                **error.details,
            ) from error
        members[member.id] = member
    graph = {
        member.id: [_provider(need, member, members).id for need in member.frontmatter.depends_on]
        for member in members.values()
    }
    try:
        return [
            members[each] for each in TopologicalSorter(graph).static_order() if each != root.id
        ]
    except CycleError as error:
        circle = " needs ".join(label(members[each].ref) for each in reversed(error.args[1]))
        raise SkillError(CYCLE, f"The dependencies form a cycle: {circle}.") from error


def _provider(need: str, needer: Member, members: dict[str, Member]) -> Member:
    name, _, version = need.lower().partition("@")
    # A skill can be renamed, so a pin and its package may know it by different names.
    found = [each for each in members.values() if name in (each.id, each.ref.name.lower())] or [
        each for each in members.values() if name == each.frontmatter.name.lower()
    ]
    if not found:
        message = f"{label(needer.ref)} needs {need}, which the recommendation does not pin."
        raise SkillError("skill_dependency_missing", message)
    is_tag = not version or version[0].isalpha()
    for member in found:
        if is_tag or member.ref.literal_version == version:
            return member
    message = f"{label(needer.ref)} needs {need}, but the pin is {label(found[0].ref)}."
    raise SkillError(CONFLICT, message)


def _release(ref: SkillRef) -> tuple[str, str]:
    return ref.literal_version, ref.manifest_digest


def _refusal(code: str, message: str) -> Refusal:
    return Refusal(code, message, TELL_MAINTAINER, status=422)
