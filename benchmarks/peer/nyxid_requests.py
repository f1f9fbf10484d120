"""How many requests one call makes of NyxID, counted at the sandbox."""

from collections.abc import Callable

from benchmarks import harness
from tests.support import studio
from tests.support.client import Api

CALLS = 10
TARGETS = {"delegated": 2, "typed": 3, "authored workflow step": 1}


def per_call() -> dict[str, float]:
    with harness.gateway("sqlite") as (stack, sandbox):
        owner = sandbox.user()
        tracker = sandbox.service(owner)
        key, token = sandbox.key(owner, services=[tracker]), sandbox.token(owner)
        with Api(key, stack.url) as agent, Api(token, stack.url) as person:
            step = studio.call("read", studio.request(tracker))
            member = studio.Studio(person).bind(studio.workflow(step))
            calls: dict[str, Callable[[], bool]] = {
                "delegated": lambda: agent.read(tracker).json()["status"] == "succeeded",
                "typed": lambda: (
                    agent.typed(tracker, "list_issues").json()["status"] == "succeeded"
                ),
                "authored workflow step": lambda: "runFinished" in list(member.stream())[-1],
            }

            def so_far() -> int:
                return len(sandbox.nyxid_requests(owner)) + len(tracker.proxy_requests())

            def count(kind: str) -> float:
                # The first call also finds out who is calling, which is remembered.
                calls[kind]()
                before = so_far()
                if not all(calls[kind]() for _ in range(CALLS)):
                    raise SystemExit(f"A {kind} call failed.")
                return (so_far() - before) / CALLS

            return {kind: count(kind) for kind in calls}
