"""Real processes, on each pair of database and broker."""

from tests.connected_services.execution.test_secrets import dump, files
from tests.support.client import outcome
from tests.support.waiting import wait_until

DEADLINE_PASSES = "Call.objects.filter(pk='{}', status='running').update(due_at='2000-01-01T00Z')"


def test_a_worker_killed_while_nyxid_answers_sends_no_second_request(
    api, manage, sandbox, owner, tracker, writes, stack
):
    person = api(sandbox.token(owner), stack.url)
    sandbox.fault(owner, "/api-keys/external/*", delay=4)
    receipt = manage("rotate_credential", by=person, id=tracker.id, credential="sk-7c1d9e").json()
    at_rest = files(stack) + dump(stack)
    person.decide(receipt)
    wait_until(writes)

    stack.kill("worker")
    stack.manage("shell", "-c", DEADLINE_PASSES.format(receipt["call_id"]))

    assert outcome(person.until(receipt)) == ("uncertain", "may_have_changed")
    assert len(writes()) == 1
    assert b"sk-7c1d9e" not in at_rest + files(stack) + dump(stack) + stack.logs().encode()
