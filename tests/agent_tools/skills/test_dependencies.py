import pytest

from agent_tools import limits
from tests.support.client import refusal
from tests.support.skills import failure, load, recommend, skill_md


def test_a_diamond_is_verified_once_listed_in_order_and_read_on_demand(agent, tracker, ornn):
    base = ornn.publish("base", "2.1")
    ornn.publish("base", "3.0")
    left = ornn.publish("left", needs=["base@latest"])
    right = ornn.publish("right", needs=[f"{base['skill_id']}@2.1", "left@1.0"])
    root = ornn.publish(needs=["left@1.0", "right@1.0"])
    recommend(tracker, root, right, left, base, base)

    loaded = load(agent, tracker, root).json()

    listed = [(each["name"], each["literal_version"]) for each in loaded["dependencies"]]
    assert listed == [("base", "2.1"), ("left", "1.0"), ("right", "1.0")]
    assert loaded["dependencies"][0]["description"] == "All about base."
    assert sum(path.endswith("/download") for path in ornn.paths()) == 4
    assert load(agent, tracker, left).json()["main_document"] == skill_md(
        "left", needs=["base@latest"]
    )


def test_a_dependency_renamed_since_is_known_by_the_name_in_its_package(agent, tracker, ornn):
    renamed = ornn.publish("base") | {"name": "foundation"}
    root = recommend(tracker, ornn.publish(needs=["base@1.0"]), renamed)

    assert load(agent, tracker, root).json()["loaded"]


@pytest.mark.parametrize(
    ("root_needs", "base_needs", "code", "words"),
    [
        ("other@1.0", [], "skill_dependency_missing", "guide 1.0 needs other@1.0"),
        ("base@1.0", ["other@1.0"], "skill_dependency_missing", "base 1.0 needs other@1.0"),
        ("base@2.0", [], "skill_dependency_conflict", "the pin is base 1.0"),
        ("base@2.0.0", [], "skill_dependency_conflict", "the pin is base 1.0"),
        ("base@^2.0", [], "skill_dependency_conflict", "the pin is base 1.0"),
        ("base@1.0", ["guide@0.9"], "skill_dependency_conflict", "the pin is guide 1.0"),
        ("base@1.0", ["guide@1.0"], "skill_dependency_cycle", "base 1.0 needs guide 1.0"),
        ("base@1.0", ["base@1.0"], "skill_dependency_cycle", "base 1.0 needs base 1.0"),
    ],
)
def test_packages_that_disagree_with_their_pins_are_not_loaded(
    agent, tracker, ornn, root_needs, base_needs, code, words
):
    root = ornn.publish(needs=[root_needs])
    recommend(tracker, root, ornn.publish("base", needs=base_needs))

    response = load(agent, tracker, root)

    assert failure(response) == code
    assert words in response.json()["message"]


def test_a_dependency_that_is_gone_or_changed_is_named_and_not_replaced(agent, tracker, ornn):
    base, root = ornn.publish("base"), ornn.publish(needs=["base@stable"])
    ornn.publish("base", "1.1")

    recommend(tracker, root, base | {"sha256": "0" * 64})
    assert failure(load(agent, tracker, root)) == "recommended_skill_digest_mismatch"

    recommend(tracker, root, base)
    ornn.delete(base)
    response = load(agent, tracker, root)
    assert failure(response) == "skill_version_not_found"
    assert response.json()["dependency"]["name"] == "base"


@pytest.mark.past_limit("SKILL_DEPENDENCIES")
def test_pins_that_cannot_all_hold_are_refused_before_any_download(agent, tracker, ornn):
    root, base = ornn.publish(), ornn.publish("base")
    many = [ornn.publish(f"part-{n}") for n in range(limits.SKILL_DEPENDENCIES + 1)]
    cases = [
        ([base, ornn.publish("base", "2.0")], "skill_dependency_conflict"),
        ([base, base | {"sha256": "0" * 64}], "skill_dependency_conflict"),
        ([root], "skill_dependency_cycle"),
        ([base | {"source": "github"}], "skill_source_unsupported"),
        (many, "skill_dependency_limit"),
    ]
    for pins, code in cases:
        recommend(tracker, root, *pins)
        assert refusal(load(agent, tracker, root)) == (422, code)
    assert ornn.paths() == []

    recommend(tracker, root, *many[1:])
    assert len(load(agent, tracker, root).json()["dependencies"]) == limits.SKILL_DEPENDENCIES
