"""The peer's side of `benchmarks.steps`: prints the seconds that a warm workflow took."""

import sys
import time

from dbos import DBOS


@DBOS.step()
def add_one(text: str) -> str:
    return str(int(text) + 1)


@DBOS.workflow()
def count_to(steps: int) -> str:
    text = "0"
    for _ in range(steps):
        text = add_one(text)
    return text


def main(url: str, steps: int) -> None:
    DBOS(config={"name": "steps", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    count_to(steps)
    began = time.perf_counter()
    result = count_to(steps)
    seconds = time.perf_counter() - began
    DBOS.destroy()
    if result != str(steps):
        raise SystemExit(f"It counted to {result}")
    print(seconds)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
