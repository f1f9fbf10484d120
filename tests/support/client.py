"""The API as an agent's developer would call it, in this process or on a running stack."""

import httpx

from tests.support.waiting import wait_until

TOOLS = "/api/tools/services"
OPEN_STATUSES = ("pending", "running", "approval_required", "authorization_required")
# Each client would otherwise load the trusted certificates again, which takes 25 ms.
SSL_CONTEXT = httpx.create_ssl_context(trust_env=False)


class Api(httpx.Client):
    def __init__(self, credential=None, url=None):
        self.credential = credential
        super().__init__(
            base_url=url or "http://127.0.0.1",
            headers={"Authorization": f"Bearer {credential}"} if credential else {},
            transport=None if url else _in_this_process(),
            timeout=90,
            trust_env=False,
            verify=SSL_CONTEXT,
        )

    def tool(self, name, arguments=None, **options):
        return self.post(f"{TOOLS}/nyxid_{name}", json=arguments or {}, **options)

    def invoke(self, service, wait=None, **arguments):
        """`wait` is how long the request may wait for the call to end."""
        headers = {} if wait is None else {"Prefer": f"wait={wait}"}
        arguments = {"user_service_id": service.id, **arguments}
        return self.tool("invoke_operation", arguments, headers=headers)

    def read(self, service, path="/issues", **arguments):
        return self.invoke(service, method="GET", relative_path=path, **arguments)

    def write(self, service, title="Fix the build", path="/issues", **arguments):
        arguments = {"method": "POST", "body": {"title": title}, **arguments}
        return self.invoke(service, relative_path=path, **arguments)

    def typed(self, service, name, operation_arguments=None, **arguments):
        return self.invoke(
            service,
            operation_id=service.operation_id(name),
            operation_arguments=operation_arguments,
            **arguments,
        )

    def call(self, document):
        """The call behind a receipt or projection, as it stands now."""
        return self.get(f"/api/calls/{document['call_id']}").raise_for_status().json()

    def act(self, document, action, **body):
        return self.post(f"/api/calls/{document['call_id']}/{action}", json=body)

    def decide(self, document, approved=True, **body):
        path = f"/api/approvals/{document['approval_request_id']}/decide"
        return self.post(path, json={"approved": approved, **body})

    def make_agent(self, *services, name="Triage bot", **settings):
        settings |= {"name": name, "user_service_ids": [each.id for each in services]}
        return self.post("/api/agents", json=settings).raise_for_status().json()

    def add_rule(self, decision, **conditions):
        rule = {"decision": decision, **conditions}
        return self.post("/api/policy-rules", json=rule).raise_for_status().json()

    def until(self, document, *statuses):
        """Wait until the call has one of these statuses or, given none, has ended."""

        def reached():
            call = self.call(document)
            return call if (call["status"] in statuses if statuses else has_ended(call)) else None

        return wait_until(reached)


def as_agent(api, made, url=None):
    """A client with the token of an agent that was just made. `address` is the agent's own."""
    client = api(made["token"], url)
    client.address, client.caller = f"/api/agents/{made['agent_id']}", made["caller"]
    return client


def has_ended(call):
    return call["status"] not in OPEN_STATUSES and call.get("read_back") not in (
        "pending",
        "running",
    )


def refusal(response):
    """A refusal's status and code, once its shape has been checked."""
    document = response.json()
    assert document.keys() - {"details"} == {"code", "message", "next_action"}, document
    assert document["message"]
    assert document["next_action"]
    return response.status_code, document["code"]


def outcome(document):
    """A receipt's status and effect, from the receipt or from the response that holds it."""
    if isinstance(document, httpx.Response):
        document = document.json()
    assert "effect" in document, document
    return document["status"], document["effect"]


def replay_of(document):
    """What a request gets that repeats the key of this receipt or projection."""
    advice = f"Nothing was sent now: this is the earlier result. {document['next_action'] or ''}"
    return document | {"replayed": True, "next_action": advice.strip()}


def _in_this_process():
    from aevatar_site.wsgi import application

    return httpx.WSGITransport(application)
