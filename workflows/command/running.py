"""`run`: starts a bound workflow and follows it. Only its output goes to standard output."""

import sys
import time
import uuid
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from workflows.command import output
from workflows.command.gateway import Gateway, NoAnswer
from workflows.command.output import Trouble

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_NOT_WAITING = ("queued", "ready", "waiting", "succeeded", "failed", "cancelled")


def run(gateway: Gateway, options: Namespace) -> int:
    prompt, workflow = _input(options), gateway.workflow(options.name)
    if workflow["boundVersion"] and not workflow["isBoundAsDrafted"]:
        bound, newest = workflow["boundVersion"], workflow["version"]
        output.tell(f"This runs version {bound}. Version {newest} is not bound.")
    key = options.idempotency_key or str(uuid.uuid4())
    action = "rehearse" if options.rehearse else "invoke"
    route = f"{gateway.scope}/members/{workflow['memberId']}/{action}/chat"
    try:
        started = gateway.ask("POST", route, {"prompt": prompt}, key)
    except (NoAnswer, KeyboardInterrupt) as error:
        output.tell(f"{error} The run may have started. {_again(key)}".strip())
        return output.UNFINISHED
    if started["replayed"]:
        output.tell("This key has started a run already, so that one is followed.")
    try:
        return _report(_follow(gateway, started["runId"], options.timeout))
    except (Trouble, KeyboardInterrupt) as error:
        output.tell(f"{error} Run {started['runId']} was not stopped. {_again(key)}".strip())
        return output.UNFINISHED


def _again(key: str) -> str:
    return f"To follow it without starting another, repeat this with --idempotency-key {key}"


def _input(options: Namespace) -> str:
    file, key = options.input_file, options.idempotency_key or ""
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise Trouble("--idempotency-key must be printable ASCII.")
    try:
        if file is None:
            return str(options.input).encode().decode()
        content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
        return str(content.decode("utf-8-sig"))
    except UnicodeError as error:
        raise Trouble("The input is not UTF-8.") from error


def _follow(gateway: Gateway, run_id: str, timeout: float | None) -> dict[str, Any]:
    """Return the run once it has ended, and meanwhile tell each thing that it waits for."""
    start, pause, told = time.monotonic(), _FIRST_PAUSE, set()
    while True:
        detail = gateway.ask("GET", f"/api/workflow/observatory/runs/{run_id}")
        summary = detail["summary"]
        for line in (f"Run: {summary['url']}", *_waits(detail)):
            if line not in told:
                told.add(line)
                output.tell(line)
        if summary["success"] is not None:
            return detail
        left = _LONGEST_PAUSE if timeout is None else start + timeout - time.monotonic()
        if left <= 0:
            raise Trouble(f"After {timeout:g} s it is still {summary['status']}.")
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _waits(detail: dict[str, Any]) -> Iterator[str]:
    for step in detail["steps"]:
        if step["approvalUrl"]:
            yield f"Step {step['stepId']} waits for approval: {step['approvalUrl']}"
        elif step["status"] not in _NOT_WAITING:
            yield f"Step {step['stepId']} is {step['status']}: {detail['summary']['url']}"


def _report(detail: dict[str, Any]) -> int:
    summary = detail["summary"]
    for step in detail["steps"]:
        if step["withheldWrite"]:
            output.tell(f"Step {step['stepId']} was rehearsed, and not sent.")
        elif step["effect"] and not (summary["success"] and step["success"]):
            output.tell(f"The write of step {step['stepId']} is {step['effect']}.")
        if summary["success"] and step["success"] is False:
            output.tell(f"Step {step['stepId']} failed, and the run went on: {step['error']}")
    if not summary["success"]:
        why = ": ".join(filter(None, (summary["errorCode"], detail["finalError"])))
        output.tell(
            f"The run {'failed' if summary['status'] == 'failed' else 'was stopped'}. {why}"
        )
        return output.NOT_OK
    if (text := detail["finalOutput"]) is None:
        output.tell("Its output is no longer kept.")
    elif sys.stdout.isatty():
        print("\n".join(map(output.visible, text.split("\n"))))
    else:
        print(text)
    output.tell("The run completed.")
    return output.OK
