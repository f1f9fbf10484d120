"""The command line of `aevatar workflows`."""

import io
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from workflows import jmespath_evaluator
from workflows.command import checking, output

SUMMARY = "Check workflow files, and pull, compare, push and run them on a gateway."


def main(arguments: Sequence[str]) -> int:
    parser = ArgumentParser(prog="aevatar workflows", description=SUMMARY, allow_abbrev=False)
    add_arguments(parser)
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # Only its start is repeated, in case a token was given.
        parser.error(f"unrecognized argument: {unknown[0].partition('=')[0][:20]}")
    return run(options)


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        added = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in ("check", "diff", "push"):
            added.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or a folder")
        if name != "check":
            _add_gateway(added)
        return added

    add = action("check", "Find the problems in files. It needs no gateway.").add_argument
    add("--strict", action="store_true", help="fail on a warning too")
    add("--bound", action="append", default=[], metavar="NAME", help="a workflow with no file")

    add = action("pull", "Write workflows into files.").add_argument
    add("names", nargs="*", metavar="NAME", help="by default, every workflow of the scope")
    add("--into", type=Path, default=Path(), metavar="FOLDER", help="by default, this one")
    add("--force", action="store_true", help="overwrite edits that were not pushed")

    action("diff", "Show what a push would change.")

    add = action(
        "push", "Save files over the workflows of their names, and ask for binding."
    ).add_argument
    add("--team", metavar="ID", help="the team of a new workflow")
    add("--force", action="store_true", help="overwrite edits that a file has not seen")

    running = action("run", "Run a bound workflow, and print its output.")
    add = running.add_mutually_exclusive_group().add_argument
    add("--input", default="", metavar="TEXT", help="the first step's input")
    add("--input-file", type=Path, metavar="FILE", help="the same from a file, or - for stdin")
    add = running.add_argument
    add("name", metavar="NAME", help="the name in its YAML")
    add("--rehearse", action="store_true", help="make the reads, and send no write")
    add("--timeout", type=_seconds, metavar="SECONDS", help="stop following it, and let it go on")
    add("--idempotency-key", metavar="KEY", help="a repeat follows the first run, and starts none")


def run(options: Namespace) -> int:
    # No app is loaded here to do it.
    jmespath_evaluator.install()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if options.action == "check":
            return checking.check(options.files, options.bound, options.strict)
        return _with_a_gateway(options)
    except (output.Trouble, OSError) as error:
        output.tell(f"aevatar: {error}")
        return output.TROUBLE


def _add_gateway(parser: ArgumentParser) -> None:
    add, environment = parser.add_argument_group("the gateway").add_argument, os.environ
    url = environment.get("AEVATAR_URL") or "http://127.0.0.1:8000"
    add("--url", default=url, help="by default AEVATAR_URL, or else http://127.0.0.1:8000")
    add("--token-file", type=Path, metavar="FILE", help="an agent's token; by default AEVATAR_KEY")
    scope = environment.get("AEVATAR_SCOPE")
    add("--scope", default=scope, help="id or name; by default AEVATAR_SCOPE, or the personal one")
    add("--allow-http", action="store_true", help="send the token unencrypted to another host")


def _with_a_gateway(options: Namespace) -> int:
    # Imported here, so that `check` does not wait for an HTTP client.
    from workflows.command import gateway, pulling, pushing, running

    with closing(gateway.Gateway(options)) as connected:
        match options.action:
            case "pull":
                return pulling.pull(connected, options.names, options.into, options.force)
            case "diff":
                return pushing.diff(connected, options.files)
            case "push":
                return pushing.push(connected, options.files, options.team, options.force)
        return running.run(connected, options)


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError("give a number of seconds")
    return float(text)
