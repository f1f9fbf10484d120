"""Load the gateway, ContextForge and FastMCP in turn. `make bench-peer` installs the other two."""

import argparse
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import harness, targets
from benchmarks.peer import contenders, nyxid_requests, plot, rounds, upstream, verdict, writes
from benchmarks.peer.nyxid_requests import TARGETS
from benchmarks.peer.rounds import CONNECTIONS, Result
from tests.support.sandbox import Sandbox


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peer", description=__doc__)
    add = parser.add_argument
    add("--peers", type=Path, default=Path(".peers"), help="the folder of their environments")
    add("--plot", type=Path, default=Path(".peers/peer.png"), help="default: %(default)s")
    add("--backend", choices=harness.BACKENDS, help="default: both")
    add("--rounds", type=int, default=5)
    add("--seconds", type=int, default=4, help="of each load")
    options = parser.parse_args()
    if min(options.rounds, options.seconds) < 1:
        parser.error("--rounds and --seconds must be at least 1")
    if missing := [program for program in ("nginx", "wrk") if not shutil.which(program)]:
        parser.error(f"{' and '.join(missing)} must be on PATH")
    return options


def row(result: Result) -> dict[str, object]:
    return {
        "Server": result.name,
        "p50, ms": f"{result.p50_ms:.1f}",
        f"Requests/s at {CONNECTIONS}": f"{result.per_second:.0f}",
        f"p99 at {CONNECTIONS}, ms": f"{result.loaded_p99_ms.median:.0f}",
        "CPU a call, ms": f"{result.cpu_ms.median:.1f}",
        "Memory, MB": f"{result.megabytes.median:.0f}",
        "Upstream requests": f"{result.upstream_requests.median:.1f}",
    }


def main() -> None:
    options = parse_options()
    backends = [options.backend] if options.backend else list(harness.BACKENDS)
    harness.require(backends)
    with ExitStack() as running:
        scratch = running.enter_context(TemporaryDirectory(prefix="aevatar-benchmark-"))

        def folder() -> Path:
            return Path(mkdtemp(dir=scratch))

        with Sandbox.start(folder()) as sandbox:
            stand_in = running.enter_context(upstream.running(sandbox, folder()))
        ours = {
            backend: running.enter_context(contenders.aevatar(backend, stand_in, folder()))
            for backend in backends
        }

        def python_of(peer: str) -> Path:
            return Path(options.peers, peer, "bin/python").absolute()

        forges = {
            backend: running.enter_context(
                contenders.contextforge(python_of("contextforge"), backend, stand_in, folder())
            )
            for backend in backends
        }
        bare = running.enter_context(contenders.fastmcp(python_of("fastmcp"), stand_in, folder()))
        everyone = [*ours.values(), *forges.values(), bare]
        results = rounds.measure(everyone, stand_in, options.rounds, options.seconds)
        print(harness.markdown_table([row(result) for result in results]), end="\n\n")
        by_name, found = {result.name: result for result in results}, []
        for backend, gateway in ours.items():
            timings = writes.measure(gateway, options.rounds)
            print(f"{gateway.name}, ms: read {timings.read_ms:.1f}, write {timings.write_ms:.1f}.")
            found += verdict.targets(
                backend, by_name[gateway.name], by_name[forges[backend].name], timings
            )

    found += [
        targets.at_most(f"NyxID requests: {kind}", count, TARGETS[kind])
        for kind, count in nyxid_requests.per_call().items()
    ]
    plot.draw(results, options.plot)
    print(f"Plot: {options.plot}. {harness.machine()}")
    sys.exit(targets.report(found))


if __name__ == "__main__":
    main()
