"""Calls, sweeps and pages with a million calls and audit events stored, beside a new database.

    python -m benchmarks.scale [--backend sqlite] [--rows 1000000] [--rounds 9]

It ends with status 1 if anything scans a table or is over 1.5 times slower.
"""

import argparse
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import django

from benchmarks import harness
from tests.support import servers
from tests.support.environment import without_product_settings
from tests.support.sandbox import Sandbox
from tests.support.stack import NO_RATE_LIMIT

TARGET = 1.5
# With none, a list would draw no rows, and the comparison would measure the drawing.
FEW_ROWS = 60

_probe: Any = None


@contextmanager
def probe(backend: str, sandbox: Sandbox, rows: int, **limits: int) -> Iterator[Callable[..., Any]]:
    """Yields a function that calls a method of a `Probe`, with its own process and database."""
    with ExitStack() as stack:
        environment = without_product_settings() | {
            "DJANGO_SETTINGS_MODULE": "aevatar_site.settings",
            "AEVATAR_DATA_DIR": stack.enter_context(TemporaryDirectory(prefix="aevatar-scale-")),
            "AEVATAR_PUBLIC_URL": "http://127.0.0.1",
            "AEVATAR_CALLER_RATE_LIMIT": str(NO_RATE_LIMIT),
            "AEVATAR_TRUSTED_CLIENTS": "first-party",
            "NYXID_URL": sandbox.url,
            "NYXID_CLIENT_ID": sandbox.client_id,
            "NYXID_CLIENT_SECRET": sandbox.client_secret,
        }
        if backend == "postgresql":
            scratch = stack.enter_context(servers.scratch_space())
            environment["DATABASE_URL"] = scratch["DATABASE_URL"]
        process = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        process.submit(_start, environment, rows, limits).result()
        yield lambda method, *args: process.submit(_call, method, *args).result()


def _start(environment: dict[str, str], rows: int, limits: dict[str, int]) -> None:
    global _probe
    os.environ.clear()
    os.environ.update(environment)
    django.setup()
    logging.disable(logging.INFO)
    from benchmarks import scale_probe

    vars(scale_probe.limits).update(limits)
    _probe = scale_probe.Probe(rows)


def _call(method: str, *args: Any) -> Any:
    return getattr(_probe, method)(*args)


def measure(backend: str, sandbox: Sandbox, rows: int, rounds: int) -> bool:
    started = time.monotonic()
    with probe(backend, sandbox, FEW_ROWS) as new, probe(backend, sandbox, rows) as full:
        print(f"\n{backend}: {rows:,} rows loaded in {time.monotonic() - started:.0f} s\n")
        table, scans, misses = [], [], 0
        for name in full("names"):
            # In turn, so that whatever else the machine does falls on both. The first warms up.
            pairs = [(new("seconds", name), full("seconds", name)) for _ in range(rounds + 1)][1:]
            before, after = (median(times) for times in zip(*pairs, strict=True))
            scans += (found := [f"{name}: {each}" for each in full("scans", name)])
            misses += (is_miss := after / before > TARGET)
            table.append(
                {
                    "What": name,
                    "New, ms": f"{before * 1000:.1f}",
                    "Full, ms": f"{after * 1000:.1f}",
                    "Ratio": f"{after / before:.2f}" + " (missed)" * is_miss,
                    "Scans": len(found),
                }
            )
    print(harness.markdown_table(table), *scans, sep="\n")
    print(f"\n{backend}: {len(scans)} scans; {misses} of {len(table)} over {TARGET} times slower.")
    return not (scans or misses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--backend", choices=harness.BACKENDS, action="append")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if options.rounds < 1 or options.rows < FEW_ROWS:
        parser.error(f"--rounds must be at least 1, and --rows at least {FEW_ROWS}")
    backends = options.backend or list(harness.BACKENDS)
    harness.require(backends)
    with TemporaryDirectory(prefix="aevatar-scale-") as folder, Sandbox.start(folder) as sandbox:
        met = [measure(each, sandbox, options.rows, options.rounds) for each in backends]
    print(harness.machine())
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
