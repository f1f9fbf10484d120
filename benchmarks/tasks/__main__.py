"""Give a real model the tasks, with the gateway's tools or with FastMCP's.

python -m benchmarks.tasks --url http://127.0.0.1:8080/v1 --model NAME [--peer PYTHON]

The model server's key, if it needs one, is taken from AEVATAR_LLM_API_KEY.
"""

import argparse
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import yaml

from benchmarks.harness import machine, markdown_table
from benchmarks.tasks import gitea, peer
from benchmarks.tasks.attempt import attempt
from benchmarks.tasks.catalog import HELD_OUT, TUNING
from benchmarks.tasks.loop import Model, Server
from benchmarks.tasks.world import World
from tests.support.client import Api
from tests.support.sandbox import Sandbox
from tests.support.stack import CHECKOUT, Stack

GROUPS = {"tuning": TUNING, "held-out": HELD_OUT} | {t.name: (t,) for t in TUNING + HELD_OUT}


@contextmanager
def set_up(options: argparse.Namespace) -> Iterator[tuple[World, Server, Api]]:
    with ExitStack() as cleanup:
        enter = cleanup.enter_context
        folder = Path(enter(TemporaryDirectory(prefix="aevatar-benchmark-")))
        forge = enter(gitea.running(options.gitea))
        sandbox = enter(Sandbox.start(folder / "sandbox", services_file=_describe(forge, folder)))
        owner = sandbox.demo_user()
        # Only the demo owner can have Gitea, and the world brings its own tracker and ledger.
        for slug in ("tracker", "quota"):
            sandbox.demo_service(slug).update(slug=f"unused-{slug}")
        world = World(sandbox, owner, forge)
        if options.peer:
            running = peer.running(options.peer, world, folder, is_whole=options.whole)
            yield world, enter(running), None
            return
        stack = enter(Stack(folder / "data", sandbox.url))
        person = enter(Api(sandbox.token(owner, ttl=24 * 3600), stack.url))
        world.add_rules(person)
        yield world, Server(enter(Api(world.key, stack.url)), "/mcp"), person


def _describe(forge: gitea.Gitea, folder: Path) -> Path:
    services = yaml.safe_load((CHECKOUT / "examples/gitea.yaml").read_text())
    services["services"][0]["base_url"] = forge.api_url
    os.environ["GITEA_TOKEN"] = forge.token
    (folder / "gitea.json").write_text(json.dumps(forge.description))
    (path := folder / "gitea.yaml").write_text(yaml.safe_dump(services))
    return path


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--url", required=True, help="without /chat/completions")
    parser.add_argument("--model", required=True)
    parser.add_argument("--tools-variable", default="", help="the chat template's, for llama.cpp")
    parser.add_argument("--gitea", default="gitea", help="the program")
    parser.add_argument("--peer", metavar="PYTHON", help="use FastMCP, which this Python has")
    parser.add_argument("--whole", action="store_true", help="give the peer all of Gitea")
    parser.add_argument("--tasks", nargs="+", choices=GROUPS, default=["tuning", "held-out"])
    parser.add_argument("--transcripts", type=Path, help="a folder to write them to")
    return parser.parse_args()


def main() -> None:
    options, rows = _options(), []
    key = os.environ.get("AEVATAR_LLM_API_KEY") or "none"
    headers = {"Authorization": f"Bearer {key}"}
    with (
        httpx.Client(base_url=options.url, headers=headers, timeout=900) as llm,
        set_up(options) as (world, server, person),
    ):
        model = Model(llm, options.model, options.tools_variable)
        print(f"{len(server.tools)} tools, {len(json.dumps(server.tools)):,} bytes", flush=True)
        for task in dict.fromkeys(t.name for name in options.tasks for t in GROUPS[name]):
            started = time.monotonic()
            run, verdict = attempt(GROUPS[task][0], world, server, person, model)
            row = {
                "Task": task,
                "Done": int(verdict.is_done),
                "Rounds": run.rounds,
                "Tokens": run.tokens,
                "Wrong writes": len(verdict.wrong_writes),
                "Seconds": round(time.monotonic() - started),
                "Ending": run.ending,
            }
            rows.append(row)
            print(*row.values(), flush=True)
            if options.transcripts:
                options.transcripts.mkdir(parents=True, exist_ok=True)
                kept = {"messages": run.messages, "wrong_writes": verdict.wrong_writes}
                (options.transcripts / f"{task}.json").write_text(json.dumps(kept, default=repr))
    total = {
        name: "" if isinstance(value, str) else sum(row[name] for row in rows)
        for name, value in rows[0].items()
    }
    print(markdown_table([*rows, total | {"Task": f"All {len(rows)}"}]), machine(), sep="\n\n")


if __name__ == "__main__":
    main()
