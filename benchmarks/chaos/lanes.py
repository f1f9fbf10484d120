"""The writes that agents make. A lane is one kind of write to a service of its own."""

import random
import re

import httpx

from benchmarks.chaos import judge
from benchmarks.chaos.client import Resending, complain
from benchmarks.chaos.judge import Evidence, Verdict
from benchmarks.chaos.plan import BUDGET, Write
from benchmarks.comparison import Json
from tests.support.client import has_ended
from tests.support.files import upload
from tests.support.pages import Visitor
from tests.support.sandbox import Sandbox
from tests.support.studio import ok

# The sandbox takes a request for each pause, so a few writes share one.
WRITES_PER_PAUSE = 10

# Seconds
LONGEST_PROVIDER_PAUSE = 0.15
CLIENT_WAIT = 5
# Longer than any run, so that no token expires and no spending is forgotten.
DAY = 24 * 3600

READ_BACK = {
    "key_parameter": "request_key",
    "records": "items",
    "marker": "request_key",
    "record_id": "id",
    "complete_when": "has_more == `false`",
    "honours_idempotency_key": True,
}
# A call that a rule denies gets no receipt, but its refusal says as much as this one.
BLOCKED = {"status": "denied", "effect": "not_applied", "resource_id": None, "read_back": None}


class Lane:
    """Plain writes. Each lane has its own owner, so that its rules and its journal are its own."""

    service_kind = "notes"
    write_path = "/notes"

    def __init__(self, sandbox: Sandbox, url: str, writes: list[Write], rng: random.Random) -> None:
        self.sandbox, self.url, self.writes = sandbox, url, writes
        self.receipts: dict[str, list[Json]] = {write.title: [] for write in writes}
        self.resent: set[httpx.Request] = set()
        self._unsettled = list(self.receipts.values())

        has_read_back = writes[0].has_read_back
        self.owner = sandbox.user()
        self.service = sandbox.service(
            self.owner, self.service_kind, honours_idempotency_key=has_read_back
        )
        self.key = sandbox.key(self.owner, services=[self.service])
        self.person = self.client(sandbox.token(self.owner, ttl=DAY))
        self._slow_the_service(rng)
        if has_read_back:
            self._add_read_back()
        self.prepare()

    def client(self, credential: str) -> Resending:
        return Resending(credential, self.url, self.resent)

    def prepare(self) -> None:
        """Make what this kind of write needs, before the first kill."""

    def send(self, write: Write) -> None:
        self.submit(write, self.key)

    def submit(self, write: Write, credential: str, **arguments: object) -> Json | None:
        arguments = {"path": self.write_path, "idempotency_key": write.title, **arguments}
        with self.client(credential) as agent:
            response = agent.write(self.service, write.title, wait=CLIENT_WAIT, **arguments)
        if response.is_success:
            receipt = response.json()
        elif response.json()["code"] == "POLICY_DENIED":
            receipt = BLOCKED
        else:
            complain(write.title, response)
            return None
        self.receipts[write.title].append(receipt)
        return receipt

    def settle(self) -> int:
        """Read the calls again, and return how many have not ended.

        The first pass reads those that had ended too: a kill must not have undone a receipt.
        """
        calls = [seen for seen in self._unsettled if seen and seen[-1] is not BLOCKED]
        for seen in calls:
            response = self.person.get(f"/api/calls/{seen[-1]['call_id']}")
            if response.status_code == httpx.codes.NOT_FOUND:
                seen.clear()
            else:
                seen.append(ok(response))
        self._unsettled = [seen for seen in calls if seen and not has_ended(seen[-1])]
        return len(self._unsettled)

    def evidence(self) -> Evidence:
        records, posts = self.service.records(), self.service.requests("POST")
        return Evidence(self.writes, self.receipts, records, posts)

    def verdict(self) -> Verdict:
        return judge.judge_plain(self.evidence())

    def close(self) -> None:
        self.person.close()

    def _slow_the_service(self, rng: random.Random) -> None:
        """It pauses before and after it acts, so that a kill can fall on either side."""
        self.service.fault("GET", times=None, delay_after=LONGEST_PROVIDER_PAUSE)
        for _ in self.writes[::WRITES_PER_PAUSE]:
            before, after = (rng.uniform(0, LONGEST_PROVIDER_PAUSE) for _ in range(2))
            self.service.fault(
                "POST", times=WRITES_PER_PAUSE, delay_before=before, delay_after=after
            )

    def _add_read_back(self) -> None:
        profile = {
            "name": "Read-back",
            "user_service_id": self.service.id,
            "method": "POST",
            "path": self.write_path,
            "read_back_path": f"/{self.service_kind}",
        }
        ok(self.person.post("/api/profiles", json=profile | READ_BACK))


class ApprovedLane(Lane):
    def prepare(self) -> None:
        self.person.add_rule("ask", methods=["POST"])

    def send(self, write: Write) -> None:
        receipt = self.submit(write, self.key)
        if receipt and receipt["status"] == "approval_required":
            response = self.person.decide(receipt, approved=not write.is_denied)
            # A decision that is sent again may find that it was taken the first time.
            if response.is_error and response.json()["code"] != "APPROVAL_ALREADY_CLOSED":
                complain(write.title, response)

    def verdict(self) -> Verdict:
        return judge.judge_approved(self.evidence())


class UploadLane(Lane):
    service_kind = "files"
    write_path = "/files/{title}"

    def send(self, write: Write) -> None:
        with self.client(self.key) as agent:
            response = upload(agent, write.content, write.title, "application/octet-stream")
        if response.is_error:
            complain(write.title, response)
            return
        path = self.write_path.format(title=write.title)
        self.submit(write, self.key, path=path, body={"$file": response.json()["file_id"]})

    def verdict(self) -> Verdict:
        return judge.judge_uploads(self.evidence())


class BudgetedLane(Lane):
    """Each batch has its own agent, so that budgets run out all through the run."""

    def prepare(self) -> None:
        budget = {"sum": "body.amount", "max": BUDGET, "seconds": DAY}
        self.person.add_rule("deny", methods=["POST"], over=budget)
        self.agents = {
            batch: self.person.make_agent(self.service, name=f"Batch {batch}")
            for batch in sorted({write.batch for write in self.writes})
        }

    def send(self, write: Write) -> None:
        body = {"title": write.title, "amount": write.amount}
        self.submit(write, self.agents[write.batch]["token"], body=body)

    def verdict(self) -> Verdict:
        self.sandbox.allow_redirect(f"{self.url}/auth/callback")
        with Visitor(self.url) as visitor:
            visitor.sign_in(self.sandbox, self.owner)
            usage = {batch: _usage(visitor, agent) for batch, agent in self.agents.items()}
        return judge.judge_budgeted(self.evidence(), usage)


def _usage(visitor: Visitor, agent: Json) -> int:
    """Only an agent's page shows it."""
    page = visitor.read_page(f"/admin/connected_services/agent/{agent['agent_id']}/change/")
    [used] = re.findall(rf"(\d+) of {BUDGET}</strong> used", page)
    return int(used)
