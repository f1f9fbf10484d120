"""Races between a worker's commits, each arranged exactly."""

import threading

from django.utils import timezone

from conversations.tools.toolbox import Toolbox
from conversations.turns import engine, rounds
from tests.support.chat import asked, calls, in_order, says, write
from tests.support.waiting import wait_until


def test_a_wake_up_just_before_a_turn_is_suspended_is_not_missed(
    chat, agent, owner, tracker, monkeypatch
):
    def suspend_late(lease, wait, wakes, suspend=engine._suspend):
        wait_until(lambda: lease.turn.steps.filter(call__status="success").exists())
        return suspend(lease, wait, wakes)

    tracker.fault("POST", delay_before=0.2)
    monkeypatch.setattr(engine, "_suspend", suspend_late)
    in_order(owner, calls(write(tracker)), says("Done."))
    chat.say()

    assert chat.until(status="succeeded")


def test_a_worker_that_stalled_past_its_lease_changes_nothing(
    chat, owner, tracker, monkeypatch, turn_falls_due
):
    stalled, taken_over, woke = threading.Event(), threading.Event(), threading.Event()

    def conclude_late(answer, conclude=rounds._Answer._conclude):
        if stalled.is_set():
            taken_over.set()
            woke.wait(60)
            return conclude(answer)
        stalled.set()
        taken_over.wait(60)
        try:
            return conclude(answer)
        finally:
            woke.set()

    monkeypatch.setattr(rounds._Answer, "_conclude", conclude_late)
    in_order(owner, calls(write(tracker, "Stale")), calls(write(tracker, "Fresh")), says("Done."))
    events = chat.say()
    stalled.wait(60)

    turn_falls_due(chat, leased_until=timezone.now())

    assert (events.end(), len(asked(owner))) == (("succeeded", "Done."), 3)
    assert [record["title"] for record in tracker.records()] == ["Fresh"]


def test_a_write_counts_before_its_worker_has_noted_it(chat, owner, tracker, monkeypatch):
    seen = threading.Event()

    def run_and_stall(*arguments, run=Toolbox.run):
        reply = run(*arguments)
        seen.wait(60)
        return reply

    monkeypatch.setattr(Toolbox, "run", run_and_stall)
    in_order(owner, calls(write(tracker)), says("Done."))
    events = chat.say()
    wait_until(tracker.records)

    effect = chat.turn()["steps"][0]["externalEffect"]

    seen.set()
    assert (effect in ("may_have_changed", "confirmed"), events.end()[0]) == (True, "succeeded")
