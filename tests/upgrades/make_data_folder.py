"""Makes a data folder with a released version's own code, for `test_data_folders.py`.

    git worktree add ../released 8cddbaa
    PYTHONPATH=../released python tests/upgrades/make_data_folder.py tests/upgrades/version_2

It writes NAME.tar.gz, the folder, and NAME.json, what that version answered about it. The secrets
in the folder were generated for it, and its credentials are the sandbox's.
"""

import base64
import json
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.support import chat
from tests.support.client import Api
from tests.support.sandbox import Sandbox
from tests.support.stack import Stack
from tests.support.studio import Studio, ok, step, workflow, write
from tests.support.waiting import wait_until

KEPT = ("aevatar.sqlite3", "aevatar.sqlite3-wal", "secret_key", "vault_keys", "files")
# A later version moves these on by itself.
MOVING = ("running", "queued")
PROFILE = """
from connected_services.models import OperationProfile
profile = OperationProfile(name="Search only reads", owner={owner!r}, user_service_id={service!r},
                           method="POST", path="/search", only_reads=True)
profile.full_clean()
profile.save()
"""


def make_calls(agent, person, tracker, notes):
    calls = {"applied": agent.until(agent.write(tracker, "Applied", idempotency_key="one").json())}
    calls["read"] = agent.read(tracker, idempotency_key="two").json()
    tracker.fault("POST", respond={"status": 422, "json": {"message": "Not now"}})
    calls["failed"] = agent.until(agent.write(tracker, "Failed").json())
    tracker.fault("POST", drop="after")
    calls["read_back"] = agent.until(agent.write(tracker, "Read back").json(), "success")
    notes.fault("POST", drop="after")
    calls["uncertain"] = agent.until(agent.write(notes, "Unclear", "/notes").json(), "uncertain")

    rule = person.add_rule("ask", methods=["POST"])
    for name in ("waiting", "denied", "cancelled"):
        calls[name] = agent.write(tracker, name.title(), wait=0).json()
    ok(person.decide(calls["denied"], approved=False, reason="Not that one"))
    ok(agent.act(calls["cancelled"], "cancel"))
    person.delete(f"/api/policy-rules/{rule['id']}").raise_for_status()
    person.add_rule("deny", path_pattern="/secrets/*")
    return calls


def make_workflows(agent, person, tracker):
    studio = Studio(person)
    steps = step("read", "tool_call", tool="document_extract"), write("file", tracker, "Paused")
    paused = studio.bind(workflow(*steps, name="paused"))
    notes = {"dataBase64": base64.b64encode(b"Kept in a file").decode(), "name": "notes.txt"}
    upload = {"type": "file", "inlineFile": {**notes, "mediaType": "text/plain"}}
    runs = {"paused": paused.seen_by(agent).start(inputParts=[upload])}
    runs["paused"].paused_steps()

    nightly = studio.bind(workflow(write("file", tracker, "Nightly")), unattended=True)
    runs["completed"] = nightly.start()
    runs["completed"].until("completed")
    url = f"{studio.url}/workflows/{nightly.bound['workflowId']}/schedules"
    settings = {"cronExpression": "0 0 29 2 *", "confirmedCallSiteIds": ["triage/file"]}
    schedule_id = ok(person.post(url, json=settings))["scheduleId"]

    revoked = studio.bind(workflow(write("file", tracker), name="revoked"), unattended=True)
    ok(revoked.revoke("revoked/file"))
    return {
        "members": {"paused": paused.url, "nightly": nightly.url, "revoked": revoked.url},
        "runs": {name: run.id for name, run in runs.items()},
        "schedule": f"{url}/{schedule_id}",
    }


def make_conversations(owner, person, tracker):
    chat.in_order(owner, chat.says("Hello."), chat.calls(chat.write(tracker, "From chat")))
    finished, waiting = chat.Chat(person), chat.Chat(person)
    finished.say("Say hello").end()
    rule = person.add_rule("ask", methods=["POST"])
    events = waiting.say("File an issue")
    events.until("nyxid.approval.request")
    events.close()
    person.delete(f"/api/policy-rules/{rule['id']}").raise_for_status()
    return {"finished": finished.id, "waiting": waiting.id}


def answers_about(person, made):
    paths = [
        *("/api/policy-rules", "/api/approvals", made["schedule"]),
        *(f"/api/chat/conversations/{each}" for each in made["conversations"].values()),
        *(f"{member}/binding" for member in made["members"].values()),
        *(f"/api/workflow/observatory/runs/{run}" for run in made["runs"].values()),
        *(f"/api/calls/{call}" for name, call in made["calls"].items() if name not in MOVING),
    ]
    return {path: ok(person.get(path)) for path in paths}


def answers_on(url):
    try:
        return httpx.get(f"{url}/healthz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def fill(sandbox, data_dir):
    # A shipped profile reads the tracker's writes back. None does for the notes.
    owner, (tracker, notes) = sandbox.demo_user(), map(sandbox.demo_service, ("tracker", "notes"))
    env = {"AEVATAR_PROXY_TIMEOUT": "30", "AEVATAR_LLM_MODEL": chat.MODEL}
    with Stack(data_dir, sandbox.url, env=env) as stack:
        agent, person = Api(sandbox.demo_key(), stack.url), Api(sandbox.token(owner), stack.url)
        stack.manage("shell", "--command", PROFILE.format(owner=owner.id, service=tracker.id))
        calls = make_calls(agent, person, tracker, notes)
        made = make_workflows(agent, person, tracker)
        made["conversations"] = make_conversations(owner, person, tracker)

        notes.fault("POST", delay_after=60)
        calls["running"] = agent.until(
            agent.write(notes, "Lost", "/notes", wait=0).json(), "running"
        )
        stack.stop()
        stack.command += ["--only", "web"]
        stack.start()
        wait_until(lambda: answers_on(stack.url))
        calls["queued"] = agent.write(tracker, "Queued", wait=0).json()

        made["calls"] = {name: call["call_id"] for name, call in calls.items()}
        made["answers"] = json.loads(json.dumps(answers_about(person, made)).replace(stack.url, ""))
    return made | {"made_at": datetime.now(UTC).isoformat()}


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(name):
    with tempfile.TemporaryDirectory() as scratch, Sandbox.start(scratch) as sandbox:
        data_dir = Path(scratch, "data")
        made = fill(sandbox, data_dir)
        # From it the sandbox derives the agent's key, which the folder's calls are waiting with.
        made["sandbox_seed"] = Path(scratch, "state", "seed").read_bytes().hex()
        with tarfile.open(f"{name}.tar.gz", "w:gz") as archive:
            for path in filter(Path.exists, map(data_dir.joinpath, KEPT)):
                archive.add(path, path.name, filter=anonymous)
    Path(f"{name}.json").write_text(json.dumps(made, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
