"""The memory of an idle `make run`: python -m benchmarks.memory

It starts `aevatar serve --sandbox` on a new data folder, makes one read and one write as the demo
agent, and measures every process a few seconds later. It needs Linux, for PSS.
"""

import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks import harness
from benchmarks.processes import family
from tests.support.stack import ROLES, Stack
from tests.support.waiting import PATIENCE

TARGET_MIB = 393
IDLE_SECONDS = 5
MIB = 2**20


def read_and_write(stack: Stack) -> None:
    token = (stack.data_dir / "demo-agent-token").read_text().strip()
    issues = {"service_slug": "tracker", "relative_path": "/issues"}
    read, write = {"method": "GET"}, {"method": "POST", "body": {"title": "Measure memory"}}
    for request, expected in ((read, "succeeded"), (write, "success")):
        answer = httpx.post(
            f"{stack.url}/api/tools/services/nyxid_invoke_operation",
            json=issues | request,
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE,
        )
        if answer.raise_for_status().json()["status"] != expected:
            raise SystemExit(f"The {request['method']} did not succeed: {answer.text}")


def processes_by_name(stack: Stack) -> dict[str, list[psutil.Process]]:
    names = {stack.process.pid: "Supervisor"}
    names |= {stack.pid(role): role.capitalize() for role in (*ROLES, "sandbox")}
    found = defaultdict(list)
    for process in family(stack.process.pid):
        found[names.get(process.pid) or f"Other: `{process.name()}`"].append(process)
    return found


def row(name: str, processes: list[psutil.Process]) -> dict[str, object]:
    sizes = [process.memory_full_info() for process in processes]
    return {
        "Process": name,
        "Count": len(processes),
        "RSS, MiB": round(sum(size.rss for size in sizes) / MIB, 1),
        "PSS, MiB": round(sum(size.pss for size in sizes) / MIB, 1),
    }


def main() -> None:
    with (
        TemporaryDirectory(prefix="aevatar-benchmark-") as folder,
        Stack(Path(folder, "data"), nyxid_url=None) as stack,
    ):
        read_and_write(stack)
        time.sleep(IDLE_SECONDS)
        rows = [row(*named) for named in processes_by_name(stack).items()]
        total = row("All", family(stack.process.pid))
    print(harness.markdown_table([*rows, total]), harness.machine(), sep="\n\n")
    if total["RSS, MiB"] > TARGET_MIB:
        raise SystemExit(f"The summed RSS is above the target of {TARGET_MIB} MiB.")


if __name__ == "__main__":
    main()
