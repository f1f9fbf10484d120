"""Schedules as their client drives them, with the clock in the test's hands."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from console import key_revocation
from tests.support.studio import Member, Run, ok
from workflows.models import Schedule
from workflows.schedules import firing
from workflows.unattended import sweep

# It does not come while a test runs.
LEAP_DAY = "0 0 29 2 *"


def schedules_url(member):
    return f"/api/scopes/{member.bound['scopeId']}/workflows/{member.bound['workflowId']}/schedules"


def post_schedule(member, **fields):
    when = {} if "oneShotFireAt" in fields else {"cronExpression": LEAP_DAY}
    return member.api.post(schedules_url(member), json=when | fields)


def schedule(member, **fields):
    return Scheduled(member, ok(post_schedule(member, **fields))["scheduleId"])


def keys_in_nyxid(api, sandbox, user):
    return ok(api(sandbox.token(user), sandbox.url).get("/api/v1/api-keys"))["keys"]


@dataclass
class Scheduled:
    member: Member
    id: str

    @property
    def url(self):
        return f"{schedules_url(self.member)}/{self.id}"

    @property
    def rows(self):
        workflow_id = self.member.bound["workflowId"]
        return Schedule.objects.filter(workflow__workflow_id=workflow_id, schedule_id=self.id)

    def seen_by(self, api):
        return Scheduled(self.member.seen_by(api), self.id)

    def get(self):
        return ok(self.member.api.get(self.url))["schedule"]

    def fires(self):
        """Oldest first."""
        return ok(self.member.api.get(self.url))["recentFires"][::-1]

    def blocker(self):
        return (self.get()["blocker"] or {}).get("code")

    def put(self, **fields):
        return self.member.api.put(self.url, json={"cronExpression": LEAP_DAY, **fields})

    def do(self, command):
        return self.member.api.post(f"{self.url}:{command}")

    def delete(self):
        return self.member.api.delete(self.url)

    def become_due(self, ago=timedelta()):
        self.rows.update(next_fire_at=timezone.now() - ago, due_at=timezone.now() - ago)

    def advance(self):
        firing.advance(*self.rows.values_list("pk", "version").get())

    def fire(self):
        """Its time comes. Gives its run, or the code for which it was skipped."""
        self.become_due()
        self.advance()
        last = self.fires()[-1]
        return (
            Run(self.member.api, self.member.url, last["runId"])
            if last["runId"]
            else last["errorCode"]
        )


def sweep_keys():
    sweep.sweep_keys()
    key_revocation.sweep_keys()
