import argparse
import io
import logging
import os
import re
import socket
import sys
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from nyxid_sandbox import demo
from nyxid_sandbox.app import create_app
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.rate_limit import ServerRateLimit
from nyxid_sandbox.report import describe
from nyxid_sandbox.saving.world_file import WorldFile
from nyxid_sandbox.services_file import DeclaredService, load_services
from nyxid_sandbox.state import State
from nyxid_sandbox.world import World

HOST = "127.0.0.1"
BACKLOG = 1024
SHUTDOWN_SECONDS = 0.1
# aiohttp's default of 8 KiB is less than a long query, or a token that lists many services.
MAX_LINE_BYTES = 64 * 1024


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.check and options.services is None:
        parser.error("--check needs --services")
    if not options.check and options.port is None:
        parser.error("--port is required")
    try:
        declared = load_services(options.services, demo.SLUGS) if options.services else []
        if options.check:
            _report(declared)
        else:
            _serve(options, declared)
    except SetupError as error:
        sys.exit("nyxid_sandbox: " + " ".join(str(error).splitlines()))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m nyxid_sandbox", description="A local server that speaks NyxID's wire."
    )
    parser.add_argument("--port", type=int, help=f"port on {HOST}; 0 picks a free one")
    parser.add_argument(
        "--state-dir",
        type=Path,
        metavar="DIR",
        help="where to keep accounts, keys and records, so that they survive a restart",
    )
    parser.add_argument(
        "--forget",
        action="store_true",
        help="keep only the seed and the signing key there, which makes writes faster",
    )
    parser.add_argument(
        "--services", type=Path, metavar="FILE", help="YAML file of HTTP APIs for the demo owner"
    )
    parser.add_argument(
        "--redirect-uri",
        action="append",
        default=[],
        metavar="URL",
        help="where sign-in may return to; can be repeated",
    )
    parser.add_argument(
        "--rate-limit",
        type=_rate_limit,
        metavar="RATE/BURST",
        help="one limit for all callers, as NyxID has; its default is 10/30",
    )
    parser.add_argument(
        "--check", action="store_true", help="print what the services file declares, and exit"
    )
    return parser


def _rate_limit(text: str) -> ServerRateLimit:
    if not (numbers := re.fullmatch(r"([1-9][0-9]{0,8})/([1-9][0-9]{0,8})", text)):
        raise argparse.ArgumentTypeError("give requests a second and the burst, such as 10/30")
    return ServerRateLimit(int(numbers[1]), int(numbers[2]))


def _report(declared: list[DeclaredService]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for service in declared:
        print(*describe(service), sep="\n")


def _serve(options: argparse.Namespace, declared: list[DeclaredService]) -> None:
    listener = _listen(options.port)
    state = State.kept_in(options.state_dir) if options.state_dir else State.temporary()
    world = World(f"http://{HOST}:{listener.getsockname()[1]}", state)
    world.rate_limit = options.rate_limit
    demo.populate(world, declared, options.redirect_uri)
    app = create_app(world)
    if options.state_dir and not options.forget:
        world_file = WorldFile(options.state_dir, world)
        world_file.load()
        app.middlewares.append(world_file.save_changes)
    demo.register_keys(world)

    logging.basicConfig(format="nyxid_sandbox: %(message)s")
    logging.getLogger("aiohttp.server").addFilter(_is_server_error)
    web.run_app(
        app,
        sock=listener,
        backlog=BACKLOG,
        access_log=None,
        shutdown_timeout=SHUTDOWN_SECONDS,
        max_line_size=MAX_LINE_BYTES,
        max_field_size=MAX_LINE_BYTES,
        print=lambda _: print(f"NyxID sandbox listening on {world.url}", flush=True),
    )


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise SetupError(f"the port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise SetupError(f"cannot listen on {HOST}:{port}: {reason}") from error


def _is_server_error(record: logging.LogRecord) -> bool:
    """Filter out log records of clients' errors."""
    # aiohttp logs a malformed request whole, including any credential.
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | ConnectionError)
