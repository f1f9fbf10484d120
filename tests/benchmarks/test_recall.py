import os
from pathlib import Path

import pytest

from benchmarks import recall, wide


def test_search_finds_most_of_what_restbench_needs_in_its_top_five(api, sandbox, owner):
    if not (folder := os.environ.get("SEARCH_DIR")):
        pytest.skip("SEARCH_DIR does not name a folder with RestBench's TMDB files")
    description = recall.read_description(Path(folder, recall.RESTBENCH_DESCRIPTION))
    cases = recall.read_cases(Path(folder, recall.RESTBENCH_QUERIES))
    service = sandbox.service(owner, "echo", openapi=description)
    search = recall.gateway_search(api(sandbox.key(owner, services=[service])))

    answers = {case.query: search(case.query) for case in cases}

    assert recall.recall(cases[::2], answers, 5) >= 0.7
    assert recall.recall(cases[1::2], answers, 5) >= 0.7


def test_recall_is_the_mean_share_found_in_time():
    cases = [recall.Case("one", frozenset("a")), recall.Case("two", frozenset("ab"))]
    answers = {"one": ["x", "a"], "two": ["b", "x", "a"]}

    assert [recall.recall(cases, answers, top) for top in (1, 2, 3)] == [0.25, 0.75, 1]


def test_the_peer_prefers_a_rare_word():
    search = recall.plain_bm25({"GET /a": "get crates", "GET /b": "get it", "GET /c": "ships too"})

    assert search("get ships")[0] == "GET /c"


def test_labels_are_read_as_people_save_them(tmp_path):
    saved = tmp_path / "queries.json"
    text = wide.QUERIES.read_text().replace('"GET ', '" GET  ').replace("{repo}", "{name}")
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert recall.read_cases(saved) == recall.read_cases(wide.QUERIES)


@pytest.mark.parametrize("text", ["", "[]", '{"query": "a"}', '[{"query": "a"}]'])
def test_a_bad_file_of_labels_is_named(tmp_path, text):
    (saved := tmp_path / "queries.json").write_text(text)

    with pytest.raises(SystemExit, match=r"queries\.json: "):
        recall.read_cases(saved)
