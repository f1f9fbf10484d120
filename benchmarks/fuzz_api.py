"""Hostile requests to the API, the MCP endpoint and the pages. Exits non-zero on any fault.

python -m benchmarks.fuzz_api [--backend sqlite] [--surface api] [--spoiled 15] [--seed 1]
"""

import argparse
from collections.abc import Iterator

from benchmarks import harness
from nyxid_sandbox import demo
from tests.hostile.api_fuzzing import Trial, operations_of
from tests.hostile.mcp_fuzzing import fuzz_mcp
from tests.hostile.page_fuzzing import Walk
from tests.hostile.scene import Scene
from tests.hostile.tally import Tally
from tests.support.pages import Visitor
from tests.support.sandbox import Sandbox


def api(url: str, sandbox: Sandbox, tally: Tally, options: argparse.Namespace) -> None:
    for operation in operations_of(url):
        if options.only in operation.label:
            with Scene(url, sandbox) as scene:
                trial = Trial(operation, scene, tally, options.seed)
                trial.send_examples()
                trial.send_spoiled(options.spoiled)
                trial.send_generated(options.generated)


def mcp(url: str, sandbox: Sandbox, tally: Tally, options: argparse.Namespace) -> None:
    with Scene(url, sandbox) as scene:
        fuzz_mcp(scene, tally, options.seed, options.spoiled)


def pages(url: str, sandbox: Sandbox, tally: Tally, options: argparse.Namespace) -> None:
    operator = sandbox.demo_user()
    sandbox.allow_redirect(f"{url}/auth/callback")
    with Scene(url, sandbox, operator) as scene, Visitor(url) as visitor:
        visitor.sign_in(sandbox, operator)
        Walk(scene, visitor, tally, options.seed).fuzz(options.spoiled)


SURFACES = {"api": api, "mcp": mcp, "pages": pages}


def is_a_failure(line: str) -> bool:
    """Django logs a traceback for a request that it turns away as suspicious, too."""
    return "Traceback" in line and "django.security." not in line


def fuzz(backend: str, options: argparse.Namespace) -> Iterator[dict[str, object]]:
    with harness.gateway(backend, AEVATAR_OPERATORS=demo.PEOPLE["owner"]) as (stack, sandbox):
        for surface in options.surface or SURFACES:
            tally, logged = Tally(), len(stack.logs())
            SURFACES[surface](stack.url, sandbox, tally, options)
            # A worker's failure reaches no response.
            for line in filter(is_a_failure, stack.logs()[logged:].splitlines()):
                tally.faults.setdefault("The gateway logged a failure.", line)
            for fault, cause in tally.faults.items():
                print(fault, cause, sep="\n  ", flush=True)
            for target in sorted(tally.tried - tally.reached):
                print("Always refused:", target, flush=True)
            yield {
                "Backend": harness.BACKENDS[backend],
                "Surface": surface,
                "Targets": len(tally.tried),
                "That took a request": len(tally.reached),
                "Requests": tally.statuses.total(),
                "Faults": len(tally.faults),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=harness.BACKENDS, action="append")
    parser.add_argument("--surface", choices=SURFACES, action="append")
    parser.add_argument("--generated", type=int, default=5, help="by schemathesis, per operation")
    parser.add_argument("--spoiled", type=int, default=15, help="at most so many per target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="operations whose method and path hold this")
    options = parser.parse_args()
    backends = options.backend or list(harness.BACKENDS)
    harness.require(backends)
    rows = [row for backend in backends for row in fuzz(backend, options)]
    print(harness.markdown_table(rows), harness.machine(), sep="\n\n")
    raise SystemExit(any(row["Faults"] for row in rows))


if __name__ == "__main__":
    main()
