"""Checks of the notification channels. No message is sent, and no address is printed."""

import smtplib
import ssl
from collections.abc import Iterator
from email.utils import parseaddr

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import get_connection
from django.core.validators import validate_email

from aevatar_site.doctor.configuration import is_local
from aevatar_site.doctor.report import Finding, fix, note, ok, warn
from approvals import delivery, limits
from approvals.channels import apprise_urls

_SHORTEST_SECRET = 16


def check() -> Iterator[Finding]:
    if settings.APPROVAL_WEBHOOK_SECRET and not settings.APPROVAL_WEBHOOK_URL:
        yield warn("AEVATAR_WEBHOOK_SECRET is set, but no webhook.", "Set AEVATAR_WEBHOOK_URL.")
    if not delivery.is_configured():
        yield note(
            "Nobody is notified of an approval. It waits in the inbox.",
            "Set EMAIL_URL, AEVATAR_WEBHOOK_URL or AEVATAR_APPRISE_URLS.",
        )
        return
    if is_local(settings.PUBLIC_URL):
        yield warn(
            "A notification's link works only on this machine.",
            "Set AEVATAR_PUBLIC_URL to the address at which approvers reach the gateway.",
        )
    if settings.APPROVAL_WEBHOOK_URL:
        yield from _webhook()
    if settings.APPROVAL_EMAILS:
        yield from _email()
    for position, url in enumerate(settings.APPRISE_URLS, 1):
        yield _apprise(f"Entry {position} of AEVATAR_APPRISE_URLS", url)


def _webhook() -> Iterator[Finding]:
    yield ok("A webhook is set. Nothing was posted to it.")
    url = settings.APPROVAL_WEBHOOK_URL
    if url.startswith("http://") and not is_local(url):
        yield warn(
            "AEVATAR_WEBHOOK_URL is plain http, so events cross the network unencrypted.",
            "Use an https address.",
        )
    if len(settings.APPROVAL_WEBHOOK_SECRET) < _SHORTEST_SECRET:
        yield warn(
            "AEVATAR_WEBHOOK_SECRET is short enough to guess.",
            f"Use at least {_SHORTEST_SECRET} random characters.",
        )


def _email() -> Iterator[Finding]:
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    advice = "Set AEVATAR_EMAIL_FROM to an address that the mail server may send for."
    try:
        validate_email(sender)
    except ValidationError:
        yield fix("AEVATAR_EMAIL_FROM is not an email address.", advice)
    if sender.endswith("@localhost"):
        yield warn("Email is sent from localhost, which most servers refuse.", advice)
    is_encrypted = settings.EMAIL_USE_TLS or settings.EMAIL_USE_SSL
    is_loopback = settings.EMAIL_HOST == "::1" or is_local(f"//{settings.EMAIL_HOST}")
    if settings.EMAIL_HOST_PASSWORD and not (is_encrypted or is_loopback):
        yield warn(
            "EMAIL_URL's password would cross the network unencrypted, so it was not tried.",
            "Use smtp+tls:// or smtp+ssl://.",
        )
    else:
        yield _mail_server()


def _mail_server() -> Finding:
    try:
        with get_connection(timeout=limits.NOTIFICATION_TIMEOUT):
            return ok("The mail server takes a connection. No email was sent.")
    except smtplib.SMTPAuthenticationError:
        advice = "Correct them in EMAIL_URL. Percent-encode any @, : or / in either."
        return fix("The mail server refuses the user and password.", advice)
    except (smtplib.SMTPNotSupportedError, ssl.SSLError) as error:
        return fix(
            f"Encryption or sign-in with the mail server failed ({type(error).__name__}).",
            "Check EMAIL_URL's scheme and port, and the server's certificate.",
        )
    except OSError as error:
        return fix(
            f"The mail server does not answer ({type(error).__name__}).",
            "Check EMAIL_URL's host and port.",
        )


def _apprise(entry: str, url: str) -> Finding:
    if (sender := apprise_urls.load(url)) is None:
        advice = "Compare it with that service's form, at https://appriseit.com/services/."
        return fix(f"{entry} is not a URL that Apprise can use.", advice)
    return ok(f"{entry} is for {sender[0].service_name}. Nothing was sent to it.")
