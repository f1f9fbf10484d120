"""The requests that Aevatar's own acceptance client makes, in its order."""

import base64
import hashlib
import json

from tests.support.studio import events_of

TEAM = "default"
APPROVAL_IDS = ("executionId", "toolCallId", "approvalRequestId")


class Refused(Exception):
    def __init__(self, document):
        super().__init__(f"{document['code']}: {document['message']}")
        self.blockers = document.get("details", {}).get("blockers", [])


class Unexpected(Exception):
    """The gateway answered in a way that the client would not accept."""


class Client:
    def __init__(self, api):
        self.api = api
        self.scope_id = self._send("GET", "/api/me")["scopes"][0]["scope_id"]
        self.scope = f"/api/scopes/{self.scope_id}"

    def provision(self, name, source):
        key = hashlib.sha256(f"{self.scope_id}\n{TEAM}\n{name}".encode()).hexdigest()[:32]
        self.member, self.revision_id = f"{self.scope}/members/wf-{key}", f"revision-{key}"
        ids = {"workflowId": f"workflow-{key}", "revisionId": self.revision_id}
        preview = self._send(
            "POST",
            f"{self.scope}/workflows:explicit-request-preview",
            {**source, **ids, "executionMode": "interactive"},
        )
        confirmations = [
            {
                "callSiteId": item["callSiteId"],
                "requestContractDigest": item["requestContractDigest"],
                "attestedRisk": item["effectiveRisk"],
                **ids,
            }
            for item in preview["items"]
        ]
        order = {"displayName": name, "teamId": TEAM, "runImmediately": False}
        order["explicitRequestConfirmations"] = confirmations
        bound = self._send("POST", f"{self.scope}/provision-workflow", source | order)

        binding = self._send("GET", f"{self.member}/binding-runs/{bound['bindingRunId']}")
        contract = self._send("GET", f"{self.member}/endpoints/chat/contract")
        found = binding["status"], contract["revisionId"], contract["invocationReadiness"]
        if found[:2] != ("succeeded", self.revision_id) or not found[2]["canInvoke"]:
            raise Unexpected(f"the binding is not ready: {found}")

    def run(self, prompt, files):
        """Approves every pause. Gives their number, the last event and the run's detail."""
        approvals, run_id = 0, None
        for event in self._stream(prompt, files):
            match event.get("custom"):
                case {"name": "aevatar.run.context", "payload": payload}:
                    run_id = payload["actorId"]
                case {"name": "aevatar.tool_approval.pending", "payload": payload}:
                    approvals += 1
                    self._approve(run_id, payload)
                case {"name": "aevatar.run.parked", "payload": payload}:
                    raise Unexpected(f"the run parked at {payload['stepId']}: {payload['status']}")
        return approvals, event, self._send("GET", f"/api/workflow/observatory/runs/{run_id}")

    def _approve(self, run_id, pause):
        answer = {"stepId": pause["stepId"], "approved": True, "actorId": run_id}
        answer["toolApproval"] = {name: pause[name] for name in APPROVAL_IDS}
        self._send("POST", f"{self.member}/runs/{run_id}:resume", answer)

    def _stream(self, prompt, files):
        body = {"prompt": prompt, "revisionId": self.revision_id}
        body["inputParts"] = [self._upload(*file) for file in files]
        url, headers = f"{self.member}/invoke/chat:stream", {"Accept": "text/event-stream"}
        with self.api.stream("POST", url, json=body, headers=headers) as response:
            if not response.is_success:
                raise Refused(json.loads(response.read()))
            yield from events_of(response)

    def _upload(self, path, media_type):
        content = path.read_bytes()
        file = {
            "dataBase64": base64.b64encode(content).decode(),
            "mediaType": media_type,
            "name": path.name,
            "sizeBytes": len(content),
            "ownerScopeId": self.scope_id,
        }
        return {"type": "file", "inlineFile": file}

    def _send(self, method, path, body=None):
        document = self.api.request(method, path, json=body).json()
        if "code" in document:
            raise Refused(document)
        return document
