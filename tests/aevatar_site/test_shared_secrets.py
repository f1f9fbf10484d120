"""What a host does when its secrets are not those that its database was last used with."""

import pytest
from django.core.management import CommandError

from aevatar_site.models import SharedSecret
from aevatar_site.serving import shared_secrets
from connected_services.models import Restore


@pytest.fixture(autouse=True)
def first_host(db, settings):
    SharedSecret.objects.all().delete()
    Restore.objects.all().delete()
    settings.SECRET_KEY, settings.VAULT_KEYS = "first secret", ["old"]
    shared_secrets.check()
    yield
    Restore.objects.all().delete()
    SharedSecret.objects.all().delete()


@pytest.mark.parametrize(("name", "other"), [("SECRET_KEY", "second"), ("VAULT_KEYS", ["new"])])
def test_another_secret_is_refused_if_generated_and_warned_of_once_if_set(
    settings, monkeypatch, caplog, name, other
):
    setattr(settings, name, other)
    with pytest.raises(CommandError, match=f"^{name} is not set"):
        shared_secrets.check()

    monkeypatch.setenv(name, "given")
    shared_secrets.check()
    shared_secrets.check()

    assert [message.split()[:2] for message in caplog.messages] == [[name, "differs"]]
    assert Restore.objects.filter(cause="secret_key").count() == (name == "SECRET_KEY")


def test_a_rotation_of_vault_keys_passes_in_silence(settings, caplog):
    for keys in (["old", "new"], ["new", "old"], ["old", "new"], ["new", "old"], ["new"]):
        settings.VAULT_KEYS = keys
        shared_secrets.check()

    assert caplog.messages == []
