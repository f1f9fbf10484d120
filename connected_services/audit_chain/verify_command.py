"""`aevatar audit verify`. An auditor has two files and no gateway, so this loads no settings."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path

from connected_services import limits
from connected_services.audit_chain import files
from connected_services.audit_chain.verification import Report, verify

SUMMARY = "Check an export. It needs only the two files."
INTACT, TAMPERED, UNREADABLE = 0, 1, 2


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="what `audit export` printed")
    add("--key", type=Path, required=True, metavar="KEYFILE", help="what `public-key` printed")
    add("--head", type=_hash, metavar="HASH", help="an earlier head that the chain must hold")


def main(arguments: Sequence[str]) -> int:
    parser = ArgumentParser(prog="aevatar audit verify", description=SUMMARY)
    add_arguments(parser)
    options = parser.parse_args(arguments)
    return run(options.file, options.key, options.head)


def run(export: Path, key_file: Path, head: str | None) -> int:
    try:
        report = verify(files.read_export(export), files.read_keys(key_file), head or "")
    except files.Unreadable as error:
        print(f"aevatar: {error}", file=sys.stderr)
        return UNREADABLE
    print(describe(report))
    return TAMPERED if report.problems else INTACT


def describe(report: Report) -> str:
    if problems := report.problems:
        more = len(problems) - limits.PROBLEMS_SHOWN
        rest = [f"And {more} more."] if more > 0 else []
        return "\n".join(["NOT VERIFIED", *problems[: limits.PROBLEMS_SHOWN], *rest])
    header = report.header
    seals = f"{header['first_seal']} to {header['last_seal']}" if header["head"] else "none"
    return (
        "Verified\n"
        f"Rows:     {report.rows}\n"
        f"Period:   from {header['since'] or 'the start'} until {header['until'] or 'the export'}\n"
        f"Exported: {header['exported_at']}, with key {header['key']}\n"
        f"Seals:    {seals}\n"
        f"Head:     {header['head'] or 'none'}"
    )


def _hash(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise ArgumentTypeError("give the 64 hexadecimal digits that `verify` printed as Head")
    return text
