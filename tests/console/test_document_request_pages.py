from tests.support.pages import approval_page, call_page
from tests.support.skills import Ornn, follow, recommend


def test_both_pages_name_the_skill_and_say_that_no_schema_checked_the_request(
    sandbox, visit, agent, owner, tracker
):
    pin = recommend(tracker, Ornn(sandbox, owner).publish() | {"name": "<b>" + "long-" * 40})
    receipt = follow(agent, tracker, pin, "DELETE", "/issues/1").json()
    visitor = visit(owner)

    for path in (approval_page(receipt), call_page(receipt)):
        page = visitor.get(path).raise_for_status().text
        assert "Cites the skill &lt;b&gt;long-" in page
        assert "not checked against a schema" in page
