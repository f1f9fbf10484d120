import stat
import struct
import tracemalloc
from zipfile import ZIP_BZIP2, ZIP_STORED, ZipInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_tools import limits
from agent_tools.skills import pages
from agent_tools.skills.errors import SkillError
from agent_tools.skills.frontmatter import Frontmatter, read_frontmatter
from agent_tools.skills.packages import open_package
from foundation.limits import MIB
from foundation.text import compact_json
from tests.support.skills import failure, load, recommend, skill_md, zipped

MAIN = skill_md(body="Übersicht\n", needs=["base@1.10"])
NOTE = "One\nTwo\n"
CLEAN = {"SKILL.md": MAIN, "references/note.md": NOTE}
UNSAFE, INVALID, TOO_LARGE = (
    "skill_package_unsafe",
    "skill_package_invalid",
    "skill_package_too_large",
)
# Where a central directory entry keeps these fields.
FLAGS, UNPACKED_SIZE = 8, 24


def read_all(content):
    package = open_package(content)
    return package.main.text(), {file.path: file.text() for file in package.resources}


def error_of(content):
    with pytest.raises(SkillError) as caught:
        read_all(content)
    return caught.value.code


def patched(content, offset, value):
    start = content.index(b"PK\x01\x02") + offset
    return content[:start] + value + content[start + len(value) :]


def link(name):
    entry = ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


LAYOUTS = {
    "one folder": {"guide/": "", **{f"guide/{name}": text for name, text in CLEAN.items()}},
    "lower case": {"skill.md": MAIN, "references/note.md": NOTE},
    "BOM": {name: "\ufeff" + text for name, text in CLEAN.items()},
    "CRLF": {name: text.replace("\n", "\r\n") for name, text in CLEAN.items()},
    "backslashes": {"guide\\Skill.MD": MAIN, "guide\\references\\note.md": NOTE},
    "dot slash": {"./": "", **{f"./{name}": text for name, text in CLEAN.items()}},
    "macOS": {
        **{f"guide/{name}": text for name, text in CLEAN.items()},
        "__MACOSX/guide/._SKILL.md": b"\xff",
        "guide/.DS_Store": b"\xff",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_package_as_people_save_it_reads_as_a_clean_one(layout):
    main, resources = read_all(zipped(LAYOUTS[layout]))

    assert (main, resources) == (MAIN, {"references/note.md": NOTE})
    assert read_frontmatter(main) == Frontmatter("guide", "All about guide.", ("base@1.10",))


@pytest.mark.parametrize(
    "name",
    [
        *("../up.md", "a/../../up.md", "a\\..\\up.md", "/etc/x", "\\x", "C:/x", "__MACOSX/../x"),
        *("SKILL.md", "skill.MD", "./SKILL.md", "references//note.md"),
        *("line\nbreak", "a" * 256),
        link("elsewhere"),
    ],
)
def test_traversal_links_and_duplicates_are_refused(name):
    assert error_of(zipped([*CLEAN.items(), (name, "x")])) == UNSAFE


@pytest.mark.past_limit("SKILL_TEXT_BYTES", "SKILL_ENTRIES", "SKILL_UNPACKED_BYTES", "SKILL_FILES")
@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"not a zip", INVALID),
        (lambda: zipped({"SKILL.md": ""}), INVALID),
        (lambda: zipped({"README.md": "x"}), INVALID),
        (lambda: zipped({"a/SKILL.md": "x", "b/SKILL.md": "x"}), INVALID),
        (lambda: zipped({"a/b/SKILL.md": "x"}), INVALID),
        (lambda: zipped(CLEAN, ZIP_BZIP2), INVALID),
        (lambda: patched(zipped(CLEAN), FLAGS, b"\x01\x00"), INVALID),
        (lambda: zipped({"SKILL.md": MAIN.encode("utf-16")}), "skill_file_not_text"),
        (lambda: zipped({"SKILL.md": bytes(limits.SKILL_TEXT_BYTES + 1)}), TOO_LARGE),
        (lambda: zipped(CLEAN | {f"{n}/": "" for n in range(limits.SKILL_ENTRIES - 1)}), TOO_LARGE),
        (lambda: zipped(CLEAN | {"zeros": bytes(limits.SKILL_UNPACKED_BYTES)}), TOO_LARGE),
        (lambda: zipped(CLEAN | {f"{n}.md": "" for n in range(limits.SKILL_FILES - 1)}), TOO_LARGE),
    ],
)
def test_what_cannot_be_read_is_named(make, code):
    assert error_of(make()) == code


def test_a_bomb_that_understates_its_size_is_never_inflated():
    bomb = patched(zipped({"SKILL.md": bytes(32 * MIB)}), UNPACKED_SIZE, struct.pack("<I", 10))

    tracemalloc.start()
    try:
        assert error_of(bomb) == INVALID
        assert tracemalloc.get_traced_memory()[1] < 16 * MIB
    finally:
        tracemalloc.stop()


def test_an_unsafe_package_fails_even_with_the_right_hash(agent, tracker, ornn):
    pin = recommend(tracker, ornn.publish(files={"../up.md": "x"}))

    assert failure(load(agent, tracker, pin)) == UNSAFE


def test_a_picture_is_listed_and_spoils_nothing_else(agent, tracker, ornn):
    pin = recommend(tracker, ornn.publish(files={"assets/a.png": b"\x89PNG"}))

    assert load(agent, tracker, pin).json()["resources"] == [{"path": "assets/a.png", "bytes": 4}]
    assert failure(load(agent, tracker, pin, resource="assets/a.png")) == "skill_file_not_text"


@pytest.mark.past_limit("SKILL_LISTING_BYTES")
def test_a_long_list_of_resources_is_cut_counted_and_can_be_paged():
    names = [f"references/part-{n:03}.md" for n in range(limits.SKILL_FILES - 1)]
    package = open_package(zipped({"SKILL.md": MAIN, **dict.fromkeys(names, "")}))

    first = pages.show(package, "", 0, main_field="text")
    index = pages.show(package, "/", 0, main_field="text")
    rest = pages.show(package, "/", index["next_offset"], main_field="text")

    assert len(compact_json(first["resources"])) <= limits.SKILL_LISTING_BYTES
    assert len(first["resources"]) + first["unlisted_resources"] == len(names)
    assert (index["content"] + rest["content"]).split()[::2] == names


@pytest.mark.past_limit("SKILL_PAGE_BYTES")
@settings(max_examples=40)
@given(st.text(min_size=1, max_size=30), st.integers(1, 3000))
def test_pages_fit_and_join_up_whatever_the_text(piece, times):
    text, read = piece * times, ""
    while len(read) < len(text):
        page = pages.page_of(text, len(read))
        assert page
        assert len(compact_json(page)) <= limits.SKILL_PAGE_BYTES
        read += page
    assert read == text


@given(st.data())
def test_a_damaged_package_is_read_or_refused_and_nothing_else(data):
    content = bytearray(zipped({ZipInfo(name): text for name, text in CLEAN.items()}, ZIP_STORED))
    for _ in range(3):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        main, _ = read_all(bytes(content))
    except SkillError:
        return
    assert main == MAIN


@pytest.mark.parametrize(
    "document",
    [
        "No header.",
        "---\n---\nOn depends-on: a: b",
        "---\ndescription: Use it: often\n---\n",
        "---\n- a\n---\n",
        '---\nname: "\\UFFFFFFFF"\n---\n',
        "---\nmetadata:\n  depends-on: null\n---\n",
    ],
)
def test_a_broken_header_that_hides_no_dependency_does_no_harm(document):
    assert read_frontmatter(document) == Frontmatter()


@pytest.mark.parametrize(
    "header",
    [
        "description: a: b\nmetadata:\n  depends-on: [base@1.0]",
        "metadata:\n  depends-on: {base: 1.0}",
        "metadata:\n  depends-on: " + "[" * 600,
    ],
)
def test_dependencies_that_cannot_be_read_are_not_taken_for_none(header):
    with pytest.raises(SkillError, match="dependencies cannot be read"):
        read_frontmatter(f"---\n{header}\n---\n")


def test_a_header_that_is_never_closed_does_not_hide_its_dependencies():
    with pytest.raises(SkillError, match="dependencies cannot be read"):
        read_frontmatter(MAIN.replace("\n---\n", "\n--\n"))
