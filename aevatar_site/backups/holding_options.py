"""The choice that `restore` and `after_restore hold` both offer."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import timedelta
from typing import Any

from aevatar_site.backups import aftermath
from aevatar_site.limits import DEFAULT_ASK_HOURS

MAX_ASK_HOURS = 24 * 365


def add_to(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--ask-hours",
        type=_hours,
        default=DEFAULT_ASK_HOURS,
        metavar="N",
        help="for how long a person is asked about agents' writes (default: %(default)s)",
    )
    add(
        "--nothing-since",
        action="store_true",
        help="hold nothing: the gateway was stopped before the backup, and has not run since",
    )


def apply(options: dict[str, Any], backup: str = "") -> None:
    if options["nothing_since"]:
        aftermath.carry_on(backup)
    else:
        aftermath.hold(timedelta(hours=options["ask_hours"]), backup)


def _hours(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_ASK_HOURS:
        raise ArgumentTypeError(f"give a whole number from 0 to {MAX_ASK_HOURS}")
    return int(text)
