import re
from pathlib import Path

from agent_tools import limits

ROOT = Path(__file__).parents[3]


def test_the_manual_names_every_limit_and_code():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*/*.md"))
    documented = set(re.findall(r"`(\w+)`", manual))
    source = "".join(path.read_text() for path in ROOT.glob("agent_tools/skills/*.py"))
    codes = set(re.findall(r'"(skill_[a-z]+_[a-z_]+)"', source)) - {"skill_package_not_found"}

    assert "skill_dependency_cycle" in codes
    assert (codes | set(filter(str.isupper, vars(limits)))) - documented <= {"KIB", "MIB"}
