"""One case, as a new user with new services, and how it differs from what the case expects."""

import json
from dataclasses import dataclass, field

from tests.corpus.client import Client, Refused, Unexpected
from tests.corpus.downstream import serving
from tests.support.client import Api

PASSED, FAILED, REFUSED = "passed", "failed", "refused"
# Any name will do that the sandbox's gateway can route.
MODEL = "gpt-scripted"
UNSUPPORTED = "WORKFLOW_STEP_UNSUPPORTED"


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reasons: list[str] = field(default_factory=list)


def replay(case, sandbox, url=None):
    """`url` is a running gateway's. Without it, the one in this process answers."""
    user = sandbox.user()
    if "llm_reply" in case.facts:
        user.script_model({"answer": case.facts["llm_reply"]})
    if "code_execute" in case.facts:
        sandbox.service(user, "code").script({"answer": case.facts["code_execute"]})
    with serving(case.facts["downstream"]) as downstream, Api(sandbox.token(user), url) as api:
        real_ids = {
            given: sandbox.service(user, kind=None, base_url=downstream.url).id
            for given in case.service_ids
        }
        try:
            client = Client(api)
            client.provision(f"Case {case.name}", case.source(real_ids))
            reasons = [
                f"{run['name']}: {difference}"
                for run in case.facts["runs"]
                for difference in _differences(case, run, client, downstream)
            ]
        except Refused as refusal:
            if {blocker["code"] for blocker in refusal.blockers} == {UNSUPPORTED}:
                return Verdict(REFUSED, [blocker["message"] for blocker in refusal.blockers])
            reasons = [str(refusal)]
        except (Unexpected, TimeoutError) as surprise:
            reasons = [str(surprise)]
    return Verdict(FAILED if reasons else PASSED, reasons)


def _differences(case, run, client, downstream):
    downstream.requests.clear()
    files = [(case.folder / file["path"], file["media_type"]) for file in run["files"]]
    approvals, ending, detail = client.run(run["prompt"], files)
    if approvals != run["approvals"]:
        yield f"{approvals} approvals, expected {run['approvals']}"
    if downstream.requests != run["requests"]:
        yield f"requests {downstream.requests}, expected {run['requests']}"
    succeeded = {step["stepId"] for step in detail["steps"] if step["success"]}
    if missing := [step for step in run["expect_steps"] if step not in succeeded]:
        yield f"steps {missing} did not succeed"
    if "runFinished" not in ending:
        yield f"the stream ended with {ending}"
        return
    output = ending["runFinished"]["result"]["output"]
    if (detail["summary"]["status"], detail["finalOutput"]) != ("completed", output):
        yield "the run's detail disagrees with its stream"
    try:
        yield from _missing(run["expect"], json.loads(output), "output")
    except ValueError:
        yield f"the output is not JSON: {output!r}"


def _missing(expected, found, path):
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            if key in found:
                yield from _missing(value, found[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing"
    # To Python, true equals 1.
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield f"{path} is {json.dumps(found)}, expected {json.dumps(expected)}"
