"""Load the gateway, ContextForge and FastMCP in turn. `make bench-peer` installs the other two."""

import argparse
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import harness
from benchmarks.peer import contenders, nyxid_requests, plot, rounds, upstream, writes
from benchmarks.peer.nyxid_requests import TARGETS
from benchmarks.peer.rounds import CONNECTIONS, Result
from benchmarks.peer.verdict import Verdict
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


def describe(timings: writes.Timings) -> str:
    read, receipt, whole = timings.read_ms, timings.accepted_to_receipt_ms, timings.whole_write_ms
    return (
        f"On PostgreSQL and Redis, p50 in ms: read {read:.1f}, write from accepted to receipt "
        f"{receipt:.1f}, whole write request {whole:.1f}.\n"
        f"Write / read: {receipt.over(read):.2f} from accepted (under 3), "
        f"{whole.over(read):.2f} whole."
    )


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
        peers = [
            running.enter_context(
                start(options.peers.absolute() / start.__name__ / "bin/python", stand_in, folder())
            )
            for start in (contenders.contextforge, contenders.fastmcp)
        ]
        everyone = [*ours.values(), *peers]
        results = rounds.measure(everyone, stand_in, options.rounds, options.seconds)
        print(harness.markdown_table([row(result) for result in results]), end="\n\n")
        if gateway := ours.get("postgresql"):
            print(describe(writes.measure(gateway, options.rounds)))

    counts = nyxid_requests.per_call().items()
    said = (f"{kind} {count:g} (at most {TARGETS[kind]})" for kind, count in counts)
    print(f"NyxID requests a call: {', '.join(said)}.")
    plot.draw(results, options.plot)
    print(f"Plot: {options.plot}. {harness.machine()}")
    # ContextForge runs on SQLite, so ours on SQLite decides, and is printed last.
    verdicts = [Verdict(result, results[len(ours)]) for result in results[: len(ours)]]
    print(*reversed(verdicts), sep="\n")
    sys.exit(not verdicts[0].is_met)


if __name__ == "__main__":
    main()
