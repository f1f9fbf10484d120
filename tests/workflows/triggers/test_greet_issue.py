"""The shipped example, started by webhooks, on real processes that are killed."""

from concurrent.futures import ThreadPoolExecutor

from connected_services.execution.checkpoints import Checkpoint
from tests.support.studio import Studio, ok
from tests.support.triggers import OPENED, trigger
from tests.support.waiting import wait_until
from workflows.examples.first_run import GREET_ISSUE

POINTS = (Checkpoint.BEFORE_CLAIM, Checkpoint.AFTER_CLAIM, Checkpoint.AFTER_SEND)
WRITES = ["greet_issue/label", "greet_issue/comment"]
# Long enough to order the next hold while one request is at the tracker.
WINDOW = 2.5


def test_wherever_its_worker_is_killed_an_issue_is_labelled_and_greeted_once(api, sandbox, fragile):
    """One kill meets a run at each point of each write, and a delivery whose message was lost."""

    def prepare(_):
        user = sandbox.user()
        tracker = sandbox.service(user, slug="tracker")
        nyxid, person = (api(sandbox.token(user), url) for url in (sandbox.url, fragile.url))
        ok(nyxid.post("/api/v1/proxy/s/tracker/issues", json={"title": "Jam", "labels": ["bug"]}))
        text = GREET_ISSUE.yaml(person)
        assert len(text.splitlines()) <= 25
        member = Studio(person).bind(text, unattended=True)
        return trigger(member, when=OPENED, confirmedCallSiteIds=WRITES), tracker

    def send(hook, action="opened"):
        issue = {"number": 1, "user": {"login": "ada"}, "labels": [{"name": "bug"}]}
        return ok(hook.send({"action": action, "issue": issue}))

    def comments_sent(tracker):
        return [each for each in tracker.requests("POST") if each["path"].endswith("/comments")]

    def stall(scene, case):
        (hook, tracker), (write, point) = scene, case
        if write == "label":
            fragile.hold(tracker, point)
            send(hook)
        else:
            is_late = point == Checkpoint.AFTER_SEND
            tracker.fault("POST" if is_late else "PATCH", delay_after=WINDOW)
            send(hook)
            wait_until(lambda: comments_sent(tracker) if is_late else tracker.requests("PATCH"))
            fragile.hold(tracker, point)
        fragile.wait_until_held(tracker)

    def has_ended(hook, tracker):
        """Settles a write in doubt as a person would, by looking at the tracker."""
        detail = ok(hook.run_of(hook.deliveries()[0]).get())
        for step in detail["steps"]:
            if step["status"] == "awaiting_reconciliation":
                is_label = step["stepId"] == "label"
                sent = tracker.requests("PATCH") if is_label else comments_sent(tracker)
                effect = "applied" if sent else "not_applied"
                hook.member.api.act({"call_id": step["callId"]}, "resolve", effect=effect)
        return detail["summary"]["completedAtUtc"]

    cases = [(write, point) for write in ("label", "comment") for point in POINTS]
    *scenes, forgotten = everything = list(map(prepare, [*cases, None]))
    with fragile.without_watchdogs(), ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(stall, scenes, cases))
        with fragile.publishing(copies=0):
            send(forgotten[0])
            fragile.kill("worker")

    wait_until(lambda: all([has_ended(*scene) for scene in everything]))  # noqa: C419
    for hook, tracker in everything:
        assert (send(hook)["duplicate"], send(hook, "labeled")["status"]) == (True, "filtered")
        assert hook.statuses() == ["completed", "filtered"]
        assert (len(tracker.requests("PATCH")), len(comments_sent(tracker))) == (1, 1)
        assert tracker.records()[0]["labels"] == ["bug", "triage"]
        assert tracker.records("comments")[0]["body"].startswith("Thank you, @ada.")
