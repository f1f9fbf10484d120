"""Queue a notice for each owner of a profile whose `only_reads` no longer applies."""

import re
from typing import Any

from django.conf import settings
from django.db import migrations
from django.utils import timezone


def _is_too_broad(profile: Any) -> bool:
    slug = re.sub(r"\[[^]]*\]", "", profile.catalog_slug)
    has_service = profile.user_service_id or re.search(r"\w", slug)
    has_path = profile.path == "/" or re.search(r"\w", re.sub(r"\{[^{}/]*\}", "", profile.path))
    return not (has_service and has_path)


def tell_owners(apps: Any, schema_editor: Any) -> None:
    if not (settings.APPROVAL_WEBHOOK_URL or settings.APPROVAL_EMAILS):
        return
    profiles = apps.get_model("connected_services", "OperationProfile").objects
    owners = {each.owner for each in profiles.filter(only_reads=True) if _is_too_broad(each)}
    # The site's profiles have no owner.
    people = (owners | settings.OPERATORS) - {""} if "" in owners else owners
    for person in sorted(people):
        apps.get_model("workflows", "Notice").objects.create(
            person=person,
            type="profile.ignored",
            title="A profile's “Only reads” is ignored until it names a service and a path",
            path="/admin/connected_services/operationprofile/",
            due_at=timezone.now(),
        )


class Migration(migrations.Migration):
    dependencies = [
        ("connected_services", "0015_identifiers_and_caller_files"),
        ("workflows", "0008_idempotency_keys"),
    ]

    operations = [migrations.RunPython(tell_owners, migrations.RunPython.noop)]
