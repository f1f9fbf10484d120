"""Every constant in a limits.py has a test that goes past it, or a reason to have none."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ["aevatar_site", "foundation", *(path.parent.name for path in ROOT.glob("*/apps.py"))]
UNITS = {"KIB", "MIB", "SECOND"}

# Nothing is refused, cut or given up at these.
WITHOUT_AN_EDGE = {
    "Pauses between tries": ["MODEL_RETRY_PAUSE", "PENDING_RETRY_AFTER", "SAVE_RETRY_PAUSE"],
    "What is kept for reuse": ["CACHED_TEMPLATE_CHARS", "IDLE_CONNECTIONS"],
    "Defaults for a step's own setting": [
        "CODE_SECONDS",
        "DEFAULT_APPROVAL_WAIT",
        "DEFAULT_DELAY",
        "DEFAULT_INPUT_WAIT",
    ],
}


def limits():
    """Each as its package and its name."""
    return {
        ".".join([*path.parent.relative_to(ROOT).parts, name])
        for package in PACKAGES
        for path in (ROOT / package).rglob("limits.py")
        for name in assigned_in(ast.parse(path.read_text())).keys() - UNITS
    }


def marked():
    for path in ROOT.glob("tests/**/test_*.py"):
        if "past_limit(" in (source := path.read_text()):
            yield from names_marked_in(ast.parse(source))


def names_marked_in(module):
    """A mark lists its names, or unpacks a dictionary that has them as its keys."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "past_limit":
            for given in node.args:
                is_unpacked = isinstance(given, ast.Starred)
                names = assigned_in(module)[given.value.id].keys if is_unpacked else [given]
                yield from (name.value for name in names)


def assigned_in(module):
    assignments = (each for each in module.body if isinstance(each, ast.Assign))
    return {ast.unparse(each.targets[0]): each.value for each in assignments}


def the_one_called(name, known):
    """A name that several packages use is written with its package: `language.NAME_CHARS`."""
    found = [limit for limit in known if f".{limit}".endswith(f".{name}")]
    assert len(found) == 1, f"{name} must name one limit, and names {found}"
    return found[0]


def test_every_limit_is_tried_past_its_edge():
    known = limits()
    tried = {the_one_called(name, known) for name in marked()}
    excused = {the_one_called(name, known) for names in WITHOUT_AN_EDGE.values() for name in names}

    untried = " ".join(sorted(known - tried - excused))
    assert not untried, f"Mark a test that goes past each with past_limit(): {untried}"
    assert tried & excused == set()
