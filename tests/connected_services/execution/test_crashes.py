"""Real processes, really killed, on each pair of database and broker."""

from connected_services.execution.checkpoints import Checkpoint
from tests.support.client import outcome

APPLIED = ("success", "applied")
UNCERTAIN = ("uncertain", "may_have_changed")
# Where the worker dies, whether a profile can read the write back, the receipt, the requests sent.
DEATHS = [
    (Checkpoint.BEFORE_CLAIM, False, APPLIED, 1),
    (Checkpoint.AFTER_CLAIM, False, UNCERTAIN, 0),
    (Checkpoint.AFTER_CLAIM, True, ("error", "not_applied"), 0),
    (Checkpoint.AFTER_SEND, False, UNCERTAIN, 1),
    (Checkpoint.AFTER_SEND, True, APPLIED, 1),
    (Checkpoint.BEFORE_SAVE, False, UNCERTAIN, 1),
    (Checkpoint.BEFORE_SAVE, True, APPLIED, 1),
    (Checkpoint.DURING_READ_BACK, True, UNCERTAIN, 1),
]


def test_a_worker_killed_at_each_checkpoint_sends_nothing_twice(api, sandbox, owner, fragile):
    assert {checkpoint for checkpoint, *_ in DEATHS} == set(Checkpoint)
    trackers = [
        sandbox.service(owner, catalog_slug="demo-tracker" if reads_back else "plain-tracker")
        for _, reads_back, *_ in DEATHS
    ]
    agent = api(sandbox.key(owner, services=trackers), fragile.url)
    calls = []
    # However slow the machine, every call is still where it was held when the worker dies.
    with fragile.without_watchdogs():
        for tracker, (checkpoint, *_) in zip(trackers, DEATHS, strict=True):
            fragile.hold(tracker, checkpoint)
            if checkpoint is Checkpoint.DURING_READ_BACK:
                tracker.fault("POST", drop="after")
            calls.append(agent.write(tracker, wait=0).json())
        for tracker in trackers:
            fragile.wait_until_held(tracker)

        fragile.kill("worker")

    endings = [outcome(agent.until(call)) for call in calls]
    sent = [len(tracker.proxy_requests("POST")) for tracker in trackers]
    assert list(zip(endings, sent, strict=True)) == [death[2:] for death in DEATHS]
    assert trackers[-1].requests("GET") == []


def test_a_write_whose_message_is_lost_is_still_sent(api, sandbox, owner, tracker, fragile):
    agent = api(sandbox.key(owner, services=[tracker]), fragile.url)
    with fragile.publishing(copies=0):
        call = agent.write(tracker, wait=1).json()
    assert outcome(call) == ("pending", "not_started")

    assert outcome(agent.until(call)) == APPLIED
    assert len(tracker.proxy_requests()) == 1


def test_writes_whose_messages_are_repeated_are_sent_once(api, sandbox, owner, tracker, fragile):
    agent = api(sandbox.key(owner, services=[tracker]), fragile.url)
    with fragile.publishing(copies=6):
        calls = [agent.write(tracker, f"Write {number}", wait=0).json() for number in range(5)]

    assert [outcome(agent.until(call)) for call in calls] == [APPLIED] * 5
    assert len(tracker.proxy_requests()) == 5


def test_an_approval_survives_the_death_of_every_process(api, sandbox, owner, echo, fragile):
    agent = api(sandbox.key(owner, services=[echo]), fragile.url)
    asked = agent.invoke(echo, method="DELETE", relative_path="/things/1").json()

    for role in ("web", "worker", "scheduler"):
        fragile.kill(role)
    fragile.wait_ready()

    assert api(sandbox.token(owner), fragile.url).decide(asked).status_code == 200
    assert outcome(agent.until(asked)) == APPLIED
    assert len(echo.proxy_requests()) == 1
