"""The manual names every limit and setting, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("package", [path.parent.name for path in ROOT.glob("*/limits.py")])
def test_every_limit_is_documented(package):
    names = set(filter(str.isupper, vars(importlib.import_module(f"{package}.limits"))))
    documented = set(re.findall(r"`(\w+)`", "".join(page.read_text() for page in PAGES)))

    assert names - {"KIB", "MIB"} - documented == set()


def test_every_environment_variable_is_documented():
    source = "".join(path.read_text() for path in ROOT.glob("aevatar_site/settings/*.py"))
    variables = set(re.findall(r'\(\s*"((?:AEVATAR|NYXID)_[A-Z_]+|[A-Z]+_URL)"', source))
    manual = "".join(page.read_text() for page in PAGES)

    assert "NYXID_URL" in variables
    assert {name for name in variables if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    broken = []
    for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)

    assert broken == []
