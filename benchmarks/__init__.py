"""Measurements of a real `aevatar serve`. The figures are in docs/reference/benchmarks.md."""
