import json

import pytest

from tests.workflows.language.helpers import error_of, output_of, started

ROWS = json.dumps(
    [
        {"city": "Oslo", "kg": "10", "box": {"w": 1, "h": 2}, "at": "2026-01-01T12:00:00+09:00"},
        {"city": "Bern", "kg": 9.5, "at": "2026-01-01T05:00:00Z"},
        {"city": "Oslo", "kg": 1},
    ]
)


def transformed(op, input, **parameters):
    return output_of(started("transform", input, op=op, **parameters))


@pytest.mark.parametrize(
    ("op", "input", "parameters", "output"),
    [
        ("", " a ", {}, " a "),
        ("trim", " a\n", {}, "a"),
        ("UpperCase", "é", {}, "É"),
        ("lowercase", "É", {}, "é"),
        ("count", "a\n---\nb\n\n", {}, "3"),
        ("count_words", "a  b\nc", {}, "3"),
        ("take", "1\n2\n3\n4\n5\n6", {}, "1\n2\n3\n4\n5"),
        ("take", "1\n2", {"n": "0"}, ""),
        ("take_last", "1\n2", {"n": "0"}, ""),
        ("sum", "100, 250,7,1", {}, "358"),
        ("take_last", "1\n2\n3", {"n": "2"}, "2\n3"),
        ("reverse_lines", "1\n2", {}, "2\n1"),
        ("distinct", "b\na\nb", {}, "b\na"),
        ("split", "a\nb", {}, "a\n---\nb"),
        ("split", "a, b", {"separator": ","}, "a\n---\nb"),
        ("join", "a\n---\nb", {}, "a\nb"),
        ("join", "a\n---\n\n---\nb", {"separator": ","}, "a,,b"),
        ("join", '["a", "", 1.50]', {"separator": ","}, "a,,1.50"),
        ("join", "a\n---\nb", {"separator": ", "}, "a, b"),
        ("json_extract", '{"a":[{"b":"是"}]}', {"path": "a.0.b"}, '"是"'),
        (
            "json_extract",
            '{"a":[1.50,1E3,{}]}',
            {},
            '{\n  "a": [\n    1.50,\n    1E3,\n    {}\n  ]\n}',
        ),
        ("json_extract", '{"a":[]}', {"path": "a"}, "[]"),
        ("json_extract", '"\\ud800"', {}, '"\ufffd"'),
        ("json_parse", '{"a":"{\\"b\\":1.0}"}', {"path": "a"}, '{\n  "b": 1.0\n}'),
        ("sum", "0.10, 0.2; 1|2\n3", {}, "6.30"),
        ("sum", ROWS, {"value": "kg"}, "20.5"),
        ("subtract", "[10, 2, 3]", {}, "5"),
        ("multiply", "1.5 2.0", {}, "3.00"),
        ("divide", "1 3", {}, "0." + "3" * 28),
        ("divide", "1000 0.1", {}, "10000"),
        ("divide", "2 3", {"precision": "2"}, "0.67"),
        ("min", "10 9", {}, "9"),
        ("max", "10 9", {}, "10"),
        ("round", "-2.5", {"precision": "0"}, "-3"),
        ("round", "2.5", {"precision": "3"}, "2.5"),
    ],
)
def test_op(op, input, parameters, output):
    assert transformed(op, input, **parameters) == output


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"field": "kg", "sort_by": "kg"}, [{"kg": 1}, {"kg": 9.5}, {"kg": "10"}]),
        ({"field": "kg", "sort_by": "at", "order": "desc", "n": "1"}, [{"kg": 9.5}]),
        ({"field": "city, box.w", "n": "2"}, [{"city": "Oslo", "box": {"w": 1}}, {"city": "Bern"}]),
        ({"path": "0.box", "field": "h"}, {"h": 2}),
    ],
)
def test_json_extract_sorts_cuts_and_projects(parameters, expected):
    assert json.loads(transformed("json_extract", ROWS, **parameters)) == expected


@pytest.mark.parametrize(("order", "first"), [("asc", 1), ("desc", 5)])
def test_an_item_without_a_value_is_neither_least_nor_most(order, first):
    items = '[{"p": null}, {"p": 1}, {}, {"p": 5}]'

    assert json.loads(transformed("json_extract", items, sort_by="p", order=order))[0]["p"] == first


def test_json_extract_keeps_every_item_by_default():
    assert json.loads(transformed("json_extract", "[7,6,5,4,3,2,1]")) == [7, 6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("op", "input", "parameters", "cause"),
    [
        ("unheard_of", "a", {}, "op cannot be 'unheard_of'"),
        ("json_extract", "not json", {}, "not valid JSON"),
        ("json_extract", "{}", {"path": "items"}, "'items' was not found"),
        ("json_extract", '[{"a": 1}]', {"field": "a,b"}, "'b' was not found"),
        ("json_extract", '[{"a": 1}]', {"sort_by": "b"}, "'b' was not found"),
        ("json_extract", "[1]", {"order": "descending"}, "one of asc, desc"),
        ("json_extract", "[1]", {"n": "all"}, "n must be a whole number"),
        ("sum", "1,250.50", {}, "'1,250.50' is ambiguous"),
        ("max", "1,50; 2,25", {}, "'1,50' is ambiguous"),
        ("sum", "12,50\n3,20", {}, "'12,50' is ambiguous"),
        ("sum", "1.250,50", {}, "ambiguous"),
        ("sum", "1\u202f250.50", {}, "ambiguous"),
        ("sum", '["0,125"]', {}, "not a number"),
        ("round", "1 250.50", {"precision": "2"}, "one number"),
        ("json_extract", "[1, 3]", {"order": "desc"}, "needs sort_by"),
        ("json_extract", '{"items": []}', {"sort_by": "p"}, "needs a list"),
        ("json_extract", '[{"p": 9}, {"p": "n/a"}]', {"sort_by": "p"}, "numbers and text"),
    ],
)
def test_an_op_that_has_no_right_output_fails(op, input, parameters, cause):
    assert cause in error_of(started("transform", input, op=op, **parameters))


@pytest.mark.parametrize(
    ("aggregate", "values"), [("sum", [9.5, 11]), ("count", [1, 2]), ("avg", [9.5, 5.5])]
)
def test_group_by_sorts_by_key(aggregate, values):
    rows = json.loads(transformed("group_by", ROWS, key="city", value="kg", aggregate=aggregate))
    assert rows == [{"key": "Bern", "value": values[0]}, {"key": "Oslo", "value": values[1]}]


@pytest.mark.parametrize(
    "feed",
    [
        """<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><title>No</title><item>
        <title> Zoë </title><link>https://a.example/1</link><description>Hi</description>
        <pubDate>Fri, 02 Jan 2026 10:00:00 +0100</pubDate></item></channel></rss>""",
        """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Zoë</title>
        <link rel="self" href="no"/><link href="https://a.example/1"/><content><b>H</b>i</content>
        <updated>2026-01-02T09:00:00Z</updated></entry></feed>""",
    ],
    ids=["rss", "atom"],
)
def test_feed_items(feed):
    assert json.loads(transformed("rss_extract_items", feed, source_id="s")) == [
        {
            "source_id": "s",
            "source_url": "",
            "id": "https://a.example/1",
            "title": "Zoë",
            "link": "https://a.example/1",
            "published_at": "2026-01-02T09:00:00.0000000+00:00",
            "summary": "Hi",
        }
    ]


@pytest.mark.parametrize(
    ("op", "input", "parameters", "words"),
    [
        ("json_parse", "{}", {}, "needs a path"),
        ("json_parse", "{}", {"path": "a"}, "'a' was not found"),
        ("json_parse", '{"a":1}', {"path": "a"}, "is not a string"),
        ("json_parse", '{"a":"{"}', {"path": "a"}, "not valid JSON"),
        ("sum", "1 two", {}, "'two' is not a number"),
        ("sum", "[]", {}, "no numbers"),
        ("multiply", "1e20 1e20", {}, "outside the supported range"),
        ("divide", "1 0", {}, "divide by zero"),
        ("round", "1.5", {}, "needs a precision"),
        ("round", "1.5", {"precision": "-1"}, "between 0 and 28"),
        ("group_by", "[]", {"key": "a"}, "aggregate"),
        ("group_by", "[1]", {"key": "a", "aggregate": "count"}, "array of objects"),
        ("rss_extract_items", "<rss>", {}, "not valid XML"),
        ("rss_extract_items", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, "DOCTYPE"),
        ("join", "a\n---\n" * 9, {"separator": "x" * 2**20}, "larger than 4 MiB"),
    ],
)
def test_op_failure(op, input, parameters, words):
    assert words in error_of(started("transform", input, op=op, **parameters))
