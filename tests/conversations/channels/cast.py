"""A registered bot, as its owner and its senders use it."""

import re
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from html import unescape

import httpx
from django.utils import timezone

from connected_services.nyxid import broker_bindings
from conversations import limits
from conversations.channels import links, secrets
from conversations.channels.sweep import sweep_channels
from conversations.models.channels import Dialogue, Message, Registration, Sender
from tests.support.relay import Bot
from tests.support.waiting import wait_until

BOTS = "/admin/conversations/registration/"
LINKS = "/admin/conversations/link/"
RELAY = "/api/webhooks/nyxid-relay"
A_MOMENT = timedelta(seconds=1)


def as_shown(text):
    return unescape(re.sub(r"\\([_*`\[])", r"\1", text))


def filed(service):
    """The gateway's line about the issue that was last filed."""
    record = service.records()[-1]
    return f"⚙ Happened: POST /issues on {service.label}, “{record['title']}”, id {record['id']}"


def address_in(text):
    return re.search(r"http://\S+", text)[0]


def code_on(page):
    return re.search(r"LINK-\d{4}-\d{4}", page.text)[0]


def approve(visitor, notice):
    approval_id = address_in(notice).split("/")[-3]
    return visitor.post(f"/api/approvals/{approval_id}/decide", json={"approved": True})


class Desk:
    """`register` and `link` go through the pages and the relay. The `arrange_` ones are quicker."""

    def __init__(self, sandbox, owner, visit, url, services, platform="telegram"):
        self.sandbox, self.owner, self._visit, self.url = sandbox, owner, visit, url
        self.callback_url = url + RELAY
        self.bot = Bot.create(sandbox, owner, self.callback_url, services, platform)

    @cached_property
    def visitor(self):
        return self._visit(self.owner, url=self.url)

    @cached_property
    def stranger(self):
        return self._visit(url=self.url)

    @property
    def page(self):
        return f"{BOTS}{self.id}/change/"

    def register(self):
        added = self.visitor.post(f"{BOTS}add/", data={"name": "Help desk", "key": self.bot.key})
        self.id = added.headers["Location"].split("/")[-3]

    def arrange_registration(self, lends_key=False):
        registration = Registration.objects.create(
            owner=self.owner.id, name="Help desk", key_id=self.bot.key_id, lends_key=lends_key
        )
        secrets.put(secrets.key(registration), self.bot.key)
        self.id = str(registration.pk)

    def arrange_link(self, user, services):
        invitation = links.invitation()
        code = httpx.URL(self.sandbox.consent(invitation.url, user, services)).params["code"]
        binding_id, _ = broker_bindings.redeem(code, links.redirect_uri(), invitation.verifier)
        sender = Sender.objects.create(
            registration_id=self.id, platform=self.bot.platform, platform_id="5512"
        )
        link = sender.links.create(subject=user.id)
        sender.link_id = link.pk
        sender.save()
        secrets.put(secrets.broker_binding(link), binding_id)

    def act(self, action, **fields):
        assert self.visitor.post(f"{BOTS}{self.id}/{action}/", data=fields).is_redirect

    def say(self, text, **options):
        delivery = self.bot.say(text, **options)
        assert delivery.status == 202
        return delivery

    def post(self, delivery, **changes):
        """Deliver a callback as NyxID would."""
        request = {"content": delivery.body, "headers": delivery.headers} | changes
        return self.stranger.post(RELAY, **request)

    def reply(self, delivery, number=1):
        """Wait for that reply to the message, and give it as its reader sees it."""
        replies = wait_until(lambda: self.bot.replies(delivery)[number - 1 :], timeout=20)
        return as_shown(replies[0]["text"])

    def ask(self, text, **options):
        return self.reply(self.say(text, **options))

    def consent(self, user, services=(), **options):
        """Send /init and open its address. Gives the page that the browser ends on."""
        address = address_in(self.ask("/init", **options))
        return self.come_back(self.sandbox.consent(address, user, services))

    def come_back(self, callback):
        return self.stranger.get(callback, follow_redirects=True)

    def link(self, user, services=(), **options):
        code = code_on(self.consent(user, services, **options))
        assert self.ask(code, **options).startswith("You are linked")

    @property
    def messages(self):
        return Message.objects.filter(registration=self.id)

    @property
    def dialogues(self):
        return Dialogue.objects.filter(sender__registration=self.id)

    def begin(self, text):
        """Say this, and wait until its turn is open."""
        delivery = self.say(text)
        wait_until(self.messages.filter(stage="running").exists)
        return delivery

    def wait_until_idle(self):
        """Wait until every worker is idle, so that what has not happened will not."""
        wait_until(lambda: not self.dialogues.exclude(due_at=None).exists(), timeout=20)

    @contextmanager
    def unattended(self):
        """Keep workers from the existing chats, as when theirs is slow or lost."""
        self.wait_until_idle()
        self.dialogues.update(leased_until=timezone.now() + limits.DIALOGUE_LEASE)
        yield
        self.fall_due(leased_until=None)

    def fall_due(self, **changes):
        """Make the dialogues due and sweep, since no scheduler runs in this process."""
        self.dialogues.update(due_at=timezone.now() - A_MOMENT, **changes)
        sweep_channels()
