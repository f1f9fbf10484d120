"""Workflows as their client drives them: preview, confirm, bind, invoke, follow."""

import json
import time
from dataclasses import dataclass

import yaml

from tests.support.client import Api
from tests.support.waiting import PATIENCE, wait_until

ENDED = ("completed", "failed", "stopped")


def workflow(*steps, name="triage", **root):
    return yaml.safe_dump({"name": name, **root, "steps": list(steps)}, sort_keys=False)


def request(service, method="GET", path="/issues", **contract):
    """A `capability` for a request that the author describes."""
    selector = {
        "user_service_id": service.id,
        "method": method,
        "path_template": path,
        "body_mode": "none" if method in ("GET", "DELETE") else "json",
        "response_mode": "text",
    }
    return {"nyxid_request": selector | contract}


def operation(service, name):
    """A `capability` for a published operation."""
    selector = {"user_service_id": service.id, "endpoint_id": service.operation_id(name)}
    return {"nyxid_operation": selector}


def call(step_id, capability, arguments=None, **fields):
    parameters = {"tool": "nyxid_proxy", "arguments": json.dumps(arguments or {})}
    step = {"id": step_id, "type": "tool_call", "capability": capability}
    return step | {"parameters": parameters, **fields}


def call_each(step_id, capability, arguments, at_once=20, **fields):
    parameters = {
        "sub_step_type": "tool_call",
        "sub_param_tool": "nyxid_proxy",
        "sub_param_arguments": json.dumps(arguments),
        "max_concurrent_workers": at_once,
    }
    step = {"id": step_id, "type": "foreach", "capability": capability}
    return step | {"parameters": parameters, **fields}


def assign(step_id, value, **fields):
    parameters = {"target": f"{step_id}_value", "value": value}
    return {"id": step_id, "type": "assign", "parameters": parameters, **fields}


def write(step_id, service, title="Fix the build", **fields):
    return call(step_id, request(service, "POST"), {"body": {"title": title}}, **fields)


def write_each(step_id, service, **fields):
    """One issue for each item, with the item as its title."""
    return call_each(step_id, request(service, "POST"), {"body": {"title": "${input}"}}, **fields)


def delegate(step_id, name, **fields):
    return {"id": step_id, "type": "workflow_call", "parameters": {"workflow": name}, **fields}


def step(step_id, step_type, fields=None, **parameters):
    return {"id": step_id, "type": step_type, "parameters": parameters, **(fields or {})}


def steps_of(detail):
    return {each["stepId"]: each for each in detail["steps"]}


def titles(service):
    return [issue["title"] for issue in service.records()]


def ending(detail):
    return detail["summary"]["status"], detail["summary"]["errorCode"]


def confirmations(preview, unattended=False):
    items = preview["items"] + (preview["publishedWrites"] if unattended else [])
    return [
        {
            "callSiteId": item["callSiteId"],
            "requestContractDigest": item["requestContractDigest"],
            "attestedRisk": item["effectiveRisk"],
            "workflowId": preview["workflowId"],
            "revisionId": preview["revisionId"],
            "unattended": unattended,
        }
        for item in items
    ]


def ok(response):
    assert response.is_success, response.text
    return response.json()


def events_of(response):
    """Keep-alives would let a stuck run hold its reader for the stream's whole lifetime."""
    deadline = time.monotonic() + PATIENCE
    for line in response.iter_lines():
        if line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))
            deadline = time.monotonic() + PATIENCE
        elif time.monotonic() > deadline:
            raise TimeoutError(f"The stream has had no event for {PATIENCE} s")


class Studio:
    """One caller in one scope: their personal one, unless another is named."""

    def __init__(self, api, scope_id=None):
        self.api = api
        self.scope_id = scope_id or ok(api.get("/api/me"))["scopes"][0]["scope_id"]
        self.url = f"/api/scopes/{self.scope_id}"

    def seen_by(self, api):
        return Studio(api, self.scope_id)

    def give_role(self, user, role):
        return self.api.put(f"{self.url}/roles/{user.id}", json={"role": role})

    def drafts(self, method, path="", **body):
        url = f"/api/workspace/workflow-drafts{path}?scopeId={self.scope_id}"
        return self.api.request(method, url, json=body or None)

    def preview(self, text, children=None, **fields):
        body = {"workflowYaml": text, "inlineWorkflowYamls": children, **fields}
        return self.api.post(f"{self.url}/workflows:explicit-request-preview", json=body)

    def save_and_bind(self, text, confirmed, children=None, **fields):
        body = {"workflowYaml": text, "inlineWorkflowYamls": children, **fields}
        body["explicitRequestConfirmations"] = confirmed
        return self.api.post(f"{self.url}/workflows:save-and-bind", json=body)

    def bind(self, text, children=None, unattended=False, **fields):
        confirmed = confirmations(ok(self.preview(text, children, **fields)), unattended)
        bound = ok(self.save_and_bind(text, confirmed, children, **fields))
        return Member(self.api, f"{self.url}/members/{bound['memberId']}", bound)


@dataclass
class Member:
    api: Api
    url: str
    bound: dict

    def seen_by(self, api):
        return Member(api, self.url, self.bound)

    def invoke(self, prompt="", **fields):
        return self.api.post(f"{self.url}/invoke/chat", json={"prompt": prompt, **fields})

    def start(self, prompt="", **fields):
        return Run(self.api, self.url, ok(self.invoke(prompt, **fields))["runId"])

    def run(self, prompt="", **fields):
        """The run's detail, once it has ended."""
        return self.start(prompt, **fields).until()

    def stream(self, prompt=""):
        """Yields each event while the stream is open."""
        url = f"{self.url}/invoke/chat:stream"
        with self.api.stream("POST", url, json={"prompt": prompt}) as response:
            assert response.status_code == 200, response.read()
            yield from events_of(response)

    def revoke(self, call_site_id):
        return self.api.post(f"{self.url}/grants:revoke", json={"callSiteId": call_site_id})


@dataclass
class Run:
    api: Api
    member_url: str
    id: str

    def seen_by(self, api):
        return Run(api, self.member_url, self.id)

    def get(self):
        return self.api.get(f"/api/workflow/observatory/runs/{self.id}")

    def until(self, *statuses):
        """Wait for one of these statuses or, given none, for the end."""

        def reached():
            detail = ok(self.get())
            status = detail["summary"]["status"]
            assert status not in ENDED or status in (statuses or ENDED), detail
            return detail if status in (statuses or ENDED) else None

        return wait_until(reached)

    def paused_steps(self, count=1):
        def paused():
            steps = self.until("awaiting_tool_approval")["steps"]
            steps = [step for step in steps if step["toolApproval"]]
            return steps if len(steps) >= count else None

        return wait_until(paused)

    def answer(self, step, approved=True):
        return self.resume(
            stepId=step["stepId"], approved=approved, toolApproval=step["toolApproval"]
        )

    def questions(self, count=1):
        """The steps that wait for an answer or a signal."""

        def asking():
            detail = ok(self.get())
            assert detail["summary"]["status"] not in ENDED, detail
            found = [each for each in detail["steps"] if each["question"]]
            return found if len(found) >= count else None

        return wait_until(asking)

    def signal(self, name, **body):
        url = f"{self.member_url}/runs/{self.id}:signal"
        return self.api.post(url, json={"signalName": name, **body})

    def resume(self, **body):
        return self.api.post(f"{self.member_url}/runs/{self.id}:resume", json=body)

    def post_retry(self):
        return self.api.post(f"{self.member_url}/runs/{self.id}:retry")

    def retry(self):
        """The run that goes on from this one."""
        response = self.post_retry()
        assert response.status_code == 202, response.text
        return Run(self.api, self.member_url, response.json()["runId"])

    def stop(self, **body):
        return self.api.post(f"{self.member_url}/runs/{self.id}:stop", json=body)
