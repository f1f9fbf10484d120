"""Links a sender to their NyxID account, and ends links.

Whoever opens the address may not be whoever asked for it. So a consent counts only once the code
that its browser was shown comes back from the same sender, in the same chat.
"""

from dataclasses import dataclass, field
from secrets import token_urlsafe

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from connected_services import audit, vault
from connected_services.callers import tokens
from connected_services.callers.caller import Caller
from connected_services.nyxid import broker_bindings
from connected_services.nyxid.credentials import Credential
from conversations import limits
from conversations.channels import codes, halting, locks, revocations, secrets, wording
from conversations.models.channels import Dialogue, Fate, Link, Message, Revocation, Sender, Stage
from foundation.refusals import Refusal

START_AGAIN = "Send /init to the bot for a new one."


class Spent(Refusal):
    """The consent URL is unknown, expired or already used."""

    def __init__(self) -> None:
        super().__init__(
            "CHANNEL_LINK_UNKNOWN",
            "This address has been used already, has expired, or was replaced by a newer one.",
            "If it showed you a code, opening it again has not withdrawn that consent: send the "
            f"code in the chat, or /unbind to withdraw it. {START_AGAIN}",
        )


@dataclass(frozen=True)
class Invitation:
    url: str = field(repr=False)
    state: str = field(repr=False)
    verifier: str = field(repr=False)


def redirect_uri() -> str:
    return settings.PUBLIC_URL + reverse("link_callback")


def invitation() -> Invitation:
    """Build a consent URL. This calls NyxID, so do it before taking the lock."""
    state, verifier = token_urlsafe(32), token_urlsafe(48)
    return Invitation(broker_bindings.consent_url(redirect_uri(), state, verifier), state, verifier)


def begin(dialogue: Dialogue, invitation: Invitation) -> None:
    """Start a link, under the bot's lock. An existing one lasts until this one is confirmed."""
    end_all(dialogue.sender.links.unconfirmed(), "superseded")
    link = dialogue.sender.links.create(
        chat_id=dialogue.chat_id,
        state_digest=codes.digest(invitation.state),
        expires_at=timezone.now() + limits.LINK_STEP_LIFETIME,
    )
    secrets.put(secrets.verifier(link), invitation.verifier, limits.LINK_STEP_LIFETIME)


def spend_state(state: str, browser: str) -> Link:
    """Use the state up. Only that browser, if it is given, can come back to the link."""
    unspent = Link.objects.filter(state_digest=codes.digest(state), expires_at__gt=timezone.now())
    link = unspent.select_related("sender__registration").first()
    browser_digest = browser and _browser_digest(state, browser)
    if link is None or not unspent.update(state_digest="", browser_digest=browser_digest):
        raise Spent
    return link


def opened_in(state: str, browser: str) -> Link | None:
    # The state alone must not do: whoever sent /init has it, and could read the code.
    opened = Link.objects.filter(browser_digest=_browser_digest(state, browser))
    return opened.exclude(expires_at__lte=timezone.now()).first()


def redeem_consent(link: Link, authorization_code: str) -> None:
    """Redeem the consent for a broker binding, and make the code that the sender must type."""
    try:
        _redeem(link, authorization_code)
    except Refusal:
        Link.objects.filter(pk=link.pk).update(browser_digest="")
        raise


def _redeem(link: Link, authorization_code: str) -> None:
    verifier = secrets.take(secrets.verifier(link))
    broker_binding_id, token = broker_bindings.redeem(authorization_code, redirect_uri(), verifier)
    code = codes.new()
    try:
        link.subject = tokens.identify_token(token).subject
        with locks.locked(link.sender.registration_id):
            link.expires_at = timezone.now() + limits.LINK_STEP_LIFETIME
            if not Link.objects.filter(pk=link.pk).update(
                subject=link.subject, code_digest=codes.digest(code), expires_at=link.expires_at
            ):
                raise Spent
            secrets.put(secrets.code(link), code, limits.LINK_STEP_LIFETIME)
            secrets.put(secrets.broker_binding(link), broker_binding_id)
            _audit(link, "channel_consented")
    except Refusal:
        revocations.add(broker_binding_id)
        raise


def confirm(link: Link, message: Message, code: str) -> bool:
    """Check a typed code, under the bot's lock. The last wrong guess ends the link."""
    if not constant_time_compare(codes.digest(code), link.code_digest):
        link.wrong_guesses += 1
        link.save(update_fields=["wrong_guesses"])
        if link.wrong_guesses >= limits.CODE_GUESSES:
            end(link, "out_of_guesses")
        return False
    end_all(link.sender.links.confirmed(), "superseded")
    link.code_digest, link.expires_at = "", None
    link.save(update_fields=["code_digest", "expires_at"])
    vault.drop(secrets.code(link))
    Sender.objects.filter(pk=link.sender_id).update(link_id=link.pk)
    # Messages sent after the code use the new link.
    since = Message.objects.filter(dialogue__sender=link.sender, pk__gt=message.pk)
    since.filter(stage=Stage.WAITING).update(link_id=link.pk)
    _audit(link, "channel_linked")
    return True


def end_exposed(sender: Sender, text: str, *, is_private: bool) -> bool:
    """End each link whose code appears where others can read it. Hold the bot's lock."""
    pending = Link.objects.awaiting_code().filter(sender__registration=sender.registration_id)
    if is_private:
        pending = pending.exclude(sender=sender)
    digests = set(map(codes.digest, codes.possible_in(text)))
    exposed = [link for link in pending if link.code_digest in digests] if digests else []
    for link in exposed:
        end(link, "code_exposed")
    return bool(exposed)


def unbind(message: Message) -> bool:
    """End the sender's links, under the bot's lock. Return whether any needs revoking at NyxID."""
    sender = message.dialogue.sender
    Sender.objects.filter(pk=sender.pk).update(link_id=None)
    ended = [end(link, "unbound", by_worker=False) for link in sender.links.all()]
    message.revocations.set(filter(None, ended))
    return any(ended)


def unbind_hint(message: Message) -> str:
    """Return advice to send /unbind if an ended link keeps the sender from the shared key."""
    sharing = Sender.objects.filter(dialogues=message.dialogue_id, registration__lends_key=True)
    return (
        f" {wording.OR_UNBIND}"
        if message.link_id and sharing.filter(link_id=message.link_id)
        else ""
    )


def end(
    link: Link, why: str, person: Caller | None = None, *, by_worker: bool = True
) -> Revocation | None:
    """End a link at once, under the bot's lock. Its broker binding is revoked afterwards."""
    broker_binding_id = secrets.get(secrets.broker_binding(link))
    if link.subject:
        _audit(link, "channel_unlinked", person, outcome=why)
    halting.halt(_messages_by(link), Fate.LINK_ENDED)
    secrets.drop_all(link)
    link.delete()
    return revocations.add(broker_binding_id, by_worker=by_worker) if broker_binding_id else None


def end_all(links: QuerySet[Link], why: str, person: Caller | None = None) -> None:
    for link in links.select_related("sender__registration"):
        end(link, why, person)


def links_of(person: Caller) -> QuerySet[Link]:
    return Link.objects.filter(subject=person.subject).select_related("sender__registration")


def remove(person: Caller, link: Link) -> None:
    with locks.locked(link.sender.registration_id):
        end_all(links_of(person).filter(pk=link.pk), "removed", person)


def _browser_digest(state: str, browser: str) -> str:
    return codes.digest(f"{codes.digest(browser)}:{state}")


def _messages_by(link: Link) -> QuerySet[Message]:
    return Message.objects.filter(dialogue__sender=link.sender_id, link_id=link.pk)


def _audit(link: Link, event: str, person: Caller | None = None, **facts: str) -> None:
    """Audit the event for the linked account. The bot's owner does not see it."""
    caller = person or Caller(link.subject, link.sender.registration.agent, Credential(""))
    audit.record_action(caller, event, f"link {link.pk}", **facts)
