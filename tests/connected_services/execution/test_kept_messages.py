"""A service's error message is kept as the request is: encrypted, and not for ever."""

import pytest
from cryptography.fernet import Fernet
from django.db import connection
from django.utils import timezone

from connected_services.models import VaultEntry
from tests.support.chat import MODEL, Chat, calls, in_order, says, write
from tests.support.client import outcome
from tests.support.studio import Studio, workflow
from tests.support.studio import write as write_step

SAID = "No account DE89370400440532013000"


def refuse(service, status=422):
    service.fault(times=None, respond={"status": status, "json": {"message": SAID}})


def entry(document, part):
    return VaultEntry.objects.filter(name=f"call:{document['call_id']}:{part}")


def test_no_column_or_log_holds_it(sandbox, agent, person, owner, tracker, settings, caplog):
    settings.LLM_MODEL = MODEL
    refuse(tracker)
    in_order(owner, calls(write(tracker)), says("Sorry."))

    (events := Chat(agent).say()).end()
    sandbox.fault(owner, "/llm/gateway/v1/chat/completions", status=400, json={"message": SAID})
    (failed := Chat(agent)).say().end()
    run = Studio(person).bind(workflow(write_step("file", tracker)), unattended=True).run()
    shown = [agent.call(agent.write(tracker).json()), agent.call(agent.read(tracker).json())]

    assert {each["error_message"] for each in (*shown, *events.results)} == {SAID}
    assert SAID in run["finalError"]
    assert SAID in failed.turn()["problem"]["message"]
    assert SAID not in caplog.text
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            assert SAID not in str(cursor.execute(f'SELECT * FROM "{table}"').fetchall()), table


@pytest.mark.parametrize("loss", ["expiry", "key"])
def test_the_receipt_outlasts_it(agent, tracker, settings, loss):
    refuse(tracker)
    receipt = agent.write(tracker).json()
    apart = (
        entry(receipt, "message").get().expires_at - entry(receipt, "admission").get().expires_at
    )
    assert abs(apart.total_seconds()) < 1

    if loss == "expiry":
        entry(receipt, "message").update(expires_at=timezone.now())
    else:
        settings.VAULT_KEYS = [Fernet.generate_key().decode()]

    assert agent.call(receipt) == receipt | {
        "error_message": "The service answered 422. Its message is no longer available.",
        "error_message_untrusted": False,
    }


def test_it_stays_while_the_write_is_uncertain(agent, person, tracker):
    refuse(tracker, 500)
    receipt = agent.write(tracker).json()
    assert entry(receipt, "message").get().expires_at is None

    assert outcome(person.act(receipt, "resolve", effect="applied")) == ("success", "applied")

    assert not entry(receipt, "message").exists()
