"""code_execute, and making its service's route fit at bind."""

import json
import shutil
import subprocess
import sys

import pytest

from connected_services.models import AuditEvent
from tests.support.client import refusal
from tests.support.studio import Studio, ending, ok, step, workflow
from tests.support.timing import at_once
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("worker")

FITS = {
    "forward_access_token": True,
    "inject_delegation_token": True,
    "delegation_token_scope": "sandbox:execute proxy:*",
}
MISMATCH = (400, "CODE_EXECUTION_ROUTE_POLICY_MISMATCH")
PRINTS = {"success": True, "output": {"stdout": "42\n", "stderr": "", "exit_code": 0}}


def program(code="print(6*7)", fields=None, **arguments):
    written = json.dumps({"language": "python", "code": code, **arguments})
    return workflow(step("run", "tool_call", fields, tool="code_execute", arguments=written))


def changes(sandbox, user):
    managed = (each for each in sandbox.nyxid_requests(user) if each["path"].startswith("/api/"))
    return [each["method"] for each in managed if each["method"] != "GET"]


def route_of(api, sandbox, user, service):
    rows = ok(api(sandbox.token(user), sandbox.url).get("/api/v1/user-services"))["services"]
    return next({name: row[name] for name in FITS} for row in rows if row["id"] == service.id)


@pytest.fixture
def runner(sandbox, owner):
    service = sandbox.service(owner, "code", **FITS)
    service.script({"when": "6*7", "answer": PRINTS})
    return service


def test_code_runs_once_in_the_service_which_is_handed_the_callers_key(
    api, sandbox, owner, studio, runner
):
    member, key = studio.bind(program()), sandbox.key(owner, services=[runner])

    assert json.loads(member.seen_by(api(key)).run()["finalOutput"]) == PRINTS

    (sent,) = runner.requests()
    assert json.loads(sent["body"]) == {
        "language": "python",
        "script": "print(6*7)",
        "timeout_secs": 180,
    }
    assert sent["headers"]["authorization"] == f"Bearer {key}"
    assert changes(sandbox, owner) == []


def test_a_program_that_fails_fails_its_step_and_nothing_is_executed(studio, runner, tmp_path):
    detail = studio.bind(program(f"open({str(tmp_path / 'ran')!r}, 'w')")).run()

    assert ending(detail) == ("failed", "EXECUTION_FAILED")
    assert "executes no code" in detail["finalError"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.past_limit("CODE_SECONDS_MAX")
@pytest.mark.parametrize("arguments", [{"language": "ruby"}, {"timeout_secs": 601}, {"env": 1}])
def test_bad_arguments_send_nothing(studio, runner, arguments):
    detail = studio.bind(program(**arguments)).run()

    assert ending(detail) == ("failed", "CODE_EXECUTION_REQUEST_INVALID")
    assert next(iter(arguments)) in detail["finalError"]
    assert runner.proxy_requests() == []


def test_a_lost_or_unreadable_result_is_never_run_again(studio, runner):
    member = studio.bind(program(fields={"retry": {"max_attempts": 3, "delay_ms": 0}}))
    runner.fault(drop="after")
    runner.fault(respond={"json": PRINTS | {"error": {}}})

    member.start().until("awaiting_reconciliation")
    assert ending(member.run()) == ("failed", "CODE_EXECUTION_RESULT_INVALID")
    assert len(runner.requests()) == 2


@pytest.mark.parametrize(
    ("cause", "runs"), [("EXECUTION_FAILED", 1), ("DEPENDENCY_INSTALL_FAILED", 3)]
)
def test_retry_runs_a_program_again_only_if_it_never_began(studio, runner, cause, runs):
    failed = {"success": False, "output": {"exit_code": 1}, "error": {"code": cause}}
    runner.fault(times=None, respond={"json": failed})

    detail = studio.bind(program(fields={"retry": {"max_attempts": 3, "delay_ms": 0}})).run()

    assert (ending(detail), len(runner.requests())) == (("failed", cause), runs)


def test_rules_revocation_and_rehearsal_keep_code_from_running(studio, person, runner):
    member = studio.bind(program())

    with person.stream("POST", f"{member.url}/rehearse/chat:stream") as response:
        assert b"runFinished" in response.read()
    person.add_rule("deny", catalog_slug="chrono-sandbox")
    assert ending(member.run()) == ("failed", "POLICY_DENIED")
    ok(member.revoke("triage/run"))
    assert refusal(member.invoke()) == (403, "NYXID_EXPLICIT_REQUEST_GRANT_REQUIRED")
    assert runner.proxy_requests() == []


def test_only_binding_patches_a_route_and_only_the_fields_that_differ(api, sandbox, owner, studio):
    service = sandbox.service(
        owner, "code", forward_access_token=True, delegation_token_scope="llm:proxy proxy:*"
    )
    scope = "llm:proxy proxy:* sandbox:execute"

    preview = ok(studio.preview(program()))

    assert preview["routeChange"]["changes"] == [
        {"field": "inject_delegation_token", "from": False, "to": True},
        {"field": "delegation_token_scope", "from": "llm:proxy proxy:*", "to": scope},
    ]
    assert (preview["items"], len(preview["codeSteps"]), changes(sandbox, owner)) == ([], 1, [])
    studio.bind(program())
    studio.bind(program())
    assert changes(sandbox, owner) == ["PUT"]
    assert route_of(api, sandbox, owner, service) == FITS | {"delegation_token_scope": scope}
    assert AuditEvent.objects.get(owner=owner.id, event="route_changed").outcome == "applied"


def test_a_binding_that_is_refused_leaves_the_route_alone(sandbox, owner, studio):
    sandbox.service(owner, "code")
    draft = ok(studio.drafts("POST", workflowName="Sum", yaml=workflow({"id": "ask"})))

    stale = studio.save_and_bind(program(), [], workflowId=draft["workflowId"], baseVersion=7)

    assert (refusal(stale), changes(sandbox, owner)) == ((409, "WORKFLOW_DRAFT_CONFLICT"), [])


def test_only_a_person_with_write_authority_patches(api, sandbox, owner, studio):
    member = sandbox.user("Member")
    organisation = sandbox.organisation({owner: "admin", member: "member"})
    sandbox.service(organisation, "code")
    agents = (sandbox.key(owner), sandbox.token(owner, client_id="an-mcp-host"))

    for credential in (*agents, sandbox.token(member)):
        assert refusal(Studio(api(credential)).save_and_bind(program(), [])) == MISMATCH
    assert changes(sandbox, owner) == changes(sandbox, member) == []

    studio.bind(program())
    ok(Studio(api(sandbox.token(member))).save_and_bind(program(), []))
    by_agent = Studio(api(agents[0])).save_and_bind(program("print(1)"), [])
    assert refusal(by_agent) == (403, "NYXID_EXPLICIT_REQUEST_BINDER_REQUIRED")
    assert (changes(sandbox, owner), changes(sandbox, member)) == (["PUT"], [])


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"status": 403, "json": {}}, (409, "CODE_EXECUTION_ROUTE_REPAIR_REJECTED")),
        ({"status": 429, "json": {}}, (502, "CODE_EXECUTION_ROUTE_REPAIR_UNVERIFIED")),
        ({"status": 200, "json": FITS}, (502, "CODE_EXECUTION_ROUTE_REPAIR_UNVERIFIED")),
        ({"drop": True}, (502, "CODE_EXECUTION_ROUTE_REPAIR_UNVERIFIED")),
    ],
)
def test_a_patch_that_did_not_apply_binds_nothing_and_is_not_sent_again(
    sandbox, owner, studio, fault, expected
):
    service = sandbox.service(owner, "code")
    sandbox.fault(owner, f"/user-services/{service.id}", **fault)

    assert refusal(studio.save_and_bind(program(), [])) == expected
    assert (changes(sandbox, owner), ok(studio.drafts("GET"))["workflows"]) == (["PUT"], [])


def test_a_route_that_changes_otherwise_meanwhile_is_not_trusted(sandbox, owner, studio):
    service = sandbox.service(owner, "code")
    sandbox.fault(owner, f"/user-services/{service.id}", delay=0.5)

    def meddle():
        wait_until(lambda: changes(sandbox, owner))
        service.update(identity_propagation_mode="headers")

    response, _ = at_once(lambda: studio.save_and_bind(program(), []), meddle)

    assert refusal(response) == (502, "CODE_EXECUTION_ROUTE_REPAIR_UNVERIFIED")


def test_a_route_that_nobody_may_change_gets_a_second_connection(sandbox, owner, studio):
    provided = sandbox.service(owner, "code", auto_connected=True)

    member = studio.bind(program())
    studio.bind(program("print(1)"))

    (twin,) = (each for each in owner.services() if each.slug == "chrono-sandbox-aevatar")
    twin.script({"answer": PRINTS})
    assert ending(member.run()) == ("completed", None)
    assert (changes(sandbox, owner), provided.proxy_requests()) == (["POST"], [])
    twin.update(is_active=False)
    assert "aevatar is switched off" in studio.save_and_bind(program(), []).json()["message"]


def test_no_service_or_two_block_the_binding(sandbox, owner, studio):
    sandbox.service(owner, "echo", slug="chrono-sandbox")
    assert refusal(studio.save_and_bind(program(), [])) == (400, "CODE_EXECUTION_ROUTE_MISSING")

    for holder in (sandbox.organisation({owner: "admin"}) for _ in range(2)):
        sandbox.service(holder, "code", **FITS)
    assert refusal(studio.save_and_bind(program(), [])) == (400, "CODE_EXECUTION_ROUTE_AMBIGUOUS")


@pytest.mark.parametrize(
    "arguments",
    [
        '{"language": "python", "code": "print(${input})"}',
        '{"language": "python", "code": ${input}}',
        '{"language": "python", "code": "1", "${input}": "2"}',
        "${input}",
        "",
    ],
)
def test_a_runs_data_cannot_become_its_program(studio, runner, arguments):
    text = workflow(step("run", "tool_call", tool="code_execute", arguments=arguments))

    assert refusal(studio.save_and_bind(text, [])) == (400, "WORKFLOW_STEP_INVALID")


@pytest.mark.parametrize(
    ("language", "command", "code"),
    [
        ("python", [sys.executable, "-c"], "print(inputs['name'], end='')"),
        ("javascript", ["node", "-e"], "process.stdout.write(`$${inputs.name}`)"),
        ("bash", ["bash", "-c"], 'printf %s "$${inputs[name]}"'),
    ],
)
def test_a_program_gets_its_values_as_data(studio, runner, language, command, code):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    value = "Zoë'); \"`$(echo pasted)` \\n\n"

    studio.bind(program(code, language=language, inputs={"name": "${input}"})).run(value)

    script = json.loads(runner.requests()[0]["body"])["script"]
    assert "pasted" not in script
    assert subprocess.check_output([*command, script]).decode() == value
