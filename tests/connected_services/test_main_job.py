"""The shortest path through the product, in each of its modes."""

from tests.support.client import outcome


def test_an_agent_lists_finds_describes_writes_and_reads(agent, tracker):
    instances = agent.tool("service_inventory", {"query": tracker.slug}).json()["instances"]
    assert [instance["user_service_id"] for instance in instances] == [tracker.id]

    best = agent.tool("search_operations", {"query": "create an issue"}).json()["operations"][0]
    assert (best["method"], best["path"], best["risk"]) == ("POST", "/issues", "write")

    selector = {"user_service_id": tracker.id, "operation_id": best["operation_id"]}
    contract = agent.tool("describe_operation", selector).json()
    assert contract["input_schema"]["properties"]["body"]["required"] == ["title"]

    arguments = {"body": {"title": "Fix the build"}}
    written = agent.tool("invoke_operation", selector | {"operation_arguments": arguments})
    assert (written.status_code, *outcome(written)) == (200, "success", "applied")

    read = agent.read(tracker, f"/issues/{written.json()['resource_id']}").json()
    assert (read["status"], read["data"]["title"]) == ("succeeded", "Fix the build")
    assert [request["method"] for request in tracker.requests()] == ["POST", "GET"]


def test_a_delete_waits_for_its_owner(agent, person, tracker):
    issue = agent.write(tracker).json()["resource_id"]

    asked = agent.invoke(tracker, method="DELETE", relative_path=f"/issues/{issue}")
    assert (asked.status_code, *outcome(asked)) == (202, "approval_required", "not_started")
    assert tracker.requests("DELETE") == []

    assert person.decide(asked.json()).status_code == 200
    assert outcome(agent.until(asked.json())) == ("success", "applied")
    assert tracker.records() == []


def test_a_write_whose_answer_is_lost_is_found_by_reading_back(api, sandbox, owner):
    tracker = sandbox.service(owner, catalog_slug="demo-tracker", honours_idempotency_key=True)
    tracker.fault("POST", drop="after")

    receipt = api(sandbox.key(owner, services=[tracker])).write(tracker).json()

    assert (*outcome(receipt), receipt["read_back"]) == ("success", "applied", "applied")
    assert [str(issue["id"]) for issue in tracker.records()] == [receipt["resource_id"]]
