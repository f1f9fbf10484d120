"""The model's text: from its chunks, through the batches, to the client."""

import json
from datetime import timedelta
from itertools import groupby, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connected_services.llm.chunks import Assembly, Delta, ToolCall, event_data
from conversations import limits
from conversations.turns.background import Background
from conversations.turns.messages import Batcher
from tests.support.waiting import wait_until

DELTAS = st.builds(Delta, st.sampled_from(["text", "reasoning"]), st.text("aé中😀\n", min_size=1))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["content", "tool_calls", "index", "id", "function", "name"]), inner
        )
    ),
    max_leaves=8,
)


def merged(deltas):
    return [(kind, "".join(d.text for d in run)) for kind, run in groupby(deltas, lambda d: d.kind)]


def size(batch):
    return sum(len(delta.text.encode()) for delta in batch)


def cut(whole, places):
    edges = [0, *sorted(place % (len(whole) + 1) for place in places), len(whole)]
    return [whole[start:end] for start, end in pairwise(edges)]


def chunk(**delta):
    return {"choices": [{"delta": delta}]}


@pytest.mark.past_limit("PROGRESS_INTERVAL")
def test_the_first_text_goes_at_once_and_the_rest_a_second_after_it_began_to_wait():
    batcher = Batcher()

    sent = [list(batcher.add(Delta("text", t), now)) for t, now in [("a", 0), ("b", 5), ("c", 5.9)]]

    assert sent == [[[("text", "a")]], [], []]
    assert (list(batcher.due(5.99)), list(batcher.due(6))) == ([], [[("text", "bc")]])
    assert (list(batcher.due(60)), batcher.flush()) == ([], [])


@pytest.mark.past_limit("PROGRESS_BYTES")
def test_a_full_batch_does_not_wait_and_is_cut_between_characters():
    batcher = Batcher()
    list(batcher.add(Delta("text", "a"), 0))

    batches = list(batcher.add(Delta("text", "中" * 50_000), 0))

    assert [*map(size, batches), size(batcher.flush())] == [65_535, 65_535, 18_930]


@settings(max_examples=60)
@given(st.lists(st.tuples(DELTAS, st.floats(0, 0.7))), st.integers(4, 20))
def test_batches_lose_and_reorder_nothing(arrivals, most):
    batcher, batches, now = Batcher(), [], 0.0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "PROGRESS_BYTES", most)
        for delta, pause in arrivals:
            batches += batcher.add(delta, now := now + pause)
            assert batches
            assert batcher.deadline is None or now < batcher.deadline <= now + 1

    assert all(0 < size(batch) <= most for batch in batches)
    sent = [delta for batch in [*batches, batcher.flush()] for delta in batch]
    assert merged(sent) == merged(delta for delta, _ in arrivals)


@settings(max_examples=60)
@given(
    st.lists(st.text("a \u2028\x85😀", min_size=1), max_size=4),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.lists(st.integers(0, 200), max_size=6),
)
def test_events_are_read_alike_however_the_bytes_arrive(texts, newline, places):
    data = [json.dumps(text, ensure_ascii=False).encode() for text in texts]
    wire = b"".join(b": ping%bdata: %b%b%b" % (newline, each, newline, newline) for each in data)

    assert list(event_data(cut(wire, places))) == data


@settings(max_examples=60)
@given(JSON)
def test_no_chunk_breaks_the_assembly(odd):
    assembly = Assembly()

    deltas = [
        *assembly.add_chunk(odd),
        *assembly.add_chunk({"choices": [{"delta": odd}], "usage": odd}),
    ]
    deltas += assembly.add_chunk(chunk(tool_calls=[odd]))

    assert all(isinstance(text, str) for _, text in deltas)
    assert all(isinstance(c.id + c.name + c.arguments, str) for c in assembly.tool_calls)


def test_a_character_that_json_split_between_chunks_is_whole_again():
    assembly = Assembly()

    pieces = [
        d.text for text in ("a\ud83d", "\ude00b") for d in assembly.add_chunk(chunk(content=text))
    ]

    assert pieces == ["a", "😀b"]


@pytest.mark.parametrize("indexes", [(0, 0, 1), (0, 0, 0), (None, None, None)])
def test_tool_calls_are_put_together_however_a_server_numbers_them(indexes):
    fragments = [
        {"id": "a", "function": {"name": "first", "arguments": '{"x"'}},
        {"function": {"arguments": ":1}"}},
        {"id": "b", "function": {"name": "second", "arguments": {"y": 2}}},
    ]
    assembly = Assembly()

    for index, fragment in zip(indexes, fragments, strict=True):
        list(assembly.add_chunk(chunk(tool_calls=[fragment | {"index": index}])))

    assert assembly.tool_calls == [
        ToolCall("a", "first", '{"x":1}'),
        ToolCall("b", "second", '{"y":2}'),
    ]


@pytest.mark.past_limit("PROGRESS_QUEUE")
def test_the_reader_runs_only_a_little_ahead_and_gives_up_its_tail(db):
    made = []

    def endless():
        while True:
            made.append(len(made))
            yield made[-1]

    background = Background(endless())
    wait_until(lambda: len(made) > limits.PROGRESS_QUEUE)

    assert background.abandon()[: limits.PROGRESS_QUEUE] == list(range(limits.PROGRESS_QUEUE))
    assert len(made) <= limits.PROGRESS_QUEUE + 2


def test_a_client_gets_the_first_word_then_the_rest_in_order(chat, owner, monkeypatch):
    monkeypatch.setattr(limits, "PROGRESS_INTERVAL", timedelta(minutes=5))
    owner.script_model({"pieces": ["One", " two", " three", {"reasoning": "Hmm"}, " four"]})

    (events := chat.say()).end()

    assert events.deltas == ["One", " two three", " four"]
    assert [event.get("custom", {}).get("name") or event["type"] for event in events.seen][3:6] == [
        "TEXT_MESSAGE_CONTENT",
        "aevatar.llm.reasoning",
        "TEXT_MESSAGE_CONTENT",
    ]


def test_buffered_text_is_sent_while_the_model_is_silent(chat, owner, monkeypatch):
    monkeypatch.setattr(limits, "PROGRESS_INTERVAL", timedelta(milliseconds=50))
    owner.script_model({"pieces": ["One", " two", 30]})
    events = chat.say()

    while "".join(events.deltas) != "One two":
        events.until("TEXT_MESSAGE_CONTENT")

    assert chat.turn()["status"] == "active"
    chat.control("task.stop")
