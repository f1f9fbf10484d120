"""`aevatar doctor` on the notification channels."""

import pytest

from aevatar_site.doctor import notifications
from aevatar_site.doctor.report import Level
from tests.support.stack import free_port


@pytest.fixture(autouse=True)
def _a_public_site(settings):
    settings.PUBLIC_URL = "https://gateway.example.test"
    settings.DEFAULT_FROM_EMAIL = "Gateway <gateway@example.test>"


def test_sound_channels_pass_and_get_no_message(webhook, smtp, settings):
    settings.APPRISE_URLS = (f"json://{webhook.address}/private",)

    findings = list(notifications.check())

    assert [each.level for each in findings] == [Level.OK] * 3
    assert "private" not in str(findings)
    assert (webhook.received, smtp.received) == ([], [])


def test_no_channel_is_only_noted():
    assert [each.level for each in notifications.check()] == [Level.NOTE]


@pytest.mark.parametrize(
    ("name", "value", "level", "words"),
    [
        ("EMAIL_HOST_PASSWORD", "private-but-wrong", Level.FIX, "refuses the user and password"),
        ("EMAIL_PORT", free_port, Level.FIX, "does not answer"),
        ("EMAIL_USE_TLS", True, Level.FIX, "Encryption or sign-in"),
        ("EMAIL_HOST", "mail.example.test", Level.WARN, "so it was not tried"),
        ("DEFAULT_FROM_EMAIL", "gateway", Level.FIX, "not an email address"),
        ("DEFAULT_FROM_EMAIL", "aevatar@localhost", Level.WARN, "sent from localhost"),
        ("APPROVAL_WEBHOOK_URL", "http://example.test/private", Level.WARN, "plain http"),
        ("APPROVAL_WEBHOOK_URL", "", Level.WARN, "no webhook"),
        ("APPROVAL_WEBHOOK_SECRET", "private", Level.WARN, "short enough"),
        ("APPRISE_URLS", ("tgram://private",), Level.FIX, "Entry 1 of"),
        ("PUBLIC_URL", "http://127.0.0.1:8000", Level.WARN, "only on this machine"),
    ],
)
def test_each_mistake_is_named(webhook, smtp, settings, name, value, level, words):
    setattr(settings, name, value() if callable(value) else value)

    [finding] = (each for each in notifications.check() if each.level != Level.OK)

    assert (finding.level, words in finding.text) == (level, True)
    assert "private" not in str(finding)


@pytest.mark.parametrize(
    ("urls", "words"),
    [
        ("json://127.0.0.1/a private", "Entry 2 of AEVATAR_APPRISE_URLS must start with"),
        ("json://127.0.0.1/?a=1,2 slak://private", "Entry 2 of AEVATAR_APPRISE_URLS is not a URL"),
    ],
)
def test_the_command_names_a_bad_url_by_its_place(aevatar, urls, words):
    result = aevatar("doctor", AEVATAR_APPRISE_URLS=urls)

    assert (result.returncode, words in " ".join(result.stdout.split())) == (1, True)
    assert "private" not in result.stdout + result.stderr
