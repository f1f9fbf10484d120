"""What `cache` steps have stored. An entry belongs to one caller and one binding."""

import json
from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from connected_services import vault
from workflows.language.actions import Cached
from workflows.models import Run, StepRun
from workflows.models.runs import RunMode


def load(run: Run, row: StepRun, action: Cached) -> str | None:
    stored = vault.get(_name(run, row, action.key))
    return None if stored is None else stored.decode()


def store(run: Run, row: StepRun, action: Cached, output: str) -> None:
    expires_at = timezone.now() + timedelta(seconds=action.seconds)
    vault.put(_name(run, row, action.key), output.encode(), expires_at)


def _name(run: Run, row: StepRun, key: str) -> str:
    # A rehearsal has entries of its own, so that no real run is given a stand-in.
    holder = run.pk if run.mode == RunMode.REHEARSAL else run.binding_id
    owned = json.dumps([run.invoker, run.caller, str(holder), row.workflow_name, key])
    # Keyed, because a name is stored in plain and the key may be a run's data.
    return f"cache:{salted_hmac('aevatar.cache.v1', owned, algorithm='sha256').hexdigest()}"
