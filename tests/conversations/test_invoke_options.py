"""What a chat does with `from_call` and `calls`."""

import pytest

from tests.support.chat import Chat, asked, calls, in_order, read, says, tool, write


def test_a_kept_answer_serves_only_its_own_gated_conversation(chat, owner, tracker):
    first, second = (Chat(chat.api, planGate=True) for _ in range(2))
    in_order(owner, calls(read(tracker, outline=True)), says("Read."))
    events = first.say("Look")
    events.end()
    again = tool("nyxid_invoke_operation", from_call=events.results[0]["call_id"], select="type(@)")

    results = []
    for each in (first, second):
        in_order(owner, calls(again), says("Done."))
        events = each.say("Look again")
        events.end()
        results += events.results

    assert (results[0]["status"], results[0]["replayed"]) == ("succeeded", True)
    assert (results[1]["code"], len(tracker.requests())) == ("CALL_NOT_FOUND", 1)


@pytest.mark.parametrize("is_gated", [False, True])
def test_several_calls_in_one_are_not_offered(chat, owner, tracker, is_gated):
    several = tool("nyxid_invoke_operation", calls=[write(tracker)["arguments"]])
    in_order(owner, calls(several, tool("nyxid_get_call", call_ids=["a"])), says("No."))

    events = Chat(chat.api, planGate=is_gated).say("File them")

    assert (events.end(), tracker.proxy_requests()) == (("succeeded", "No."), [])
    assert ["not offered in a chat" in each["message"] for each in events.results] == [True] * 2
    for shown in asked(owner)[0]["tools"]:
        assert not shown["function"]["parameters"]["properties"].keys() & {"calls", "call_ids"}
