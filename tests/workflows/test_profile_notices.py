"""The upgrade that disables a broad `only_reads` notifies whoever can fix the profile."""

from importlib import import_module

import pytest
from django.apps import apps

from connected_services.models import OperationProfile

migration = import_module("workflows.migrations.0009_tell_of_broad_profiles")


@pytest.mark.usefixtures("worker")
def test_owners_and_operators_are_notified_once(sandbox, owner, settings, mail):
    operator, careful = sandbox.user("Operator"), sandbox.user("Careful")
    settings.OPERATORS = {operator.id}
    stored = [
        OperationProfile.objects.create(name="Reads", method="POST", only_reads=True, **fields)
        for fields in (
            {"owner": owner.id},
            {"owner": owner.id, "catalog_slug": "api-slack", "path": "/{any}/*"},
            {"owner": "", "catalog_slug": "*", "path": "/search"},
            {"owner": careful.id, "catalog_slug": "api-slack", "path": "/search"},
        )
    ]
    for user in (owner, operator, careful):
        mail(user)

    migration.tell_owners(apps, None)
    OperationProfile.objects.filter(pk__in=[each.pk for each in stored]).delete()

    assert [len(mail(user)) for user in (owner, operator, careful)] == [1, 1, 0]
    assert "“Only reads” is ignored" in mail(owner)[0]
