"""Triggers as their creator drives them, and deliveries as each kind of sender signs them."""

import base64
import hmac
import json
import time
from dataclasses import dataclass, replace
from uuid import uuid4

from tests.support.studio import Member, Run, ok
from tests.support.waiting import wait_until

OPENED = "event == 'issues' && body.action == 'opened'"


def triggers_url(member):
    return f"/api/scopes/{member.bound['scopeId']}/workflows/{member.bound['workflowId']}/triggers"


def post_trigger(member, signature="github", **fields):
    return member.api.post(triggers_url(member), json={"signature": signature, **fields})


def trigger(member, signature="github", **fields):
    made = ok(post_trigger(member, signature, **fields))
    return Hook(member, made["triggerId"], made["secret"], signature)


def github_headers(secret, body, id, event="issues"):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    named = {"X-GitHub-Delivery": id, "X-GitHub-Event": event}
    return {"X-Hub-Signature-256": f"sha256={signature}", **named}


def standard_headers(secret, body, id, age=0):
    key, at = base64.b64decode(secret.removeprefix("whsec_")), str(int(time.time() - age))
    signature = base64.b64encode(hmac.digest(key, f"{id}.{at}.".encode() + body, "sha256"))
    signed = {"webhook-id": id, "webhook-timestamp": at}
    return signed | {"webhook-signature": f"v1,{signature.decode()}"}


def stripe_headers(secret, body, id, age=0):
    """The id is in the body."""
    at = int(time.time() - age)
    signature = hmac.digest(secret.encode(), f"{at}.".encode() + body, "sha256").hex()
    return {"Stripe-Signature": f"t={at},v1={signature}"}


SIGNERS = {"github": github_headers, "standard": standard_headers, "stripe": stripe_headers}


@dataclass
class Hook:
    member: Member
    id: str
    secret: str
    signature: str

    @property
    def url(self):
        return f"{triggers_url(self.member)}/{self.id}"

    @property
    def address(self):
        return f"/api/webhooks/triggers/{self.id}"

    @property
    def page(self):
        return f"/admin/workflows/trigger/{self.id}/change/"

    def seen_by(self, api):
        return replace(self, member=self.member.seen_by(api))

    def signed(self, body=None, id=None, **options):
        """The bytes and the headers of a delivery. By default its body is like no other."""
        id = id or str(uuid4())
        body = {"id": id} if body is None else body
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return content, SIGNERS[self.signature](self.secret, content, id, **options)

    def post(self, content, headers):
        """A sender has no token."""
        request = self.member.api.build_request(
            "POST", self.address, content=content, headers=headers
        )
        del request.headers["Authorization"]
        return self.member.api.send(request)

    def send(self, body=None, id=None, **options):
        return self.post(*self.signed(body, id, **options))

    def get(self):
        return ok(self.member.api.get(self.url))

    def blocker(self):
        return (self.get()["blocker"] or {}).get("code")

    def incidents(self):
        return sorted(each["code"] for each in self.get()["incidents"])

    def put(self, **fields):
        return self.member.api.put(self.url, json=fields)

    def do(self, command, **body):
        return self.member.api.post(f"{self.url}:{command}", json=body)

    def delete(self):
        return self.member.api.delete(self.url)

    def deliveries(self, **query):
        """All of them, oldest first."""
        found, cursor = [], {}
        while True:
            page = ok(self.member.api.get(f"{self.url}/deliveries", params=query | cursor))
            found += page["items"]
            if not page["nextCursor"]:
                return found[::-1]
            cursor = {"cursor": page["nextCursor"]}

    def statuses(self):
        return [each["runStatus"] or each["status"] for each in self.deliveries()]

    def until(self, *statuses):
        wait_until(lambda: self.statuses() == list(statuses))

    def delivery(self, receipt):
        return ok(self.member.api.get(f"{self.url}/deliveries/{receipt['id']}"))

    def run_of(self, receipt):
        run_id = wait_until(lambda: self.delivery(receipt)["runId"])
        return Run(self.member.api, self.member.url, run_id)

    def run(self, body=None, id=None, **options):
        """Send a delivery, and give its run's detail once that has ended."""
        return self.run_of(ok(self.send(body, id, **options))).until()

    def replay(self, receipt, **body):
        url = f"{self.url}/deliveries/{receipt['id']}:replay"
        return self.member.api.post(url, json=body or {"mayRepeatWrites": True})
