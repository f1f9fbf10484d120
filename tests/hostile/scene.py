"""A person with one of everything, so that a generated request gets past the 404s."""

from functools import cached_property
from uuid import uuid4

from tests.support.chat import Chat, says
from tests.support.client import Api
from tests.support.files import upload
from tests.support.skills import Ornn, recommend
from tests.support.studio import (
    Studio,
    assign,
    call,
    confirmations,
    ok,
    request,
    step,
    workflow,
)
from tests.support.triggers import trigger

# It does not come while the requests are sent.
LEAP_DAY = "0 0 29 2 *"
FILE = {"dataBase64": "aGk=", "name": "a.txt", "mediaType": "text/plain", "sizeBytes": 2}
INPUT_PARTS = [{"type": "file", "inlineFile": FILE}]
# The server drops a connection whose huge body it refused unread, and the next request with it.
ONE_REQUEST_EACH = {"Connection": "close"}


class Scene:
    """Each record is made when it is first asked for, and made again after `use_up`."""

    def __init__(self, url, sandbox, owner=None):
        self.url, self.sandbox, self.owner = url, sandbox, owner or sandbox.user("Owner")
        self.tracker = sandbox.service(self.owner, "tracker", catalog_slug="plain-tracker")
        self.ornn = Ornn(sandbox, self.owner)
        self.person = Api(sandbox.token(self.owner, ttl=3600), url)
        self.agent = Api(sandbox.key(self.owner), url)
        for client in (self.person, self.agent):
            client.headers.update(ONE_REQUEST_EACH)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.person.close()
        self.agent.close()

    def use_up(self, *records):
        for name in records:
            vars(self).pop(name, None)

    @cached_property
    def studio(self):
        scope = ok(self.person.post("/api/scopes", json={"name": "Platform"}))
        return Studio(self.person, scope["scope_id"])

    @cached_property
    def spare_scope_id(self):
        """The spare records can be deleted, since no other depends on them."""
        return ok(self.person.post("/api/scopes", json={"name": "Spare"}))["scope_id"]

    @cached_property
    def spare_team_id(self):
        return ok(self.person.post(f"{self.studio.url}/teams", json={"name": "Spare"}))["team_id"]

    @cached_property
    def spare_workflow_id(self):
        return ok(self.studio.drafts("POST", workflowName="Spare", yaml=self.yaml))["workflowId"]

    @cached_property
    def named_agent_id(self):
        return self.person.make_agent(self.tracker, name=f"Spare {uuid4()}")["agent_id"]

    @cached_property
    def requested_workflow_id(self):
        draft = ok(self.studio.drafts("POST", workflowName="Requested", yaml=self.yaml))
        ok(self.studio.drafts("POST", f"/{draft['workflowId']}:request-binding"))
        return draft["workflowId"]

    @cached_property
    def colleague(self):
        return self.sandbox.user("Colleague")

    @cached_property
    def yaml(self):
        """It ends by itself, and may be scheduled."""
        look = call("look", request(self.tracker, query_parameters=["q"]), {"query": {"q": "a"}})
        return workflow(assign("keep", "${input}"), look)

    @cached_property
    def confirmed(self):
        return confirmations(ok(self.studio.preview(self.yaml)))

    @cached_property
    def member(self):
        return self.studio.bind(self.yaml)

    @cached_property
    def reconfirmed(self):
        preview = self.studio.preview(self.yaml, workflowId=self.member.bound["workflowId"])
        return confirmations(ok(preview))

    @cached_property
    def patient_member(self):
        steps = step("ask", "human_input", prompt="Why?"), step("hear", "wait_signal")
        return self.studio.bind(workflow(*steps, name="patient"))

    @cached_property
    def run(self):
        """It holds a file, and waits for an answer."""
        run = self.patient_member.start("Hello", inputParts=INPUT_PARTS)
        run.questions()
        return run

    @cached_property
    def failed_run(self):
        run = self.studio.bind(workflow(step("check", "guard"), name="failing")).start()
        run.until()
        return run

    @cached_property
    def file_id(self):
        listed = ok(self.person.get(f"/api/workflow/observatory/runs/{self.run.id}/files"))
        return listed["files"][0]["url"].rpartition("/")[2]

    @cached_property
    def uploaded_id(self):
        return ok(upload(self.agent))["file_id"]

    @property
    def schedules_url(self):
        return f"{self.studio.url}/workflows/{self.member.bound['workflowId']}/schedules"

    @cached_property
    def schedule_id(self):
        made = self.person.post(self.schedules_url, json={"cronExpression": LEAP_DAY})
        return ok(made)["scheduleId"]

    @cached_property
    def hook(self):
        return trigger(self.member, when="event == 'never'")

    @cached_property
    def delivery_id(self):
        return ok(self.hook.send())["id"]

    @cached_property
    def rule_id(self):
        return self.person.add_rule("ask", path_pattern="/never")["id"]

    @cached_property
    def profile_id(self):
        return ok(self.person.post("/api/profiles", json={"name": "Never", "path": "/never"}))["id"]

    @cached_property
    def held_call(self):
        """The only approval whose id is ever sent. No change to a connection is approved."""
        issue = ok(self.agent.write(self.tracker, title=self._new_title()))["resource_id"]
        return ok(
            self.agent.invoke(self.tracker, method="DELETE", relative_path=f"/issues/{issue}")
        )

    @cached_property
    def standing_id(self):
        asked = ok(self.agent.invoke(self.tracker, method="DELETE", relative_path="/never"))
        ok(self.person.decide(asked, standing={"seconds": 3600, "calls": 1}))
        return self.agent.until(asked)["approval_request_id"]

    @cached_property
    def uncertain_call(self):
        self.tracker.fault("POST", respond={"status": 500})
        call = ok(self.agent.write(self.tracker, title=self._new_title()))
        return self.agent.until(call, "uncertain")

    @cached_property
    def failed_call(self):
        self.tracker.fault("POST", respond={"status": 422})
        return self.agent.until(ok(self.agent.write(self.tracker, title=self._new_title())))

    @cached_property
    def skill(self):
        return recommend(self.tracker, self.ornn.publish(files={"more.md": "More."}))

    @cached_property
    def operation_tool(self):
        return ok(self.agent.get("/api/tools/operations"))["tools"][0]["name"]

    @cached_property
    def chat(self):
        """The agent's. Its one turn has ended."""
        self.owner.script_model(says("Hello."))
        chat = Chat(self.agent)
        chat.say().end()
        return chat

    def _new_title(self):
        return f"Issue {len(self.tracker.proxy_requests())}"
