"""Measurements of a real `aevatar serve`. docs/benchmarks.md has the method and the figures."""
