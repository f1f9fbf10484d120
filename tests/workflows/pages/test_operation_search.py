import pytest

from tests.support.studio import assign, workflow


@pytest.mark.parametrize("query", ["list issues", "list my issues", "list issues in the tracker"])
def test_asking_for_issues_offers_the_list_before_one_issue(me, draft, tracker, query):
    drafted = draft(workflow(assign("note", "1")))

    html = me.get(drafted.url("operations"), params={"q": query}).json()["html"]

    assert html.index("List or search issues") < html.index("Get one issue")
