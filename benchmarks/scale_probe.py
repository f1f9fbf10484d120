"""What is measured at scale: real requests and tasks, served in this process, one at a time.

Django must be set up before this is imported.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from itertools import count
from uuid import UUID

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone
from django.utils.module_loading import import_string

from approvals.models import Approval, Approver
from benchmarks import scale_plans, scale_rows
from connected_services.execution import read_back
from connected_services.models import Call
from connected_services.tasks import advance_call
from console import limits
from tests.support import studio
from tests.support.client import Api, outcome
from tests.support.pages import Visitor
from tests.support.sandbox import Sandbox
from workflows.models import Run
from workflows.runs import engine

CALLS = "/admin/connected_services/call/"
AUDIT = "/admin/connected_services/auditevent/"
APPROVALS = "/admin/approvals/approval/"
RUNS = "/admin/workflows/run/"
FURTHER_BACK = "further back"


class Probe:
    def __init__(self, rows: int) -> None:
        call_command("migrate", verbosity=0)
        sandbox = Sandbox(settings.NYXID_URL)
        sandbox.allow_redirect(f"{settings.PUBLIC_URL}/auth/callback")
        owner, approver, newcomer = (sandbox.user() for _ in range(3))
        self.tracker = sandbox.service(owner, "tracker", catalog_slug="plain-tracker")
        self.echo = sandbox.service(owner, "echo")
        self.agent, self.person = Api(sandbox.key(owner)), Api(sandbox.token(owner))
        self.person.add_rule("ask", path_pattern="/guarded")
        step = studio.write("file", self.tracker)
        self.member = studio.Studio(self.person).bind(studio.workflow(step), unattended=True)
        self.numbers = count()

        self.read, self.write = self.make_read(), self.make_write("The same again")
        approval = Approval.objects.get(call_id=self.make_approved_write().pk)
        self.run = self.make_run()
        self.sweep()
        scale_rows.load(rows, owner.id, self.read, self.write, approval, self.run)

        Approver.objects.bulk_create(
            Approver(account=f"other-{n}", person=approver.id) for n in "012"
        )
        self.visitors = {}
        for role, user in {"owner": owner, "approver": approver, "newcomer": newcomer}.items():
            self.visitors[role] = Visitor(None)
            self.visitors[role].sign_in(sandbox, user)
        self.scenarios = self.work() | self.pages()

    def work(self) -> dict[str, Callable[[], object]]:
        return {
            "Read": self.make_read,
            "Write": self.make_write,
            "Write made many times before": lambda: self.make_write("The same again"),
            "Write with an approval": self.make_approved_write,
            "Workflow run with a write": self.make_run,
            "Workflow run, stopped": lambda: studio.ok(self.member.start().stop()),
            "Get a call": lambda: self.person.call({"call_id": self.write.pk}),
            "Read-back's search for a rival": self.look_for_rival,
            "List approvals in the API": lambda: self.get("/api/approvals"),
            "List pending approvals in the API": lambda: self.get("/api/approvals?status=pending"),
            "Every sweep, after a read": lambda: (self.make_read(), self.sweep()),
        }

    def pages(self) -> dict[str, Callable[[], object]]:
        def page(path, role="owner", **query):
            return lambda: self.visitors[role].read_page(path, **query)

        oldest = Call.objects.exclude(resource_id="").earliest("created_at")
        before = (timezone.now() - timedelta(seconds=60)).isoformat()
        return {
            "Inbox": page("/admin/"),
            "Needs attention": page(f"{CALLS}attention/"),
            "A call's page": page(f"{CALLS}{self.write.pk}/change/"),
            "A run's page": page(f"{RUNS}{self.run.pk}/change/"),
            "New rule": page("/admin/approvals/rule/add/"),
            "New rule, as an approver": page("/admin/approvals/rule/add/", "approver"),
            "Inbox, as an approver": page("/admin/", "approver"),
            "Overview, 24 hours": page("/admin/overview/"),
            "Overview, 30 days": page("/admin/overview/", period="month"),
            "Calls": page(CALLS),
            "Calls, before a time": page(CALLS, before=before),
            "Calls, sorted by path": page(CALLS, o="0"),
            "Calls, filter that most pass": page(CALLS, status__exact="success"),
            "Calls, filter that none pass": page(CALLS, status__exact="denied"),
            "Calls, search that most match": page(CALLS, q="issues"),
            "Calls, search that none match": page(CALLS, q="nowhere"),
            "Calls, search for the oldest id": page(CALLS, q=str(oldest.pk)),
            "Calls, search for the oldest record": page(CALLS, q=oldest.resource_id),
            f"Calls, search {FURTHER_BACK}": page(CALLS, q="nowhere", before=before),
            "Calls, as an approver for 3 accounts": page(CALLS, "approver", q="nowhere"),
            "Calls, as someone with none": page(CALLS, "newcomer"),
            "Audit trail": page(AUDIT),
            "Audit trail, filter that none pass": page(AUDIT, event="resolved"),
            "Audit trail, search that none match": page(AUDIT, q="nowhere"),
            "Audit trail, search for the oldest call": page(AUDIT, q=str(oldest.pk)),
            "Approvals": page(APPROVALS),
            "Approvals, filter that none pass": page(APPROVALS, status__exact="denied"),
            "Approvals, search that none match": page(APPROVALS, q="nowhere"),
            "Runs": page(RUNS),
            "Runs of one workflow": page(RUNS, workflow__id__exact=self.run.workflow_id),
            "Runs, search that none match": page(RUNS, q="nowhere"),
            "Workflows": page("/admin/workflows/workflow/"),
        }

    def seconds(self, name: str) -> float:
        started = time.perf_counter()
        self.scenarios[name]()
        return time.perf_counter() - started

    def scans(self, name: str) -> list[str]:
        with scale_plans.recording() as statements:
            self.scenarios[name]()
        assert statements, f"{name} touched no table that grows"
        allowed = limits.SEARCHED_ROWS if FURTHER_BACK in name else limits.LISTED_ROWS
        return [found for each in statements if (found := scale_plans.scan_in(*each, allowed))]

    def scan_of_calls(self, condition: str) -> str | None:
        sql = (
            f"SELECT id FROM {Call._meta.db_table} WHERE {condition.format(owner=self.read.owner)}"
        )
        return scale_plans.scan_in(sql, (), limits.LISTED_ROWS)

    def names(self) -> list[str]:
        return list(self.scenarios)

    def get(self, path: str) -> dict:
        return studio.ok(self.person.get(path))

    def make_read(self) -> Call:
        return Call.objects.get(pk=studio.ok(self.agent.read(self.echo, "/issues"))["call_id"])

    def make_write(self, title: str = "") -> Call:
        key = f"new-{next(self.numbers)}"
        response = self.agent.write(self.tracker, title or key, wait=0, idempotency_key=key)
        return self.send(studio.ok(response))

    def make_approved_write(self) -> Call:
        receipt = studio.ok(self.agent.write(self.echo, path="/guarded", wait=0))
        studio.ok(self.person.decide(receipt))
        return self.send(receipt)

    def send(self, receipt: dict) -> Call:
        """As a worker would."""
        advance_call(receipt["call_id"])
        assert outcome(self.agent.call(receipt)) == ("success", "applied")
        return Call.objects.get(pk=receipt["call_id"])

    def make_run(self) -> Run:
        run = Run.objects.get(pk=UUID(self.member.start().id))
        engine.advance(run.pk)
        advance_call(str(run.steps.get().call_id))
        engine.advance(run.pk)
        run.refresh_from_db()
        assert run.status == "completed", run.status
        return run

    def look_for_rival(self) -> None:
        """Only a write whose answer was lost gets here, after a wait that would hide the rest."""
        call = self.make_write()
        assert not read_back._another_call_may_have_made(call, "no-such-record")

    def sweep(self) -> None:
        for path in settings.SWEEPS:
            import_string(path)()
