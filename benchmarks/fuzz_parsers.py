"""Long, repetitive input for each of the language's parsers, under a memory cap.

python -m benchmarks.fuzz_parsers [--seconds 20] [--seed 1]

Exits non-zero on an error that is not the language's own, or on a stall.
"""

import argparse
import time
from random import Random

from benchmarks import harness
from tests.hostile.pumping import PARSERS
from tests.support.caps import memory_capped, time_capped


def fuzz(name: str, options: argparse.Namespace) -> dict[str, object]:
    parser, timings = PARSERS[name], {}
    recipes, until = parser.recipes(), time.monotonic() + options.seconds
    Random(options.seed).shuffle(recipes)
    for recipe in recipes:
        if time.monotonic() > until:
            break
        began = time.process_time()
        try:
            with memory_capped(), time_capped():
                parser.read(parser.text(recipe))
        except BaseException as error:
            error.add_note(f"The {name} was made from {recipe}.")
            raise
        timings[recipe] = time.process_time() - began
    slowest = max(timings, key=timings.__getitem__)
    return {
        "Parser": name,
        "Characters": parser.chars,
        "Inputs": f"{len(timings)} of {len(recipes)}",
        "Slowest, processor s": f"{timings[slowest]:.2f}",
        "Made from": f"`{slowest}`",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parser", choices=PARSERS, action="append")
    parser.add_argument("--seconds", type=float, default=20, help="for each parser")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rows = [fuzz(name, options) for name in options.parser or PARSERS]
    print(harness.markdown_table(rows), harness.machine(), sep="\n\n")


if __name__ == "__main__":
    main()
