"""A measured figure beside its target, and the exit status that follows."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.harness import markdown_table


@dataclass(frozen=True)
class Target:
    measure: str
    value: float
    bound: str
    is_met: bool


def at_least(measure: str, value: float, least: float) -> Target:
    return Target(measure, value, f"at least {least:g}", value >= least)


def at_most(measure: str, value: float, most: float) -> Target:
    return Target(measure, value, f"at most {most:g}", value <= most)


def report(targets: Sequence[Target]) -> int:
    """Print the targets, and return 1 if any was missed."""
    rows: list[dict[str, object]] = [
        {
            "Measure": each.measure,
            "Target": each.bound,
            "Measured": f"{each.value:.3g}" + ("" if each.is_met else ", missed"),
        }
        for each in targets
    ]
    print(f"\n{markdown_table(rows)}")
    return int(not all(each.is_met for each in targets))
