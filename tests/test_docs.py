"""The reference matches the code, and the links lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest

from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def reference():
    return generate.pages()


def test_the_generated_reference_is_current(reference):
    stale = [page.name for page, text in reference.items() if page.read_text() != text]

    assert stale == [], "The reference differs from the code: run `make docs`."


@pytest.mark.parametrize("package", [path.parent.name for path in ROOT.glob("*/limits.py")])
def test_every_limit_is_documented(package, reference):
    names = set(filter(str.isupper, vars(importlib.import_module(f"{package}.limits"))))
    documented = set(re.findall(r"`(\w+)`", reference[generate.REFERENCE / "limits.md"]))

    assert names - generate.UNITS - documented == set()


def test_every_environment_variable_is_documented(reference):
    source = "".join(path.read_text() for path in ROOT.glob("aevatar_site/settings/*.py"))
    variables = set(re.findall(r'\(\s*"((?:AEVATAR|NYXID)_[A-Z_]+|[A-Z]+_URL)"', source))
    manual = reference[generate.REFERENCE / "settings.md"]

    assert "NYXID_URL" in variables
    assert {name for name in variables if f"| `{name}` |" not in manual} == set()


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("POLICY_DENIED =", "# POLICY_DENIED =", "Explain or ignore POLICY_DENIED"),
        ("POLICY_DENIED =", '"POLICY_DENIED NO_SUCH_CODE" =', "Remove NO_SUCH_CODE"),
    ],
)
def test_the_list_of_codes_must_match_the_source(old, new, advice, monkeypatch, tmp_path):
    edited = tmp_path / "error_codes.toml"
    edited.write_text(generate.CODE_MEANINGS.read_text().replace(old, new))
    monkeypatch.setattr(generate, "CODE_MEANINGS", edited)

    with pytest.raises(generate.UndocumentedError, match=f"{advice}.*make docs"):
        generate.errors_page()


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


def test_the_index_lists_every_page_and_each_group_has_a_tutorial():
    docs = ROOT / "docs"
    pages = {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - {"README.md"}
    listed = set(re.findall(r"\]\(([^)]+)\)", (docs / "README.md").read_text()))

    assert pages - listed == set()
    assert {re.sub(r"/.*", "/tutorial.md", page) for page in pages} <= pages


def test_the_code_names_only_pages_that_exist():
    patterns = ("*.yaml", "examples/*", "deploy/*.conf", "templates/**/*.html")
    folders = [path for path in ROOT.iterdir() if path.is_dir() and path.name[0] != "."]
    files = [path for folder in folders for path in folder.rglob("*.py")]
    files += [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    text = "".join(path.read_text() for path in files)
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", text))

    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()
