"""What the benchmarks share: a gateway on throw-away storage, and Markdown output."""

import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import servers
from tests.support.sandbox import Sandbox
from tests.support.stack import Stack

BACKENDS = {"sqlite": "SQLite, embedded broker", "postgresql": "PostgreSQL, Redis"}


def database_name(backend: str) -> str:
    return BACKENDS[backend].partition(",")[0]


def require(backends: Sequence[str]) -> None:
    if "postgresql" in backends and (reason := servers.why_unavailable()):
        raise SystemExit(f"{reason}. To do without it, pass --backend sqlite.")


@contextmanager
def gateway(backend: str, **settings: str) -> Iterator[tuple[Stack, Sandbox]]:
    """The sandbox is no child of the stack, so it is neither killed nor measured with it."""
    with (
        TemporaryDirectory(prefix="aevatar-benchmark-") as folder,
        Sandbox.start(Path(folder, "sandbox")) as sandbox,
        Stack(Path(folder, "data"), sandbox.url, backend, env=settings) as stack,
    ):
        yield stack, sandbox


def markdown_table(rows: Sequence[dict[str, object]]) -> str:
    header, *body = (
        f"| {' | '.join(map(str, cells))} |" for cells in (rows[0], *(row.values() for row in rows))
    )
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def machine() -> str:
    return (
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f} at the end."
    )
