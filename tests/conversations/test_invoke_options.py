"""What a chat does with `from_call`."""

from tests.support.chat import Chat, calls, in_order, read, says, tool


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
