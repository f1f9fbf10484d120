"""Measure how often search finds the operations that a task needs, beside plain BM25."""

import argparse
from pathlib import Path

import httpx

from benchmarks import harness, recall
from tests.support.client import Api


def searches(api: Api, endpoints: list[dict]) -> dict[str, recall.Search]:
    published = recall.published_texts(endpoints)
    return {
        "Gateway": recall.gateway_search(api),
        "BM25": recall.plain_bm25(recall.summaries(published)),
        "BM25, with long descriptions": recall.plain_bm25(published),
    }


def row(name: str, search: recall.Search, cases: list[recall.Case]) -> dict[str, object]:
    answers = {case.query: search(case.query) for case in cases}
    figures = {
        "Top 5": recall.recall(cases, answers, 5),
        "Top 5, tuning half": recall.recall(cases[::2], answers, 5),
        "Top 5, other half": recall.recall(cases[1::2], answers, 5),
        "Top 10": recall.recall(cases, answers, 10),
    }
    return {"Search": name} | {column: f"{value:.3f}" for column, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument(
        "path",
        type=Path,
        help=f"a folder with {recall.RESTBENCH_DESCRIPTION} and {recall.RESTBENCH_QUERIES}, "
        "or an OpenAPI 3 description",
    )
    parser.add_argument("queries", type=Path, nargs="?", help="the description's labelled queries")
    options = parser.parse_args()
    if options.queries:
        files = options.path, options.queries
    elif options.path.is_dir():
        files = options.path / recall.RESTBENCH_DESCRIPTION, options.path / recall.RESTBENCH_QUERIES
    else:
        parser.error("give a folder, or a description and its queries")
    description, cases = recall.read_description(files[0]), recall.read_cases(files[1])

    with harness.gateway("sqlite") as (stack, sandbox):
        owner = sandbox.user()
        key = sandbox.key(owner, services=[sandbox.service(owner, "echo", openapi=description)])
        catalog = httpx.get(
            f"{sandbox.url}/api/v1/mcp/config", headers={"X-API-Key": key}, trust_env=False
        )
        endpoints = catalog.raise_for_status().json()["services"][0]["endpoints"]
        with Api(key, stack.url) as api:
            rows = [row(*each, cases) for each in searches(api, endpoints).items()]

    published = set(map(recall.route, recall.published_texts(endpoints)))
    unknown = sorted({name for case in cases for name in case.needed} - published)
    print(harness.markdown_table(rows))
    print(f"\n{len(cases)} queries, {len(endpoints)} operations.")
    if unknown:
        print(f"Labelled but not in the description, and counted as missed: {', '.join(unknown)}.")


if __name__ == "__main__":
    main()
