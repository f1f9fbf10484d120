import io

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from connected_services import vault
from connected_services.models import AuditKey, VaultEntry


def test_after_a_new_key_the_new_key_file_verifies_old_and_new(trail, export):
    old_key = trail.command("public-key").encode()

    trail.command("rotate-key")

    assert trail.problems() == trail.problems(export) == []
    assert "audit_key_rotated" in trail.export()[-1]
    assert "the key file holds only" in trail.problems(key=old_key)[0]


def test_the_key_outlives_the_vaults_key_and_the_secret_key(trail, export, settings):
    key, new = trail.command("public-key"), Fernet.generate_key().decode()
    VaultEntry.objects.all().delete()

    settings.VAULT_KEYS = [new, *settings.VAULT_KEYS]
    call_command("rotate_vault", stdout=io.StringIO())
    settings.VAULT_KEYS, settings.SECRET_KEY = [new], "another" * 8

    trail.seal(20)
    assert trail.problems(key=key.encode()) == []


def test_a_lost_key_is_never_replaced_silently(trail, export, settings):
    old_key = trail.command("public-key")
    settings.VAULT_KEYS = [Fernet.generate_key().decode()]

    with pytest.raises(ImproperlyConfigured, match="No key in VAULT_KEYS opens"):
        trail.seal(20)

    trail.command("rotate-key")
    assert trail.problems(key=(trail.command("public-key") + old_key).encode()) == []


def test_a_vault_entry_that_a_user_chose_cannot_be_made_the_key(trail):
    vault.put("chosen", b"k" * 32, None)
    AuditKey.objects.create(number=1, ciphertext=VaultEntry.objects.get(name="chosen").ciphertext)

    with pytest.raises(ImproperlyConfigured):
        trail.command("public-key")
