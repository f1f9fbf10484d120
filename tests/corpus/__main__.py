import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.corpus.cases import Case, names_in
from tests.corpus.replay import FAILED, MODEL, PASSED, REFUSED, replay
from tests.support.sandbox import Sandbox
from tests.support.stack import Stack

# The acceptance client binds and approves with a first-party token.
SETTINGS = {"AEVATAR_LLM_MODEL": MODEL, "AEVATAR_TRUSTED_CLIENTS": "first-party"}


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.corpus",
        description="Replay acceptance cases on a throw-away gateway. Exits 0 if all pass.",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it holds cases/*.json")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="such as 03; default: all")
    options = parser.parse_args()
    known = names_in(options.folder)
    if not known:
        parser.error(f"{options.folder} has no cases/*.json")
    if unknown := [name for name in options.cases if name not in known]:
        parser.error(f"no case {', '.join(unknown)}; the folder has {', '.join(known)}")

    outcomes = Counter()
    with (
        TemporaryDirectory() as scratch,
        Sandbox.start(Path(scratch, "sandbox")) as sandbox,
        Stack(Path(scratch, "gateway"), sandbox.url, env=SETTINGS) as stack,
    ):
        for name in options.cases or known:
            verdict = replay(Case.read(options.folder, name), sandbox, stack.url)
            outcomes[verdict.outcome] += 1
            print(f"{name} {verdict.outcome}", *verdict.reasons, sep="\n    ", flush=True)
    print(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in (PASSED, FAILED, REFUSED)))
    return outcomes.total() != outcomes[PASSED]


if __name__ == "__main__":
    sys.exit(main())
