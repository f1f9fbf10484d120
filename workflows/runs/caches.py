"""Stores the outputs of `cache` steps. An entry belongs to one caller and one binding."""

import json
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from connected_services import vault
from workflows.language.actions import Cached
from workflows.models import Run, StepRun, values
from workflows.models.runs import RunMode, Source
from workflows.runs.files import visibility
from workflows.runs.files.records import ARTIFACT


def load(run: Run, row: StepRun, action: Cached) -> str | None:
    stored = vault.get(_name(run, row, action.key))
    return None if stored is None else values.decode(stored)


def store(run: Run, row: StepRun, action: Cached, output: str) -> None:
    # A downloaded file is its run's alone, so its ref would be of no use to another.
    if ARTIFACT in output and run.files.filter(source=Source.DOWNLOAD).exists():
        return
    expires_at = timezone.now() + timedelta(seconds=action.seconds)
    # After the commit, so that no transaction locks an entry that another run is waiting for.
    name = _name(run, row, action.key)
    transaction.on_commit(partial(vault.put, name, values.encode(output), expires_at))


def _name(run: Run, row: StepRun, key: str) -> str:
    # A rehearsal has entries of its own, so that no real run is given a stand-in.
    holder = run.pk if run.mode == RunMode.REHEARSAL else run.binding_id
    # The child may read these without their being in its input.
    files = [file.content.sha256 for file in visibility.current_files(run, row)]
    owned = json.dumps([run.invoker, run.caller, str(holder), row.workflow_name, key, files])
    # Keyed, because a name is stored in plain and the key may be a run's data.
    return f"cache:{salted_hmac('aevatar.cache.v1', owned, algorithm='sha256').hexdigest()}"
